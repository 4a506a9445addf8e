"""ClusterPolicy and Policy."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubegraft.convert.declining import Declined, understood
from kubegraft.convert.kyverno import models
from kubegraft.convert.kyverno.matching import Matcher
from kubegraft.convert.kyverno.rules import PolicyContext, convert_rule
from kubegraft.convert.rules import Converted, LeftOut
from kubegraft.convert.steps import Step
from kubegraft.convert.verifying import loadable_specs
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.manifests import Document
from kubegraft.policy.expressions.regex import Globs
from kubegraft.policy.lookup import Lookup

_KINDS = ("ClusterPolicy", "Policy")
_AUTOGEN = "pod-policies.kyverno.io/autogen-controllers"


class _Part(NamedTuple):
    """One PatchPolicy, and the names of the rules that it came from."""

    rules: list[str]
    spec: JsonObject


def is_policy(document: Document) -> bool:
    kind = str(document.value.get("kind"))
    return _is_kyvernos(document) and kind.endswith("Policy")


def _is_kyvernos(document: Document) -> bool:
    return str(document.value.get("apiVersion")).partition("/")[0] in ("kyverno.io", "policies.kyverno.io")


class Converter:
    def __init__(self, lookup: Lookup, matcher: Matcher, documents: Sequence[Document]) -> None:
        self._lookup = lookup
        self._matcher = matcher
        self._exceptions = [
            (dig(document.value, "metadata", "name"), entry)
            for document in documents
            if _is_kyvernos(document) and document.value.get("kind") == "PolicyException"
            for entry in _listed(dig(document.value, "spec", "exceptions"))
        ]

    def convert(self, document: Document) -> Iterator[Converted | LeftOut]:
        kind, metadata = document.value["kind"], document.value.get("metadata")
        namespace = str(dig(metadata, "namespace") or "") if kind == "Policy" else ""
        name = "/".join(filter(None, (namespace, str(dig(metadata, "name") or ""))))
        try:
            spec = _spec(document.value, namespace)
        except Declined as error:
            yield LeftOut(document, ("spec",), f"{kind} {name}", str(error))
            return
        context = PolicyContext(
            self._lookup, self._matcher, namespace, dig(metadata, "annotations", _AUTOGEN) != "none"
        )
        parts: list[_Part] = []
        left_out: list[LeftOut] = []
        later: list[Step] = []
        # Backwards, since whether a rule is exact depends on what follows it.
        for number, written in reversed(list(enumerate(spec.rules))):
            rule_name = str(written.get("name"))
            try:
                self._check_no_exception(name, rule_name)
                rule, steps = convert_rule(written, context, later)
                parts[:0] = [_Part([rule_name], each) for each in loadable_specs(rule, self._lookup)]
                later[:0] = steps
            except (Declined, RecursionError) as error:
                reason = error if isinstance(error, Declined) else "its expressions are nested too deeply"
                title = f"{kind} {name}, rule {rule_name}"
                left_out.insert(0, LeftOut(document, ("spec", "rules", number), title, str(reason)))
        yield from left_out
        yield from _named(_joined(parts), kind, name, spec)

    def _check_no_exception(self, policy: str, rule: str) -> None:
        for name, entry in self._exceptions:
            rules = Globs(str(each).removeprefix("autogen-") for each in _listed(dig(entry, "ruleNames")))
            if dig(entry, "policyName") == policy and rule in rules:
                raise Declined(f"the PolicyException {name} is for it; move that into the rule's `exclude`")


def _spec(policy: JsonObject, namespace: str) -> models.Spec:
    if policy["kind"] not in _KINDS:
        raise Declined("only the mutate rules of a ClusterPolicy or a Policy are converted")
    if policy["kind"] == "Policy" and not namespace:
        raise Declined("it is for the namespace that it is applied to; set `metadata.namespace`")
    spec = understood(models.Spec, policy.get("spec"), "spec")
    if spec.apply_rules == "One" and len(spec.rules) > 1:
        raise Declined("`applyRules: One` has no counterpart; make the rules' conditions exclude each other")
    return spec


def _joined(parts: list[_Part]) -> list[_Part]:
    """Neighbours that select the same requests, by nothing that a step can change, make one policy."""
    joined: list[_Part] = []
    for part in parts:
        selection = part.spec | {"steps": None}
        criteria = [part.spec["match"], *part.spec.get("exclude", ())]
        is_fixed = not any("where" in each or "objectSelector" in each for each in criteria)
        if joined and is_fixed and joined[-1].spec | {"steps": None} == selection:
            last = joined.pop()
            part = _Part(
                last.rules + part.rules, last.spec | {"steps": last.spec["steps"] + part.spec["steps"]}
            )
        joined.append(part)
    return joined


def _named(parts: list[_Part], kind: str, name: str, spec: models.Spec) -> Iterator[Converted]:
    failure_policy = (
        spec.webhook_configuration and spec.webhook_configuration.failure_policy
    ) or spec.failure_policy
    for number, (rules, converted) in enumerate(parts):
        settings: JsonObject = {"priority": number} if number else {}
        if failure_policy == "Ignore":
            settings["failurePolicy"] = failure_policy
        with_rule = rules[0] if rules[0].startswith(name) else f"{name}-{rules[0]}"
        names = [name, with_rule] if len(parts) == 1 else [with_rule]
        comment = (
            f"From Kyverno's {kind} {name}, {'rule' if len(rules) == 1 else 'rules'} {', '.join(rules)}."
        )
        yield Converted(names, settings | converted, comment)


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []
