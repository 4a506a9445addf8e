"""ClusterPolicy and Policy."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kubegraft.convert.declining import Declined, understood
from kubegraft.convert.kyverno import models
from kubegraft.convert.kyverno.exceptions import PolicyException, reference_to_checks
from kubegraft.convert.kyverno.matching import Matcher
from kubegraft.convert.kyverno.rules import PolicyContext, convert_rule
from kubegraft.convert.rules import Converted, LeftOut
from kubegraft.convert.steps import Step, leaves
from kubegraft.core.fieldpaths import follow
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.manifests import Document
from kubegraft.policy.lookup import Lookup

_KINDS = ("ClusterPolicy", "Policy")
_AUTOGEN = "pod-policies.kyverno.io/autogen-controllers"


class _Part(NamedTuple):
    """One of our policies."""

    kind: str
    spec: JsonObject
    #: The rules that it came from, each with the names that it has now.
    rules: dict[str, list[str]]
    #: Parts are joined only if they agree in this, since some Exemptions are for a whole policy.
    exempt_by: object = None
    skipped_checks: Sequence[str] = ()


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
            PolicyException(document, matcher, lookup)
            for document in documents
            if _is_kyvernos(document) and document.value.get("kind") == "PolicyException"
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
        has_autogen = dig(metadata, "annotations", _AUTOGEN) != "none" and _allows_autogen(spec)
        context = PolicyContext(self._lookup, self._matcher, spec, namespace, has_autogen)
        parts: list[_Part] = []
        left_out: list[LeftOut] = []
        later: list[Step] = []
        # Backwards, since whether a mutation is exact depends on what follows it.
        for number, written in reversed(list(enumerate(spec.rules))):
            rule = str(written.get("name"))
            try:
                exceptions = self._exceptions_for(name, rule)
                ours, specs, steps, skipped = convert_rule(written, context, later)
            except (Declined, RecursionError) as error:
                reason = error if isinstance(error, Declined) else "its expressions are nested too deeply"
                title = f"{kind} {name}, rule {rule}"
                left_out.insert(0, LeftOut(document, ("spec", "rules", number), title, str(reason)))
                continue
            is_alone = dig(written, "validate", "podSecurity") and (skipped or exceptions)
            exempt_by = rule if is_alone else exceptions if steps else None
            for converted in reversed(specs):
                names = [each["name"] for each in converted.get("rules", ())]
                parts.insert(0, _Part(ours, converted, {rule: names}, exempt_by, skipped))
            later[:0] = steps
        yield from left_out
        yield from _named(_joined(parts), kind, name, context)

    def exemptions(self, policies: Mapping[tuple[str, str], Converted]) -> Iterator[Converted | LeftOut]:
        """`policies` are those that were converted, by their kinds and final names."""
        for (_, name), policy in policies.items():
            if policy.skipped_checks:
                reference = reference_to_checks(name, policy.spec, policy.skipped_checks)
                spec = {"policies": [reference], "match": {"kinds": ["Pod"]}, "reason": "Excluded in Kyverno"}
                yield Converted([name], spec, policy.comment, "Exemption")
        for exception in self._exceptions:
            yield from exception.convert(policies)

    def _exceptions_for(self, policy: str, rule: str) -> list[PolicyException]:
        found = [each for each in self._exceptions if each.covers(policy, rule)]
        if broken := next((each for each in found if each.problem), None):
            raise Declined(f"the PolicyException `{broken.name}` is for it, and is left out")
        return found


def _allows_autogen(spec: models.Spec) -> bool:
    """Kyverno repeats no rule of a policy that selects by name, label or annotation, or mixes kinds."""
    for rule in spec.rules:
        selection = {name: rule.get(name) for name in ("match", "exclude")}
        for path, value in leaves(selection):
            field = path[path.index("resources") + 1 :][:1] if "resources" in path else ()
            is_mixed = field == ("kinds",) and value == "Pod" and len(follow(selection, path[:-1])[0]) > 1
            if is_mixed or (value and field in (("name",), ("names",), ("selector",), ("annotations",))):
                return False
    return True


def _spec(policy: JsonObject, namespace: str) -> models.Spec:
    if policy["kind"] not in _KINDS:
        raise Declined("only a ClusterPolicy or a Policy is converted")
    if policy["kind"] == "Policy" and not namespace:
        raise Declined("it is for the namespace that it is applied to; set `metadata.namespace`")
    spec = understood(models.Spec, policy.get("spec"), "spec")
    if spec.apply_rules == "One" and len(spec.rules) > 1:
        raise Declined("`applyRules: One` has no counterpart; make the rules' conditions exclude each other")
    return spec


def _joined(parts: list[_Part]) -> list[_Part]:
    """Parts that select the same requests make one policy. Steps must be neighbours, too."""
    joined: list[_Part] = []
    for part in parts:
        body = "steps" if "steps" in part.spec else "rules"
        alike = [number for number, each in enumerate(joined) if each.kind == part.kind]
        for number in alike[-1:] if body == "steps" else alike:
            if _can_join(earlier := joined[number], part, body):
                lookups = earlier.spec.get("lookups", {}) | part.spec.get("lookups", {})
                spec = _selection(part.spec) | ({"lookups": lookups} if lookups else {})
                spec[body] = earlier.spec[body] + part.spec[body]
                joined[number] = part._replace(spec=spec, rules=earlier.rules | part.rules)
                break
        else:
            joined.append(part)
    return joined


def _can_join(first: _Part, second: _Part, body: str) -> bool:
    criteria = [second.spec["match"], *second.spec.get("exclude", ())]
    if body == "steps" and any("where" in each or "objectSelector" in each for each in criteria):
        return False  # a step could change what selects the next
    own, other = (part.spec.get("lookups", {}) for part in (first, second))
    names = [name for part in (first, second) for each in part.rules.values() for name in each]
    return (
        (_selection(first.spec), first.exempt_by) == (_selection(second.spec), second.exempt_by)
        and own | other == other | own
        and len(set(names)) == len(names)
    )


def _selection(spec: JsonObject) -> JsonObject:
    return {key: value for key, value in spec.items() if key not in ("lookups", "steps", "rules")}


def _named(parts: list[_Part], kind: str, name: str, context: PolicyContext) -> Iterator[Converted]:
    for part in parts:
        alike, rules = [each for each in parts if each.kind == part.kind], list(part.rules)
        settings: JsonObject = {}
        if part.kind == "PatchPolicy":
            number = next(number for number, each in enumerate(alike) if each is part)
            settings |= {"priority": number} if number else {}
            settings |= {"failurePolicy": "Ignore"} if context.fails_open else {}
        with_rule = rules[0] if rules[0].startswith(name) else f"{name}-{rules[0]}"
        names = [name, with_rule] if len(alike) == 1 else [with_rule]
        source = f", rule{'s' * (len(rules) > 1)} {', '.join(rules)}" if "steps" in part.spec else ""
        origins = {(name, rule): now for rule, now in part.rules.items()}
        comment = f"From Kyverno's {kind} {name}{source}."
        yield Converted(names, settings | part.spec, comment, part.kind, origins, part.skipped_checks)
