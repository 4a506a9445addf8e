"""Kubernetes patches with kubectl's results, as pure functions over plain JSON values."""

from kubegraft.patch.errors import Conflict, PatchError
from kubegraft.patch.schema import Schema, schema_for

__all__ = ["Conflict", "PatchError", "Schema", "schema_for"]
