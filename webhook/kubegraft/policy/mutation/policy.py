"""A compiled PatchPolicy."""

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.findings import Finding, Outcome, Source
from kubegraft.kube.pod_templates import declared_pod_specs
from kubegraft.manifests import Document
from kubegraft.policy.base import Policy
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.criteria import Match
from kubegraft.policy.matching.path_checks import PathChecker
from kubegraft.policy.matching.subresources import subresources_reaching
from kubegraft.policy.model_errors import validate
from kubegraft.policy.mutation.checks import check_step
from kubegraft.policy.mutation.dependencies import WHOLE_OBJECT, reading, writing
from kubegraft.policy.mutation.draft import Layout
from kubegraft.policy.mutation.models import PatchPolicyModel
from kubegraft.policy.mutation.programs import Program, Programs
from kubegraft.policy.mutation.steps import Step
from kubegraft.policy.mutation.written_fields import written_by

# `Match` itself covers `ephemeralcontainers`. Not `status`: a kubelet must not wait for a label policy.
_PATCHED_THROUGH = ("scale", "resize")


class PatchPolicy(Policy):
    source = Source.PATCH_POLICY

    def __init__(self, document: Document, lookup: Lookup, diagnostics: Diagnostics) -> None:
        model = validate(PatchPolicyModel, document.value, diagnostics)
        spec, diagnostics = model.spec, diagnostics.at("spec")
        match = Match(spec, diagnostics, covers_ephemeral=True)
        super().__init__(document, model.metadata.name, spec.mode, match, spec.priority)
        self.ignores_failure = spec.failure_policy == "Ignore"
        #: Whether a step can change what the policy matches.
        self.match_reads_object = any(
            each.where or each.object_selector or each.namespace_selector for each in (match, *match.exclude)
        )
        #: Whether it applies to every request for one of its kinds.
        self.always_matches = not (match.tests or match.where or match.exclude)
        paths = PathChecker(match, lookup)
        if not diagnostics.problems:
            paths.check_match(diagnostics)
        self.steps: list[Step] = []
        for number, step_model in enumerate(spec.steps):
            problems = len(diagnostics.problems)
            with diagnostics.at("steps", number).catching():
                self.steps.append(Step(number, step_model, diagnostics.at("steps", number)))
            if len(diagnostics.problems) == problems:
                check_step(self.steps[-1], paths)
        #: The fields that its steps may set.
        self.writes = (
            [] if diagnostics.problems else [field for step in self.steps for field in written_by(step)]
        )
        reaching = (
            () if match.subresources else subresources_reaching(match.kinds, match.operations, self.writes)
        )
        self.extra_requests = [each for each in reaching if each.subresource in _PATCHED_THROUGH]
        self.programs = Programs(self._compile, not all(step.is_about_metadata for step in self.steps))

    def may_read(self, field: FieldPath) -> bool:
        return super().may_read(field) or any(step.may_touch(field) for step in self.steps)

    def failure(self, message: str) -> Finding:
        return self.finding(Outcome.IGNORED if self.ignores_failure else Outcome.FAILED, message)

    def _compile(self, layout: Layout) -> Program:
        # With several kinds, a step that does not fit this one was written for another.
        strict = len({kind[::2] for kind in self.match.kinds}) == 1 and self.match.kinds[0].kind != "*"
        unusual = [each for each in declared_pod_specs(layout.schema) if each != layout.pod_spec]
        layouts = [layout, *(layout._replace(pod_spec=each) for each in unusual)]
        program = Program(layout)
        for step in self.steps:
            actions = program.last if step.verb.name == "images" else program.in_turn
            is_for_containers = step.each.root == "containers" if step.each else step.verb.name == "images"
            actions += [
                step.compile(each, strict=strict) for each in (layouts if is_for_containers else [layout])
            ]
        if unusual:  # `dependencies` knows containers only in the usual places
            for action in (*program.in_turn, *program.last):
                action.reads, action.writes = reading([WHOLE_OBJECT]), writing([WHOLE_OBJECT])
                action.feeds_itself = True
        return program
