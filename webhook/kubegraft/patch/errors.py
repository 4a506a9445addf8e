"""Why a patch was refused. Messages name fields, and never quote a value from an object."""

import functools
from collections.abc import Callable
from typing import ParamSpec, Self, TypeVar

from kubegraft.core.fieldpaths import spell_field

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# Python will not write out an integer of more than 4,300 digits.
_LONGEST_INTEGER_BITS = 14_000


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
        return spell_field(self.path)

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.path else self.reason


class Conflict(PatchError):
    """Someone else has changed the object in the meantime."""


class FailedTest(PatchError):
    """A `test` operation of a JSON Patch did not hold."""


def refuses_bad_values(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Turns a failure on input that is too deep, or is not JSON at all, into a PatchError.

    Checking beforehand would cost more than most patches do.
    """

    @functools.wraps(function)
    def guarded(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        try:
            try:
                return function(*arguments, **keywords)
            except PatchError:
                raise
            except (AttributeError, TypeError, ValueError):
                for argument in (*arguments, *keywords.values()):
                    if isinstance(argument, dict | list):
                        _require_json(argument)
                raise
        except RecursionError:
            raise PatchError("the input is nested too deeply") from None

    return guarded


def _require_json(value: object, *path: str | int) -> None:
    if isinstance(value, dict):
        for key, member in value.items():
            if not isinstance(key, str):
                raise PatchError("has a key that is not a string", *path) from None
            _require_json(member, *path, key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _require_json(item, *path, index)
    elif isinstance(value, int) and value.bit_length() > _LONGEST_INTEGER_BITS:
        raise PatchError("has too many digits", *path) from None
    elif not isinstance(value, str | int | float | None):
        raise PatchError(f"a {type(value).__name__} is not a JSON value", *path) from None
