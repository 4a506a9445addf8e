"""Checks a document against its model, and words pydantic's errors for the author of a policy."""

import re
import typing
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import Json
from kubegraft.core.suggestions import suggest
from kubegraft.policy.diagnostics import Diagnostics

_Model = TypeVar("_Model", bound=BaseModel)

QUOTE_IT = "put it in quotes, since YAML reads words such as no, on and 1.0 as booleans and numbers"
_MESSAGES = {
    "missing": "is required",
    "too_short": "is empty; give it an entry",
    "string_too_short": "is empty",
    "list_type": "must be a list; put it in [ ], or start each entry with `- `",
    "dict_type": "must be a map of fields",
    "model_type": "must be a map of fields",
    "int_type": "must be a whole number, without quotes",
}


def validate(model: type[_Model], value: Json, diagnostics: Diagnostics) -> _Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        for details in error.errors(include_url=False):
            path = _path_of(details)
            diagnostics.at(*path).add(_message(details, path, model))
        raise InputError(diagnostics.problems) from None


def _path_of(details: ErrorDetails) -> Sequence[str | int]:
    """Cuts off the name of a union's member, which pydantic appends."""
    location = details["loc"]
    return location[:-1] if _is_condition_value(location) else location


def _is_condition_value(location: Sequence[str | int]) -> bool:
    return len(location) > 4 and location[-5] == "where" and location[-3] == "values"


def _message(details: ErrorDetails, path: Sequence[str | int], model: type[BaseModel]) -> str:
    problem, given = details["type"], details["input"]
    if _is_condition_value(details["loc"]):
        return "must be a string, a number, a boolean, a `$from` or a `$join`"
    if problem == "extra_forbidden":
        return f"is not a known field; {suggest(str(path[-1]), _fields_at(model, path[:-1]))}"
    if problem == "literal_error":
        expected = details["ctx"]["expected"]
        if not (choices := re.findall("'([^']*)'", expected)):
            return f"can only be {expected.lower()}"
        return f"is not a known value; {suggest(str(given), choices)}"
    if problem == "string_type":
        return f"must be a string; {QUOTE_IT}" if isinstance(given, int | float) else "must be a string"
    return _MESSAGES.get(problem, details["msg"])


def _fields_at(model: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for index, key in enumerate(path):
        if isinstance(key, str):
            annotation = fields[key].annotation
            is_map = typing.get_origin(annotation) is dict  # whose keys are no fields
            return _fields_at(next(_models_in(annotation)), path[index + 1 + is_map :])
    return list(fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := typing.get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
