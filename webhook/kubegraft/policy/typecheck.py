"""Checks a value against a schema: the API server drops an unknown field, and fails on a wrong type."""

import base64
from collections.abc import Iterable
from typing import NamedTuple

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import constraints
from kubegraft.kube.constraints import alternatives
from kubegraft.kube.schemas import ANYTHING, TYPES, expected_instead
from kubegraft.patch import pointer
from kubegraft.policy.expressions.computed import NOTHING, Computed, Join
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.matching import selectors
from kubegraft.policy.matching.path_checks import remedy_for_field
from kubegraft.policy.model_errors import QUOTE_IT
from kubegraft.policy.slots import Slot

#: Stands for a value of which no part matches the schema.
INVALID = object()


class TypeMismatch(NamedTuple):
    path: FieldPath  # in the verb's argument
    pointer: str  # in the value that the verb is applied to
    fault: str  # holds no value, since it may have been copied from an object
    remedy: str = ""
    is_unknown_field: bool = False


def fail_on(mismatches: Iterable[TypeMismatch], at: str) -> None:
    """The API server would drop an unknown field anyway, but it would fail the request on anything else."""
    for mismatch in mismatches:
        if not mismatch.is_unknown_field:
            raise StepFailed(f"the value for {at + mismatch.pointer or '/'} {mismatch.fault}")


class TypeChecker:
    """Collects the mismatches in the arguments of one verb."""

    def __init__(self, verb: str) -> None:
        self._verb = verb
        self.mismatches: list[TypeMismatch] = []

    def check(self, value: Json, slot: Slot, path: FieldPath = ()) -> Json:
        """The part of the value that matches the schema, or INVALID."""
        if value is None or slot.schema is ANYTHING:
            return value
        deadline.check()
        if isinstance(value, Computed):
            return self._check_computed(value, slot, path)
        if mismatch := _wrong_type(value, slot):
            return self._refuse(path, *mismatch)
        if type(value) is dict:
            return self._check_map(value, slot, path)
        if type(value) is list:
            items = [self._check_item(item, slot, (*path, index)) for index, item in enumerate(value)]
            return INVALID if any(item is INVALID for item in items) else items
        return value

    def _check_computed(self, source: Computed, slot: Slot, path: FieldPath) -> Json:
        if (
            source.otherwise is not NOTHING
            and self.check(source.otherwise, slot, (*path, "$else")) is INVALID
        ):
            return INVALID
        if isinstance(source, Join) and source.as_data and source.mistake:  # only here is it known to be one
            return self._refuse(path, source.mistake)
        types, wanted = TYPES.get(slot.schema.type, ((), ""))
        given = source.types
        if types and given and not any(set(types) & set(TYPES[each][0]) for each in given):
            form = "$join" if isinstance(source, Join) else "$from"
            fault = f"must be {wanted}, but this `{form}` is {TYPES[min(given)][1]}"
            can_convert = form == "$from" and slot.schema.type in ("string", "integer", "boolean")
            is_scalar = given.isdisjoint(("array", "object"))
            return self._refuse(
                path, fault, f"add `$as: {slot.schema.type}`" if can_convert and is_scalar else ""
            )
        return source

    def _check_map(self, value: JsonObject, slot: Slot, path: FieldPath) -> Json:
        schema, valid = slot.schema, {}
        for key, member in value.items():
            if self._verb == "strategic" and key.startswith("$"):
                kept = member
            elif schema.child(key) is None and not schema.preserves_unknown_fields:
                kept = self._refuse_unknown(key, slot, path)
            else:
                kept = self.check(member, slot.child(key), (*path, key))
                if _is_bad_label(kept, slot):
                    fault = "is not a value that a label can have"
                    kept = self._refuse((*path, key), fault, selectors.LABEL_VALUE_RULE)
            if kept is not INVALID:
                valid[key] = kept
        if self._verb in ("ensure", "default"):
            self._check_conflicts(valid, slot, path)
        return valid if valid or not value else INVALID

    def _check_item(self, item: Json, slot: Slot, path: FieldPath) -> Json:
        valid = self.check(item, slot.item, path)
        if type(valid) is not dict or self._verb in ("merge", "json") or "$patch" in valid:
            return valid
        keys = slot.schema.merge_keys if self._verb == "strategic" else slot.declared_keys
        for key in keys:
            is_needed = len(keys) == 1 or key in slot.item.schema.required
            if key in item and key not in valid:
                return INVALID
            if is_needed and valid.get(key) is None and not slot.item.child(key).schema.default:
                remedy = "add it, or use `each` with `where` to pick items in another way"
                return self._refuse(path, f"needs `{key}`, by which this list's items are told apart", remedy)
        return valid

    def _check_conflicts(self, value: JsonObject, slot: Slot, path: FieldPath) -> None:
        given = {key: member for key, member in value.items() if not isinstance(member, Computed | None)}
        for constraint in alternatives.BY_DEFINITION.get(slot.definition, ()) if slot.owner else ():
            for one, other, *_ in constraint.find(given):
                self._refuse(
                    (*path, other.path[0]), f"cannot stand together with `{one.path[0]}`", "drop one"
                )

    def _refuse_unknown(self, key: str, slot: Slot, path: FieldPath) -> Json:
        fault = f"is not a field of {slot.definition}" if slot.definition else "is not a known field"
        at, remedy = (*path, key), remedy_for_field(key, slot.schema)
        self.mismatches.append(TypeMismatch(at, pointer.join(at), fault, remedy, is_unknown_field=True))
        return INVALID

    def _refuse(self, path: FieldPath, fault: str, remedy: str = "") -> Json:
        self.mismatches.append(TypeMismatch(path, pointer.join(path), fault, remedy))
        return INVALID


def _wrong_type(value: Json, slot: Slot) -> tuple[str, str] | None:
    schema = slot.schema
    if wanted := expected_instead(value, schema):
        if schema.type == "string" and isinstance(value, int | float):
            return "must be a string", QUOTE_IT
        is_quoted = type(value) is str and schema.type in ("integer", "number", "boolean")
        return f"must be {wanted}", "write it without quotes" if is_quoted else ""
    if schema.enum and value not in schema.enum and not slot.omits(value):
        return f"must be one of {', '.join(map(str, schema.enum))}", ""
    bits = 31 if schema.format == "int32" else 63
    if type(value) is int and schema.type == "integer" and value.bit_length() > bits:
        return "is too large", ""
    if type(value) is str and schema.format == "byte":
        try:
            base64.b64decode(value.replace("\n", ""), validate=True)
        except ValueError:
            return "must be base64", ""
    return None


def _is_bad_label(value: Json, in_map: Slot) -> bool:
    is_label = type(value) is str and (in_map.owner, in_map.field) in constraints.LABEL_MAPS
    return is_label and not selectors.LABEL_VALUE.fullmatch(value)
