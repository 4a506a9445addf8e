"""What a misspelt word may have meant."""

import difflib
from collections.abc import Iterable


def closest(word: str, choices: Iterable[str], cutoff: float = 0.7) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for a word that is none of the choices."""
    choices = list(choices)
    if match := closest(word, choices):
        return f"did you mean `{match}`?"
    return (
        f"use one of {', '.join(choices)}" if 0 < len(choices) <= 12 else "check its spelling and indentation"
    )
