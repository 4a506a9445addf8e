"""`spec.lookups`: the other objects that a policy reads, under the root `lookups.NAME`."""

import re
from collections.abc import Iterable

from kubegraft.core.fieldpaths import EVERY, PLAIN_FIELD, FieldPath
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.schemas import ANY_SCHEMA
from kubegraft.patch.resources import builtin_resources
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.computed import Computed, is_computed, parse_computed
from kubegraft.policy.expressions.context import EvalContext, StepFailed
from kubegraft.policy.expressions.paths import Path, parse_path
from kubegraft.policy.lookup import LookupFailed
from kubegraft.policy.matching.kinds import ANY, Kind, parse_kind
from kubegraft.policy.matching.selectors import Selector, selects
from kubegraft.policy.models import LookupModel
from kubegraft.policy.stores import Having, Key, Query, Scope, Store
from kubegraft.policy.values import as_text, labels_of

#: Where under `spec` an object keeps its own selector.
SELECTOR_FIELDS = ("selector", "podSelector")
_NAMESPACE = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")


class DeclaredLookup:
    """One entry. The PathChecker tells it which fields the policy reads, and no others are kept."""

    def __init__(self, name: str, model: LookupModel, diagnostics: Diagnostics) -> None:
        self.name = name
        self.diagnostics = diagnostics
        self.is_list = model.name is None
        #: A name, `*`, or None for the request's.
        self.namespace = model.namespace
        self.kind = Kind("", ANY, "")
        #: Of one object. The PathChecker finds it.
        self.schema = ANY_SCHEMA
        self.computed_name: Computed | None = None
        self.selects: Path | None = None
        self._selector = model.label_selector and Selector(
            model.label_selector, diagnostics.at("labelSelector")
        )
        with diagnostics.at("kind").catching():
            self.kind = _parse_kind(model.kind)
        if model.selects is not None:
            with diagnostics.at("selects").catching():
                self.selects = parse_path(model.selects, has_item=True)
        if is_computed(model.name):
            self.computed_name = parse_computed(model.name, diagnostics.at("name"), has_item=True)
        self._check(model)
        scope = Scope(
            self.kind.group,
            "" if self.kind.version == ANY else self.kind.version,
            self.kind.kind,
            "" if model.namespace in (None, ANY) else str(model.namespace),
            model.name if type(model.name) is str else "",
            str(self._selector or ""),
        )
        self.query = Query(scope)
        if self._selector:
            self.keep(("metadata", "labels", each.key) for each in self._selector.requirements)
        if self.selects:
            self.keep(("spec", field) for field in SELECTOR_FIELDS)

    @property
    def paths(self) -> list[Path]:
        """Those that decide what it finds."""
        return self.computed_name.paths if self.computed_name else self.selects.reads if self.selects else []

    def keep(self, fields: Iterable[FieldPath]) -> None:
        """At load: the policy reads these fields of the objects."""
        self.query = self.query.union(Query(self.query.scope, frozenset(map(_with_any_index, fields))))

    def index(self, field: FieldPath) -> FieldPath:
        """At load: the policy seeks objects by their value here. Gives the field for `having`."""
        field = _with_any_index(field)
        self.query = self.query.union(Query(self.query.scope, indexes=frozenset([field])))
        return field

    def read(self, context: EvalContext, having: Having | None = None) -> Json:
        """The object or None, or the list. With `having`, the list may lack those that do not have it."""
        argument = self._object_name(context) if not self.is_list else self._labels(context)
        # Asked again in one review, it gives the same answer, or the fixpoint might not be reached.
        asked = self, argument, having
        if asked not in context.looked_up:
            try:
                store = context.lookup.store(self.query)
            except LookupFailed as failure:
                raise LookupFailed(f"look-up `{self.name}` cannot be served: {failure}") from None
            context.looked_up[asked] = self._find(store, context, argument, having)
        return context.looked_up[asked]

    def sought(self, namespace: str | None) -> str:
        """In words that hold no computed value."""
        name = f" named by `{self.computed_name}`" if self.computed_name else f" {self.query.scope.name}"
        narrowed = " with those labels" * bool(self._selector) + f" that selects `{self.selects}`" * bool(
            self.selects
        )
        return f"{self.kind.kind}{name.rstrip()}{narrowed}" + (
            f" in namespace {namespace}" if namespace else ""
        )

    def _find(self, store: Store, context: EvalContext, argument: Json, having: Having | None) -> Json:
        namespace: str | None = self.namespace or context.request.namespace
        if not store.namespaced:
            namespace = ""
        elif self.namespace == ANY:
            namespace = None
        found: Json
        if self.is_list:
            own, labels = self._own_key(store, context), dict(argument)
            found = [
                obj for key, obj in store.items(namespace, having) if key != own and self._keeps(obj, labels)
            ]
        elif namespace is None:
            raise LookupFailed(f"look-up `{self.name}` has a `name`, so its `namespace` cannot be `*`")
        else:
            found = store.get((namespace, argument)) if argument else None
        if not found and not (having and store.has_any(namespace)):
            context.lookup.found_nothing(self, self.sought(namespace))
        return found

    def _own_key(self, store: Store, context: EvalContext) -> Key | None:
        if not self.kind._replace(version=ANY).covers(*context.target[:3]):
            return None
        name = context.request.name or dig(context.object, "metadata", "name")
        return context.request.namespace if store.namespaced else "", name

    def _keeps(self, obj: JsonObject, labels: JsonObject) -> bool:
        if self._selector and not self._selector.matches(labels_of(obj)):
            return False
        if not self.selects:
            return True
        selector = next((it for name in SELECTOR_FIELDS if (it := dig(obj, "spec", name)) is not None), None)
        # In the core group, as for a Service, an empty selector is none. Elsewhere it selects everything.
        if selector is None or (not selector and not self.kind.group):
            return False
        try:
            return selects(selector, labels)
        except ValueError:
            raise StepFailed(f"look-up `{self.name}` found a selector that is no label selector") from None

    def _object_name(self, context: EvalContext) -> str | None:
        if not self.computed_name:
            return self.query.scope.name
        if (name := self.computed_name.evaluate(context)) is not None and as_text(name) is None:
            raise StepFailed(
                f"the name of look-up `{self.name}` must be text, which `{self.computed_name}` is not"
            )
        return as_text(name)

    def _labels(self, context: EvalContext) -> tuple[tuple[str, str], ...]:
        labels = self.selects.find(context)[0] if self.selects else None
        if labels is not None and type(labels) is not dict:
            raise StepFailed(f"look-up `{self.name}` needs a map of labels, which `{self.selects}` is not")
        return tuple(label for label in (labels or {}).items() if type(label[1]) is str)

    def _check(self, model: LookupModel) -> None:
        at = self.diagnostics.at
        if not PLAIN_FIELD.fullmatch(self.name):
            self.diagnostics.add("is not a name for a look-up; use letters, digits, `-` and `_`")
        if not (self.is_list or is_computed(model.name) or (type(model.name) is str and model.name)):
            at("name").add("must be an object's name, a `$from` or a `$join`")
        elif model.name == ANY:
            at("name").add("is one name; leave it out to get a list")
        for field, given in (("labelSelector", model.label_selector), ("selects", model.selects)):
            if given is not None and not self.is_list:
                at(field).add("narrows a list, so it cannot stand beside `name`")
        if self.selects and self.selects.has_wildcard:
            at("selects").add("must lead to one map of labels, so it cannot have `[*]`")
        resource = next((each for each in builtin_resources() if self.kind.covers(*each[:3])), None)
        if model.namespace not in (None, ANY) and not _NAMESPACE.fullmatch(str(model.namespace)):
            at("namespace").add("must be one namespace's name, or `*`; leave it out for the request's")
        elif resource and not resource.namespaced and model.namespace not in (None, ANY):
            at("namespace").add(f"a {resource.kind} is in no namespace; leave this out")
        elif resource and resource.namespaced and model.namespace == ANY and not self.is_list:
            at("namespace").add("cannot be `*` beside `name`, which must lead to one object")
        if resource and "watch" not in resource.verbs:
            at("kind").add(f"a {resource.kind} cannot be watched, and so cannot be looked up")


def _parse_kind(text: str) -> Kind:
    kind = parse_kind(text)[0]
    if kind.kind == ANY:
        raise InvalidValue("must be one kind")
    if kind.kind == "Secret" and not kind.group:
        raise InvalidValue(
            "Secrets cannot be looked up, since a policy could copy them anywhere; "
            "refer to one by its name, or keep the value in a ConfigMap"
        )
    return kind


def _with_any_index(field: FieldPath) -> FieldPath:
    return tuple(EVERY if type(segment) is int else segment for segment in field)
