"""Checks a converted policy as the server would."""

from kubegraft.convert.declining import Declined
from kubegraft.convert.rules import Rule
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.manifests import Document
from kubegraft.policy.loading import compile_policy
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.models import API_VERSION


def patch_policy(name: str, spec: JsonObject) -> JsonObject:
    return {"apiVersion": API_VERSION, "kind": "PatchPolicy", "metadata": {"name": name}, "spec": spec}


def loadable_specs(rule: Rule, lookup: Lookup) -> list[JsonObject]:
    specs = rule.specs()
    for spec in specs:
        try:
            compile_policy(Document(patch_policy("imported", spec), ""), lookup)
        except InputError as error:
            raise Declined.for_problems(error, "as a PatchPolicy it would not load: ") from None
    return specs
