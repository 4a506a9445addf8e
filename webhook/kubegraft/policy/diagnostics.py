"""Collects what is wrong with a policy, so that its author hears of everything at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from kubegraft.core import deadline
from kubegraft.core.errors import InputError, Problem
from kubegraft.core.fieldpaths import FieldPath, Segment
from kubegraft.manifests import Document

# A problem repeats once for each kind in `match.kinds`, so only the latest problems are searched for it.
_REPEATS_LOOKED_FOR = 100


class InvalidValue(ValueError):
    """Raised by a parser that does not know where in the policy its text stands."""


class Diagnostics:
    """Points at a field of a policy's document. All that point into one document share `problems`."""

    def __init__(
        self, document: Document, path: FieldPath = (), problems: list[Problem] | None = None
    ) -> None:
        self._document = document
        self._path = path
        self.problems = [] if problems is None else problems

    def at(self, *path: Segment) -> "Diagnostics":
        return Diagnostics(self._document, (*self._path, *path), self.problems)

    def like(self, other: "Diagnostics") -> "Diagnostics":
        """Points where `other` does, and adds to these problems."""
        return Diagnostics(self._document, other._path, self.problems)

    def add(self, message: str) -> None:
        deadline.check()
        problem = self._document.problem(message, *self._path)
        if problem not in self.problems[-_REPEATS_LOOKED_FOR:]:
            self.problems.append(problem)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Records an InvalidValue at this field, and carries on after the block."""
        deadline.check()
        try:
            yield
        except InvalidValue as error:
            self.add(str(error))

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(self.problems)
