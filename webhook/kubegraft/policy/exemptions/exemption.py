"""A compiled Exemption."""

import copy
import math
import time
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import TypeAlias

import msgspec

from kubegraft.core.findings import Finding, Mode, Outcome, Source
from kubegraft.core.suggestions import closest, suggest
from kubegraft.kube.request import OPERATIONS
from kubegraft.manifests import Document
from kubegraft.policy.base import Policy
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.exemptions.models import ExemptionMatchModel, ExemptionModel, ExemptionSpecModel
from kubegraft.policy.exemptions.ownership import (
    WORKLOAD_KINDS,
    Workload,
    claimed_workloads,
    is_proven,
    made_for,
)
from kubegraft.policy.expressions.context import EvalContext, Target
from kubegraft.policy.expressions.regex import Globs
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.criteria import Criteria, Match, Test
from kubegraft.policy.matching.kinds import ANY, Kind
from kubegraft.policy.matching.path_checks import PathChecker
from kubegraft.policy.model_errors import validate
from kubegraft.policy.models import MatchModel, PolicySpecModel

#: By kind and name, for every policy.
RuleNames: TypeAlias = Mapping[tuple[str, str], Collection[str]]

_VALIDATION = "ValidationPolicy"


class ExemptionMatch(Match):
    """As in an entry of `exclude`, what is left out restricts nothing."""

    def __init__(self, model: ExemptionMatchModel, diagnostics: Diagnostics) -> None:
        self.workloads: list[Workload] = []
        for index, text in enumerate(model.workloads or ()):
            with diagnostics.at("match", "workloads", index).catching():
                self.workloads.append(_parse_workload(text))
        self._workloads = Globs(f"{kind}/{name}" for kind, name in self.workloads)
        criteria = {name: getattr(model, name) for name in MatchModel.__struct_fields__}
        super().__init__(PolicySpecModel(match=MatchModel(**criteria)), diagnostics)
        self.operations = tuple(model.operations or OPERATIONS)
        self.kinds = self.kinds or (Kind(ANY, ANY, ANY),)

    @property
    def narrows(self) -> bool:
        names = (self.namespaces, self.names, self.users, self.groups)
        selectors = (self.object_selector, self.namespace_selector)
        return bool(
            any(globs and all(glob.strip("*") for glob in globs) for globs in names)
            or any(each and each.requirements for each in selectors)
            or Kind(ANY, ANY, ANY) not in self.kinds
            or {*self.operations} != {*OPERATIONS}
            or self.subresources
            or self.where
            or self.workloads
        )

    def _selects_subresource(self, target: Target) -> bool:
        return Criteria._selects_subresource(self, target)

    def _tests(self) -> list[Test]:
        own = [Test(self._has_workload, "`workloads` does not match")] if self.workloads else []
        return super()._tests() + own

    def _has_workload(self, context: EvalContext) -> bool:
        claims = claimed_workloads(context)
        return any("/".join(each) in self._workloads and is_proven(each, context) for each in claims)


class Exemption(Policy):
    source = Source.EXEMPTION
    match: ExemptionMatch

    def __init__(self, document: Document, lookup: Lookup, diagnostics: Diagnostics) -> None:
        model = validate(ExemptionModel, document.value, diagnostics)
        spec, diagnostics = model.spec, diagnostics.at("spec")
        super().__init__(document, model.metadata.name, Mode.ENFORCE, ExemptionMatch(spec.match, diagnostics))
        if not diagnostics.problems:
            PathChecker(self.match, lookup, reads_parent=True).check_match(diagnostics)
            if not self.match.narrows:
                diagnostics.at("match").add(
                    "would exempt everything; add `namespaces`, `workloads` or another test, "
                    "or put the policy in `mode: Audit`"
                )
        _check_spec(spec, diagnostics)
        self.references = spec.policies
        # For `without_false_claims`.
        made = {each for workload in self.match.workloads for each in made_for(workload.kind)}
        self.extra_requests = [(*each, "", verb) for each in sorted(made) for verb in ("CREATE", "UPDATE")]
        self.containers = Globs(spec.containers) if spec.containers else None
        self.expires = math.inf
        if spec.expires is not None:
            with diagnostics.at("expires").catching():
                self.expires = parse_time(spec.expires)

    @property
    def has_expired(self) -> bool:
        return time.time() >= self.expires

    def as_of(self, moment: float) -> "Exemption":
        """A copy that stays as this one is at that moment, whatever the clock says."""
        fixed = copy.copy(self)
        fixed.expires = -math.inf if moment >= self.expires else math.inf
        return fixed

    def waives(self, policy: Policy, *rule_names: str) -> bool:
        """Whether it names the whole policy, or the rule by one of its names."""
        return any(
            (each.kind, each.name) == (policy.source, policy.name)
            and (each.rules is None or not {*each.rules}.isdisjoint(rule_names))
            for each in self.references
        )

    def excuse(self, policy: Policy, message: str) -> Finding:
        """`message` says what the policy would have done."""
        return msgspec.structs.replace(policy.finding(Outcome.EXEMPT, message), exemption=self.name)

    def dangling(self, rules: RuleNames) -> Iterator[tuple[int, str]]:
        """What it names that does not exist, with the index in `policies`."""
        for index, each in enumerate(self.references):
            if (known := rules.get((each.kind, each.name))) is None:
                yield index, f'there is no {each.kind} "{each.name}"'
                continue
            for rule in each.rules or ():
                if rule not in known:
                    hint = f"; did you mean `{near}`?" if (near := closest(rule, known)) else ""
                    yield index, f'{each.kind} "{each.name}" has no rule "{rule}"{hint}'


def parse_time(text: str) -> float:
    try:
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment.timestamp()
    except ValueError:
        pass
    raise InvalidValue("is not a time with its zone; write it like 2027-02-01T00:00:00Z")


def _parse_workload(text: str) -> Workload:
    kind, _, name = text.partition("/")
    if not name or "/" in name:
        raise InvalidValue("is not KIND/NAME; write it like `Deployment/billing`")
    if kind not in WORKLOAD_KINDS:
        raise InvalidValue(f"`{kind}` is not a built-in workload; {suggest(kind, WORKLOAD_KINDS)}")
    return Workload(kind, name)


def _check_spec(spec: ExemptionSpecModel, diagnostics: Diagnostics) -> None:
    if not spec.reason.strip():
        diagnostics.at("reason").add("is empty; say why, or name a ticket")
    for index, each in enumerate(spec.policies):
        if each.rules and each.kind != _VALIDATION:
            diagnostics.at("policies", index, "rules").add(
                f"only a {_VALIDATION} has rules; remove this to exempt from the whole {each.kind}"
            )
    if spec.containers and all(each.kind != _VALIDATION for each in spec.policies):
        diagnostics.at("containers").add(
            f"narrows only a {_VALIDATION}, and `policies` has none; remove this to exempt the whole object"
        )
