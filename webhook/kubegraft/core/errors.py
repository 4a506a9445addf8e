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
        where = f"{self.source}:{self.line}" if self.source and self.line else self.source
        return ": ".join(part for part in (where, self.field, self.message) if part)


class InputError(Exception):
    """Bad input. Commands print it with no traceback and exit with 2."""

    def __init__(self, problems: str | Problem | Iterable[Problem]) -> None:
        if isinstance(problems, str):
            problems = Problem(problems)
        self.problems = [problems] if isinstance(problems, Problem) else list(problems)
        super().__init__("\n".join(map(str, self.problems)))


def file_error(error: OSError, source: object, action: str = "read") -> InputError:
    return InputError(Problem(f"cannot be {action}: {str(error.strerror).lower()}", str(source)))
