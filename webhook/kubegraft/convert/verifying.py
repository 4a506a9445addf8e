"""Checks a converted policy as the server would."""

from kubegraft.convert.declining import Declined
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.manifests import Document
from kubegraft.policy.loading import compile_policy
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.models import API_VERSION


def manifest(kind: str, name: str, spec: JsonObject) -> JsonObject:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


def check_loads(kind: str, spec: JsonObject, lookup: Lookup) -> None:
    try:
        compile_policy(Document(manifest(kind, "imported", spec), ""), lookup)
    except InputError as error:
        raise Declined.for_problems(error, f"the {kind} would not load: ") from None
