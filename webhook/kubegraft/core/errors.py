"""Mistakes in what a user gave us, worded for that user."""

from collections.abc import Iterable
from typing import NamedTuple


class Problem(NamedTuple):
    """One mistake. `message` says what is wrong and what to do next."""

    message: str
    source: str = ""
    line: int | None = None
    field: str = ""

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.source and self.line else self.source
        return ": ".join(part for part in (place, self.field, self.message) if part)


class InputError(Exception):
    """Bad input. Commands print it with no traceback and exit with 2."""

    def __init__(self, problems: str | Problem | Iterable[Problem]) -> None:
        if isinstance(problems, str):
            problems = Problem(problems)
        self.problems = [problems] if isinstance(problems, Problem) else list(problems)
        super().__init__("\n".join(map(str, self.problems)))


def file_error(error: OSError, source: object, action: str = "read") -> InputError:
    return InputError(Problem(f"cannot be {action}: {str(error.strerror).lower()}", str(source)))


def spell_field(path: Iterable[str | int]) -> str:
    """Such as `spec.containers[0].image`, or `metadata.labels['example.com/team']`."""
    return "".join(map(_spell_step, path)).removeprefix(".")


def _spell_step(step: str | int) -> str:
    plain = isinstance(step, str) and step.replace("-", "_").removeprefix("$").isidentifier()
    return f".{step}" if plain else f"[{step!r}]"
