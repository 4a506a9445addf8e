"""Checks a document against its model, and words what is wrong for the author of a policy."""

import types
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from kubegraft.core import deadline
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.core.suggestions import suggest
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.models import Model

_Model = TypeVar("_Model", bound=Model)

QUOTE_IT = "put it in quotes, since YAML reads words such as no, on and 1.0 as booleans and numbers"
_WRONG_TYPE = {
    list: "must be a list; put it in [ ], or start each entry with `- `",
    dict: "must be a map of fields",
    str: "must be a string",
    int: "must be a whole number, without quotes",
    bool: "must be true or false, without quotes",
}


def validate(model: type[_Model], value: Json, diagnostics: Diagnostics) -> _Model:
    try:
        result: _Model = _converted(value, model)
    except msgspec.ValidationError:
        _report(model, value, diagnostics)
        raise InputError(diagnostics.problems) from None
    return result


def _converted(value: Json, annotation: Any) -> Any:
    """A class of our own is made from the value, and may refuse it with a ValueError."""
    return msgspec.convert(value, annotation, dec_hook=lambda own_class, given: own_class(given))


def _report(annotation: Any, value: Json, at: Diagnostics) -> bool:
    """msgspec stops at the first fault, so each part of what it refuses is put to it in turn."""
    deadline.check()
    try:
        _converted(value, annotation)
    except msgspec.ValidationError as error:
        expected, rules = _unwrapped(annotation)
        if rules.extra:
            at.add(rules.extra["otherwise"])
        elif not any(_report_parts(expected, value, at)):
            at.add(_message(expected, rules, value) or str(error))
        return True
    return False


def _unwrapped(annotation: Any) -> tuple[Any, msgspec.Meta]:
    """The type and its constraints. A union is taken for its first member."""
    rules = msgspec.Meta()
    while get_origin(annotation) in (Annotated, Union, types.UnionType) and not rules.extra:
        annotation, other, *_ = get_args(annotation)
        rules = other if isinstance(other, msgspec.Meta) else rules
    return annotation, rules


def _report_parts(expected: Any, value: Json, at: Diagnostics) -> list[bool]:
    if isinstance(expected, msgspec.StructMeta) and type(value) is dict:
        return _report_fields(expected, value, at)
    if get_origin(expected) is type(value):
        parts = value.items() if type(value) is dict else enumerate(value)
        return [_report(get_args(expected)[-1], part, at.at(key)) for key, part in parts]
    return []


def _report_fields(model: Any, value: JsonObject, at: Diagnostics) -> list[bool]:
    fields = {field.encode_name: field for field in msgspec.structs.fields(model)}
    faults = []
    for name, field in fields.items():
        if name in value:
            faults.append(_report(field.type, value[name], at.at(name)))
        elif field.required:
            at.at(name).add("is required")
            faults.append(True)
    for name in value:
        if name not in fields and model.__struct_config__.forbid_unknown_fields:
            at.at(name).add(f"is not a known field; {suggest(name, list(fields))}")
            faults.append(True)
    return faults


def _message(expected: Any, rules: msgspec.Meta, given: Json) -> str | None:
    """None if a class of our own has refused the value, in its own words."""
    kind = dict if isinstance(expected, msgspec.StructMeta) else get_origin(expected) or expected
    if kind is Literal:
        if type((choices := get_args(expected))[0]) is bool:
            return f"can only be {str(choices[0]).lower()}"
        return f"is not a known value; {suggest(str(given), choices)}"
    if kind is str and isinstance(given, int | float):
        return f"must be a string; {QUOTE_IT}"
    if type(given) is not kind:
        return _WRONG_TYPE.get(kind)
    if rules.min_length and not given:
        return "is empty" if kind is str else "is empty; give it an entry"
    return f"is longer than {rules.max_length:,} characters; shorten it" if rules.max_length else None
