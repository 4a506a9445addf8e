"""Why a patch was refused. Messages name fields, and never quote a value from an object."""

import functools
from collections.abc import Callable
from typing import ParamSpec, Self, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class PatchError(ValueError):
    """`path` holds the keys and indices that lead to the field at fault, and `field` spells them out."""

    def __init__(self, reason: str, *path: str | int) -> None:
        super().__init__(reason)
        self.reason = reason
        self.path = path

    def under(self, *parents: str | int) -> Self:
        """Paths are built while the error unwinds, so a patch that applies pays nothing for them."""
        self.path = (*parents, *self.path)
        return self

    @property
    def field(self) -> str:
        return "".join(map(_spell, self.path)).removeprefix(".")

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.path else self.reason


class Conflict(PatchError):
    """Someone else has changed the object in the meantime."""


def _spell(step: str | int) -> str:
    plain = isinstance(step, str) and step.replace("-", "_").removeprefix("$").isidentifier()
    return f".{step}" if plain else f"[{step!r}]"


def refuses_deep_nesting(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @functools.wraps(function)
    def guarded(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        try:
            return function(*arguments, **keywords)
        except RecursionError:
            raise PatchError("the input is nested too deeply") from None

    return guarded
