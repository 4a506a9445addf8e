"""A compiled ValidationPolicy."""

import copy
import functools
from collections.abc import Sequence

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.findings import Source
from kubegraft.kube.controllers import WORKLOADS
from kubegraft.kube.schemas import ANY_SCHEMA
from kubegraft.manifests import Document
from kubegraft.patch import Schema
from kubegraft.policy.base import Policy
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.expressions.context import CARRY_THEIR_PARENT, Target
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.criteria import Criteria, Match
from kubegraft.policy.matching.entering import deciding_fields
from kubegraft.policy.matching.kinds import ANY
from kubegraft.policy.matching.path_checks import PathChecker
from kubegraft.policy.matching.subresources import (
    ANNOTATIONS,
    LABELS,
    LEGACY_BINDINGS,
    SubresourceRule,
    any_overlap,
    subresources_reaching,
)
from kubegraft.policy.model_errors import validate
from kubegraft.policy.pod_completion import COMPLETED_FIELDS
from kubegraft.policy.validation.checks import check_rule
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.judging import Check, compile_check
from kubegraft.policy.validation.models import ValidationPolicyModel
from kubegraft.policy.validation.pod_security import PodSecurityRule
from kubegraft.policy.validation.rules import Rule, parse_rule

NEW_POD = Target("", "v1", "Pod", "", "CREATE")
_IDENTITY = (("metadata", "name"), ("metadata", "namespace"), ("apiVersion",), ("kind",))


class ValidationMatch(Match):
    """Without `subresources`, it also selects those that amount to an update of the object."""

    #: Of those that do not carry the object, the ones that can change what the policy reads.
    detached: frozenset[str] = frozenset()

    def _why_not_target(self, target: Target) -> str | None:
        """Another policy may have a kind sent in any version, and that must be no way round this one."""
        named = (kind.version for kind in self.kinds if kind[::2] == (target.group, target.kind))
        return super()._why_not_target(target._replace(version=next(named, target.version)))

    def _selects_subresource(self, target: Target) -> bool:
        if self.subresources:
            return super()._selects_subresource(target)
        return target.subresource in CARRY_THEIR_PARENT or target.subresource in self.detached

    @property
    def treats_pods_alike(self) -> bool:
        """Whether it matches a workload's Pod whenever it matches the workload, unless it excludes it."""
        narrows = self.names or self.users or self.groups or self.object_selector or self.where
        return not narrows and not any(each.kinds or each.users or each.groups for each in self.exclude)


class ValidationPolicy(Policy):
    source = Source.VALIDATION_POLICY
    match: ValidationMatch

    def __init__(self, document: Document, lookup: Lookup, diagnostics: Diagnostics) -> None:
        model = validate(ValidationPolicyModel, document.value, diagnostics)
        spec, diagnostics = model.spec, diagnostics.at("spec")
        match = ValidationMatch(spec, diagnostics)
        super().__init__(document, model.metadata.name, spec.mode, match)
        paths = PathChecker(match, lookup)
        if not diagnostics.problems:
            paths.check_match(diagnostics)
        self.rules: list[Rule | PodSecurityRule] = []
        for number, rule_model in enumerate(spec.rules):
            problems, at = len(diagnostics.problems), diagnostics.at("rules", number)
            with at.catching():
                self.rules.append(
                    (PodSecurityRule if rule_model.pod_security else parse_rule)(number, rule_model, at)
                )
            if len(diagnostics.problems) == problems and match.kinds:
                _check(self.rules[-1], match, paths)
            if rule_model.name and any(each.name == rule_model.name for each in spec.rules[:number]):
                at.at("name").add("is the name of an earlier rule too; rename one of them")
        diagnostics.raise_problems()
        check_ids = [
            name for rule in self.rules if isinstance(rule, PodSecurityRule) for name in rule.check_ids
        ]
        self.rule_names = [*(rule.name for rule in self.rules), *check_ids]
        #: Whether it also judges a workload by the Pod that it would make.
        self.judges_workloads = spec.workloads and match.selects(NEW_POD)
        self._watch([*deciding_fields(match), *(field for rule in self.rules for field in rule.fields)])
        self._covers_every_pod = self.judges_workloads and match.treats_pods_alike
        first = match.kinds[0]
        #: With several kinds or versions, a field that this one lacks was written for another.
        is_strict = match.kinds == (first,) and first.kind != ANY and len(paths.schemas) == 1
        self._strict_version = first.version if is_strict else None
        self._needs_schema = any(rule.needs_schema for rule in self.rules)
        self._checks = functools.lru_cache(maxsize=256)(self._compile)

    def may_read(self, field: FieldPath) -> bool:
        rules = (rule.frame if isinstance(rule, PodSecurityRule) else rule for rule in self.rules)
        of_namespace = (path for rule in rules for path, _ in rule.reads if path.root == "namespace")
        return (
            super().may_read(field)
            or any_overlap(self._fields, [field])
            or any(path.may_read(field) for path in of_namespace)
        )

    def watching(self, exemptions: Sequence[Criteria]) -> "ValidationPolicy":
        if (fields := deciding_fields(self.match, exemptions)) == deciding_fields(self.match):
            return self
        wider = copy.copy(self)
        wider.match = copy.copy(self.match)
        wider._watch([*self._fields, *fields])
        return wider

    def _watch(self, fields: list[FieldPath]) -> None:
        self._fields = [field for field in dict.fromkeys(fields) if field not in _IDENTITY]
        #: The parts of the object that its verdict depends on, and that an update can change.
        self.reads = [Path("object").cut(field) for field in self._fields]
        #: Whether what a LimitRange or the like gives a Pod can make it offend.
        self.reads_completed_fields = any_overlap(self._fields, COMPLETED_FIELDS)
        self.reads_pull_secrets = any_overlap(self._fields, [("spec", "imagePullSecrets")])
        subresources = [] if self.match.subresources else self._subresource_rules()
        self.match.detached = frozenset(each.subresource for each in subresources) - CARRY_THEIR_PARENT
        workloads = [(group, kind, "", verb) for group, kind in WORKLOADS for verb in ("CREATE", "UPDATE")]
        self.extra_requests = [*subresources, *(workloads if self.judges_workloads else ())]

    def checks(self, context: RuleContext) -> list[Check | PodSecurityRule]:
        by_its_pod = self._covers_every_pod and context.is_workload
        strict = self._strict_version in (ANY, context.request.kind.version)
        return self._checks(context.schema if self._needs_schema else ANY_SCHEMA, by_its_pod, strict)

    def _compile(self, schema: Schema, by_its_pod: bool, strict: bool) -> list[Check | PodSecurityRule]:
        """With `by_its_pod`, a workload's containers are judged only in its Pod, which may be mended."""
        rules = [rule for rule in self.rules if not (by_its_pod and rule.is_about_containers)]
        checks = [
            compile_check(rule, schema, strict=strict) if isinstance(rule, Rule) else rule.compile(schema)
            for rule in rules
        ]
        return [each for each in checks if each]

    def _subresource_rules(self) -> list[SubresourceRule]:
        """To be scheduled breaks no rule, so only the labels and annotations of a binding count."""
        watched = [*self._fields, ("kind",)]  # an eviction matters even if the policy reads nothing
        rules = [
            rule
            for rule in subresources_reaching(self.match.kinds, self.match.operations, watched)
            if rule.subresource != "binding" or any_overlap(self._fields, (LABELS, ANNOTATIONS))
        ]
        return [*rules, LEGACY_BINDINGS] if any(rule.subresource == "binding" for rule in rules) else rules


def _check(rule: Rule | PodSecurityRule, match: Match, paths: PathChecker) -> None:
    if isinstance(rule, PodSecurityRule):
        rule = rule.frame
        if not any(kind.covers(*NEW_POD[:3]) for kind in match.kinds):
            rule.diagnostics.at("podSecurity").add(
                "judges Pods, and workloads by the Pods that they would make; put `Pod` in `match.kinds`"
            )
    check_rule(rule, paths)
