"""`match` and `exclude`: which requests a policy is for."""

from collections.abc import Callable
from typing import NamedTuple

from kubegraft.core.suggestions import suggest
from kubegraft.kube.request import OPERATIONS
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.expressions.conditions import compile_conditions
from kubegraft.policy.expressions.context import EvalContext, StepFailed, Target
from kubegraft.policy.expressions.regex import Globs
from kubegraft.policy.lookup import LookupFailed
from kubegraft.policy.matching.kinds import ANY, Kind, builtin_subresources, parse_kind
from kubegraft.policy.matching.lookups import DeclaredLookup
from kubegraft.policy.matching.selectors import Selector
from kubegraft.policy.models import CriteriaModel, PolicySpecModel


class Test(NamedTuple):
    holds: Callable[[EvalContext], bool]
    otherwise: str  # says why not, in words that hold no value from the object


class Criteria:
    """A `match`, or one entry of `exclude`. What was not given is empty or None, and restricts nothing."""

    def __init__(self, model: CriteriaModel, diagnostics: Diagnostics) -> None:
        self.kinds = _parse_kinds(model, diagnostics)
        self.subresources = tuple(model.subresources or ())
        self.operations: tuple[str, ...] = tuple(model.operations or OPERATIONS)
        self.namespaces = tuple(model.namespaces or ())
        self.names = tuple(model.names or ())
        self.users = tuple(model.users or ())
        self.groups = tuple(model.groups or ())
        self.object_selector = self.namespace_selector = None
        if model.object_selector:
            self.object_selector = Selector(model.object_selector, diagnostics.at("objectSelector"))
        if model.namespace_selector:
            self.namespace_selector = Selector(model.namespace_selector, diagnostics.at("namespaceSelector"))
        self.where = compile_conditions(model.where, diagnostics.at("where"), has_item=False)
        #: Everything but the target and `where`.
        self.tests = self._tests()
        self._tests_and_conditions = [
            *self.tests,
            *(Test(each.holds, f"`{each}` does not hold") for each in self.where),
        ]

    def selects(self, target: Target) -> bool:
        return self._why_not_target(target) is None

    def first_failed(self, context: EvalContext) -> Test | None:
        """The kind, subresource and operation are not tested here: see `selects`."""
        for test in self._tests_and_conditions:
            if not test.holds(context):
                return test
        return None

    def _why_not_target(self, target: Target) -> str | None:
        if self.kinds and not any(kind.covers(*target[:3]) for kind in self.kinds):
            return f"it is for {', '.join(map(str, self.kinds))}"
        if not self._selects_subresource(target):
            return f"it is for {', '.join(self.subresources) or 'the object itself, not a subresource'}"
        if target.operation not in self.operations:
            return f"it is for {', '.join(self.operations)}"
        return None

    def _selects_subresource(self, target: Target) -> bool:
        if not self.subresources or target.subresource in self.subresources:
            return True
        return bool(target.subresource) and ANY in self.subresources

    def _tests(self) -> list[Test]:
        """Those that may need the lookup come last."""
        tests = []
        namespaces, names, users, groups = map(Globs, (self.namespaces, self.names, self.users, self.groups))

        def add(given: object, field: str, holds: Callable[[EvalContext], bool]) -> None:
            if given:
                tests.append(Test(holds, f"`{field}` does not match"))

        add(self.namespaces, "namespaces", lambda it: (ns := it.namespace_name) != "" and ns in namespaces)
        add(self.names, "names", lambda it: it.name in names)
        add(self.users, "users", lambda it: it.request.user_info.username in users)
        add(self.groups, "groups", lambda it: any(group in groups for group in it.request.user_info.groups))
        if (own := self.object_selector) and own.requirements:
            add(own, "objectSelector", lambda it: any(map(own.matches, it.object_labels())))
        if outer := self.namespace_selector:
            add(outer, "namespaceSelector", lambda it: it.is_namespace or it.namespace_name != "")
            if outer.requirements:
                add(outer, "namespaceSelector", lambda it: any(map(outer.matches, it.namespace_labels())))
        return tests


class Match(Criteria):
    """A policy's `match` with its `exclude`. Here, no `subresources` means the object's own requests."""

    def __init__(
        self, spec: PolicySpecModel, diagnostics: Diagnostics, *, covers_ephemeral: bool = False
    ) -> None:
        super().__init__(spec.match, diagnostics.at("match"))
        if not spec.match.operations and not self.subresources:
            self.operations = ("CREATE", "UPDATE")
        self.exclude = [
            Criteria(each, diagnostics.at("exclude", index)) for index, each in enumerate(spec.exclude)
        ]
        #: The policy's `lookups`, which its conditions and all its other paths may read.
        self.lookups = {
            name: DeclaredLookup(name, each, diagnostics.at("lookups", name))
            for name, each in spec.lookups.items()
        }
        #: Whether UPDATEs of pods/ephemeralcontainers count as the Pod's own.
        self.covers_ephemeral_containers = (
            covers_ephemeral
            and not self.subresources
            and "UPDATE" in self.operations
            and any(kind.covers("", "v1", "Pod") for kind in self.kinds)
        )

    def matches(self, context: EvalContext) -> bool:
        """For a target that `selects` accepts, as all of an index's candidates do."""
        if not (self._tests_and_conditions or self.exclude):
            return True
        return self.first_unmet(context) is None and (not self.exclude or self.exemption(context) is None)

    def first_unmet(self, context: EvalContext) -> Test | None:
        """Like `first_failed`, but a test that cannot be made is no error for a request that is excluded."""
        try:
            return self.first_failed(context)
        except (LookupFailed, StepFailed):
            if self.exemption(context) is None:
                raise
        return None

    def exemption(self, context: EvalContext) -> int | None:
        """The index of the first entry of `exclude` that exempts the request."""
        for index, entry in enumerate(self.exclude):
            if entry.selects(context.target) and entry.first_failed(context) is None:
                return index
        return None

    def why_not(self, context: EvalContext) -> str | None:
        """In words. None if it does match."""
        if reason := self._why_not_target(context.target):
            return reason
        if test := self.first_unmet(context):
            return test.otherwise
        return None if (index := self.exemption(context)) is None else f"`exclude[{index}]` exempts it"

    def _selects_subresource(self, target: Target) -> bool:
        if self.subresources:
            return super()._selects_subresource(target)
        if target.subresource == "ephemeralcontainers":
            return self.covers_ephemeral_containers
        return not target.subresource


def _parse_kinds(model: CriteriaModel, diagnostics: Diagnostics) -> tuple[Kind, ...]:
    kinds: list[Kind] = []
    for index, text in enumerate(model.kinds or ()):
        with diagnostics.at("kinds", index).catching():
            kinds += parse_kind(text)
    known = [builtin_subresources(kind) for kind in kinds]
    if kinds and None not in known:
        names = sorted(name for each in known for name in each or ())
        for index, name in enumerate(model.subresources or ()):
            if name not in (*names, ANY):
                remedy = suggest(name, dict.fromkeys(names)) if names else "remove `subresources`"
                diagnostics.at("subresources", index).add(
                    f"none of the kinds has a subresource `{name}`; {remedy}"
                )
    return tuple(dict.fromkeys(kinds))
