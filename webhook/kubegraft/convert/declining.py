"""How the converter leaves out a rule that it cannot convert exactly."""

from typing import TypeVar

from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import Json
from kubegraft.manifests import Document
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.model_errors import validate
from kubegraft.policy.models import Model

_Model = TypeVar("_Model", bound=Model)


class Declined(Exception):
    """No PatchPolicy does exactly what the rule does. The text says why."""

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
