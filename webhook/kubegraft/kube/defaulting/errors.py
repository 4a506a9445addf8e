"""Kept out of the compiled modules: mypyc lays out a subclass of our own exceptions wrongly."""

from kubegraft.core.errors import InputError, Problem
from kubegraft.patch import PatchError


class Undecodable(InputError):
    """The API server would refuse the object before any webhook saw it."""

    def __init__(self, error: PatchError) -> None:
        super().__init__(Problem(error.reason, field=error.field))
        self.path = error.path
