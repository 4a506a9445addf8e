"""How the converter leaves out a rule that it cannot convert exactly."""

from typing import TypeVar

from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.manifests import Document
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.loading import compile_policy
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.model_errors import validate
from kubegraft.policy.models import API_VERSION, Model

_Model = TypeVar("_Model", bound=Model)


class Declined(Exception):
    """No policy does exactly what the rule does. The text says why."""

    @classmethod
    def for_problems(cls, error: InputError, preface: str = "") -> "Declined":
        problems = (problem._replace(source="", line=None) for problem in error.problems)
        return cls(preface + "; ".join(map(str, problems)))


def understood(model: type[_Model], value: Json, field: str = "") -> _Model:
    """A field that the model does not know might change the rule's meaning, so it declines the rule."""
    try:
        return validate(model, value, Diagnostics(Document(value, "")))
    except InputError as error:
        raise Declined.for_problems(error, f"{field}: " if field else "") from None


def manifest(kind: str, name: str, spec: JsonObject) -> JsonObject:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


def check_loads(kind: str, spec: JsonObject, lookup: Lookup) -> None:
    """As the server would check it."""
    try:
        compile_policy(Document(manifest(kind, "imported", spec), ""), lookup)
    except InputError as error:
        raise Declined.for_problems(error, f"the {kind} would not load: ") from None
