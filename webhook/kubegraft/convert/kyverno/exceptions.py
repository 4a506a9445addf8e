"""PolicyExceptions, and the Pod Security controls that a rule leaves out, as Exemptions."""

import re
from collections.abc import Iterator, Mapping, Sequence

from kubegraft.convert.declining import Declined, check_loads, understood
from kubegraft.convert.kyverno import models
from kubegraft.convert.kyverno.conditions import preconditions
from kubegraft.convert.kyverno.matching import Matcher
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.logic import all_of
from kubegraft.convert.rules import OPERATIONS, WRITES, Converted, LeftOut, selections
from kubegraft.convert.shapes import Shapes
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.manifests import Document
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.expressions.regex import Globs
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.validation.models import RuleModel
from kubegraft.policy.validation.pod_security import PodSecurityRule

_POD, _CONTAINERS = "pod", "containers"
#: Each control with its checks' ids, and with where its fields are. Kyverno leaves out the containers' only
#: for the `images` that an entry lists, and the Pod's only for an entry that lists none.
_CONTROLS = {
    "/proc Mount Type": ("procMount", {_CONTAINERS}),
    "Capabilities": ("capabilities_baseline capabilities_restricted", {_CONTAINERS}),
    "Host Namespaces": ("hostNamespaces", {_POD}),
    "Host Ports": ("hostPorts", {_CONTAINERS}),
    "HostPath Volumes": ("hostPathVolumes", {_POD}),
    "HostProcess": ("windowsHostProcess", {_POD, _CONTAINERS}),
    "Privilege Escalation": ("allowPrivilegeEscalation", {_CONTAINERS}),
    "Privileged Containers": ("privileged", {_CONTAINERS}),
    "Running as Non-root user": ("runAsUser", {_POD, _CONTAINERS}),
    "Running as Non-root": ("runAsNonRoot", {_POD, _CONTAINERS}),
    "Seccomp": ("seccompProfile_baseline seccompProfile_restricted", {_POD, _CONTAINERS}),
    "SELinux": ("seLinuxOptions", {_POD, _CONTAINERS}),
    "Sysctls": ("sysctls", {_POD}),
    "Volume Types": ("restrictedVolumes", {_POD}),
}


def check_ids(controls: Sequence[models.Control]) -> list[str]:
    ids = []
    for name in dict.fromkeys(each.control_name for each in controls):
        entries = [each.images for each in controls if each.control_name == name]
        covered = {_CONTAINERS if "*" in images else "" if images else _POD for images in entries}
        if name not in _CONTROLS or not _CONTROLS[name][1] <= covered:
            raise Declined(f"it leaves out `{name}` for a part of the Pod; exempt containers by their names")
        ids += _CONTROLS[name][0].split()
    return ids


class PolicyException:
    def __init__(self, document: Document, matcher: Matcher, lookup: Lookup) -> None:
        self._document, self._lookup = document, lookup
        metadata, written = document.value.get("metadata"), document.value.get("spec")
        self.name = str(dig(metadata, "name"))
        self._title = f"PolicyException {'/'.join(filter(None, (dig(metadata, 'namespace'), self.name)))}"
        self._entries = [each for each in _listed(dig(written, "exceptions")) if isinstance(each, dict)]
        #: Why it cannot be converted, if it cannot.
        self.problem = ""
        try:
            spec = understood(models.ExceptionSpec, written, "spec")
            self._check_ids, self._matches = check_ids(spec.pod_security), _matches(spec, matcher, lookup)
        except Declined as reason:
            self.problem = str(reason)

    def covers(self, policy: str, rule: str) -> bool:
        own = (_listed(each.get("ruleNames")) for each in self._entries if each.get("policyName") == policy)
        return rule in Globs(re.sub("^autogen-(cronjob-)?", "", str(name)) for names in own for name in names)

    def convert(self, policies: Mapping[tuple[str, str], Converted]) -> Iterator[Converted | LeftOut]:
        """`policies` are those that were converted, by their kinds and final names."""
        references = [] if self.problem else list(self._references(policies))
        if not references:
            reason = self.problem or "it is for no rule that was converted"
            yield LeftOut(self._document, ("spec",), self._title, reason)
        for match in self._matches if references else ():
            spec = {"policies": references, "match": match, "reason": f"Was Kyverno's {self._title}"}
            yield Converted([self.name], spec, f"From Kyverno's {self._title}.", "Exemption")

    def _references(self, policies: Mapping[tuple[str, str], Converted]) -> Iterator[JsonObject]:
        for (kind, name), policy in policies.items():
            covered = [names for origin, names in policy.origins.items() if self.covers(*origin)]
            if self._check_ids:
                if covered and "podSecurity" in policy.spec.get("rules", [{}])[0]:
                    yield reference_to_checks(name, policy.spec, self._check_ids)
            elif len(covered) == len(policy.origins) > 0:
                yield {"kind": kind, "name": name}
            elif covered:
                yield {"kind": kind, "name": name, "rules": [each for names in covered for each in names]}


def reference_to_checks(name: str, spec: JsonObject, ids: Sequence[str]) -> JsonObject:
    """For a policy whose only rule is `podSecurity`. A level has only some of the checks."""
    rule = PodSecurityRule(0, understood(RuleModel, spec["rules"][0]), Diagnostics(Document({}, "")))
    known = [each for each in ids if each in rule.check_ids]
    return {"kind": "ValidationPolicy", "name": name, "rules": known or list(ids)}


def _matches(spec: models.ExceptionSpec, matcher: Matcher, lookup: Lookup) -> list[JsonObject]:
    matches = []
    for criteria in matcher.criteria(spec.match):
        variables = Variables(Shapes.of(criteria.fields.get("kinds", ["*"]), lookup))
        condition = all_of(criteria.condition, preconditions(spec.conditions, variables))
        for selection in selections([criteria._replace(condition=condition)], [], OPERATIONS):
            if "exclude" in selection:
                raise Declined("its conditions need an `exclude`, which an Exemption does not have")
            match = selection["match"]
            # Without `operations`, an Exemption is for all of them.
            operations = match.pop("operations", WRITES)
            matches.append(match if operations == OPERATIONS else match | {"operations": operations})
            trial = {"policies": [{"kind": "ValidationPolicy", "name": "imported"}], "reason": "imported"}
            check_loads("Exemption", trial | {"match": matches[-1]}, lookup)
    if not matches:
        raise Declined("it selects no request")
    return matches


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []
