"""Kubernetes patches with kubectl's results, as pure functions over plain JSON values.

Inputs are never modified. A result shares its unchanged parts with them, so copy it before editing it.
"""

from kubegraft.patch.creation import create_three_way_patch, create_two_way_patch
from kubegraft.patch.differences import diff
from kubegraft.patch.errors import Conflict, FailedTest, PatchError
from kubegraft.patch.json_merge import merge_patch
from kubegraft.patch.operations import json_patch
from kubegraft.patch.schema import Schema, schema_for
from kubegraft.patch.strategic import strategic_merge
from kubegraft.patch.updates import ApplyPatch, apply, create_apply_patch, replace

__all__ = [
    "ApplyPatch",
    "Conflict",
    "FailedTest",
    "PatchError",
    "Schema",
    "apply",
    "create_apply_patch",
    "create_three_way_patch",
    "create_two_way_patch",
    "diff",
    "json_patch",
    "merge_patch",
    "replace",
    "schema_for",
    "strategic_merge",
]
