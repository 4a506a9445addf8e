"""Holds a value against a schema: the API server drops an unknown field, and fails on a wrong type."""

import base64
from collections.abc import Iterable
from typing import NamedTuple

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import constraints, quantities
from kubegraft.patch import pointer
from kubegraft.policy.expressions.computed import NOTHING, Copy
from kubegraft.policy.matching import selectors
from kubegraft.policy.matching.path_checks import remedy_for_field
from kubegraft.policy.model_errors import QUOTE_IT
from kubegraft.policy.mutation.draft import StepFailed
from kubegraft.policy.mutation.slots import Slot
from kubegraft.policy.schemas import ANYTHING, TYPES

#: What is left of a value of which nothing fits.
UNFIT = object()

_BITS = {"int32": 31, "int64": 63}


class TypeMismatch(NamedTuple):
    path: tuple[str | int, ...]  # in the verb's argument
    pointer: str  # in the value that the verb is applied to
    fault: str  # holds no value, since it may have been copied from an object
    remedy: str = ""
    is_unknown_field: bool = False


def fail_on(misfits: Iterable[TypeMismatch], at: str) -> None:
    """The API server would drop an unknown field anyway, but it would fail the request on anything else."""
    for misfit in misfits:
        if not misfit.is_unknown_field:
            raise StepFailed(f"the value for {at + misfit.pointer or '/'} {misfit.fault}")


class TypeChecker:
    """Collects the misfits of templates that are given to one verb."""

    def __init__(self, verb: str) -> None:
        self._verb = verb
        self.misfits: list[TypeMismatch] = []

    def fit(self, value: Json, slot: Slot, path: tuple[str | int, ...] = ()) -> Json:
        """The part of the template that fits, or UNFIT."""
        if value is None or slot.schema is ANYTHING:
            return value
        deadline.check()
        if isinstance(value, Copy):
            return self._fit_source(value, slot, path)
        if misfit := _wrong_type(value, slot):
            return self._refuse(path, *misfit)
        if type(value) is dict:
            return self._fit_map(value, slot, path)
        if type(value) is list:
            items = [self._fit_item(item, slot, (*path, index)) for index, item in enumerate(value)]
            return UNFIT if any(item is UNFIT for item in items) else items
        return value

    def _fit_source(self, source: Copy, slot: Slot, path: tuple[str | int, ...]) -> Json:
        if source.otherwise is not NOTHING and self.fit(source.otherwise, slot, (*path, "$else")) is UNFIT:
            return UNFIT
        types, wanted = TYPES.get(slot.schema.type, ((), ""))
        given = source.types
        if types and given and not any(set(types) & set(TYPES[each][0]) for each in given):
            remedy = "`$replace: {pattern: ^, with: ''}` makes text of a number" if str in types else ""
            return self._refuse(path, f"must be {wanted}, but this `$from` is {TYPES[min(given)][1]}", remedy)
        return source

    def _fit_map(self, value: JsonObject, slot: Slot, path: tuple[str | int, ...]) -> Json:
        schema, fitted = slot.schema, {}
        for key, member in value.items():
            if self._verb == "strategic" and key.startswith("$"):
                kept = member
            elif schema.child(key) is None and not schema.preserves_unknown_fields:
                kept = self._refuse_unknown(key, slot, path)
            else:
                kept = self.fit(member, slot.child(key), (*path, key))
                if _is_bad_label(kept, slot):
                    fault = "is not a value that a label can have"
                    kept = self._refuse((*path, key), fault, selectors.LABEL_VALUE_RULE)
            if kept is not UNFIT:
                fitted[key] = kept
        if self._verb in ("ensure", "default"):
            self._check_conflicts(fitted, slot, path)
        return fitted if fitted or not value else UNFIT

    def _fit_item(self, item: Json, slot: Slot, path: tuple[str | int, ...]) -> Json:
        fitted = self.fit(item, slot.item, path)
        if type(fitted) is not dict or self._verb in ("merge", "json") or "$patch" in fitted:
            return fitted
        keys = slot.schema.merge_keys if self._verb == "strategic" else slot.declared_keys
        for key in keys:
            is_needed = len(keys) == 1 or key in slot.item.schema.required
            if key in item and key not in fitted:
                return UNFIT
            if is_needed and fitted.get(key) is None and not slot.item.child(key).schema.default:
                remedy = "add it, or use `each` with `where` to pick items in another way"
                return self._refuse(path, f"needs `{key}`, by which this list's items are told apart", remedy)
        return fitted

    def _check_conflicts(self, value: JsonObject, slot: Slot, path: tuple[str | int, ...]) -> None:
        given = {key: member for key, member in value.items() if not isinstance(member, Copy | None)}
        for pair in constraints.CONFLICTS.get(slot.definition, ()) if slot.owner else ():
            if all(each.field in given and each.holds(given[each.field]) for each in pair):
                self._refuse(
                    (*path, pair[1].field), f"cannot stand together with `{pair[0].field}`", "drop one"
                )

    def _refuse_unknown(self, key: str, slot: Slot, path: tuple[str | int, ...]) -> Json:
        fault = f"is not a field of {slot.definition}" if slot.definition else "is not a known field"
        self.misfits.append(
            TypeMismatch(
                (*path, key),
                pointer.join((*path, key)),
                fault,
                remedy_for_field(key, slot.schema),
                is_unknown_field=True,
            )
        )
        return UNFIT

    def _refuse(self, path: tuple[str | int, ...], fault: str, remedy: str = "") -> Json:
        self.misfits.append(TypeMismatch(path, pointer.join(path), fault, remedy))
        return UNFIT


def _wrong_type(value: Json, slot: Slot) -> tuple[str, str] | None:
    schema = slot.schema
    if schema.type in TYPES:
        types, wanted = TYPES[schema.type]
        if type(value) not in types or (schema.type == "quantity" and quantities.parse(value) is None):
            if schema.type == "string" and isinstance(value, int | float):
                return "must be a string", QUOTE_IT
            is_quoted = type(value) is str and schema.type in ("integer", "number", "boolean")
            return f"must be {wanted}", "write it without quotes" if is_quoted else ""
    if schema.enum and value not in schema.enum and not slot.omits(value):
        choices = [str(choice) for choice in schema.enum]
        return f"must be one of {', '.join(choices)}", ""
    if (
        type(value) is int
        and schema.type == "integer"
        and value.bit_length() > _BITS.get(schema.format or "", 63)
    ):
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
