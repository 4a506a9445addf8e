"""The verbs of a step. Each is parsed once, and then compiled for every type of value that it meets."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable

from kubegraft.core.jsonvalues import Json, same
from kubegraft.kube.schemas import ANY_SCHEMA, ANYTHING
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.patch import merge_patch, strategic_merge
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.expressions.computed import Computed, Unfilled, computed_in, fill
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.expressions.templates import Parser, for_slot
from kubegraft.policy.mutation import operations
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.edits import NO_EDIT, Calling, Edit
from kubegraft.policy.mutation.fragments import compile_fragment
from kubegraft.policy.mutation.images import ImageRules
from kubegraft.policy.mutation.models import StepModel
from kubegraft.policy.mutation.traversal import in_every, in_fields, under
from kubegraft.policy.slots import Slot
from kubegraft.policy.typecheck import INVALID, TypeChecker, TypeMismatch, fail_on

_SHORT_TEXT = 256
_ESCAPE = "\0"  # before a copied key such as `$patch`, so that it stays data


class Verb(ABC):
    template: Json = None

    def __init__(self, name: str) -> None:
        self.name = name

    def template_for(self, slot: Slot) -> Json:
        return for_slot(self.template, slot)

    @abstractmethod
    def compile(self, slot: Slot, *, strict: bool) -> Edit:
        """Leaves out what does not fit the slot. With `strict`, a wrong type fails the step instead."""

    def mismatches(self, slot: Slot) -> list[TypeMismatch]:
        return []


class Remove(Verb):
    def compile(self, slot: Slot, *, strict: bool) -> Edit:
        return Calling(lambda value, at, draft: None)


class Images(Verb):
    """Takes an image, a container, or anything that holds a Pod's spec."""

    def __init__(self, rules: ImageRules) -> None:
        super().__init__("images")
        self.rules = rules
        self._in_image = Calling(rules.edit)

    def compile(self, slot: Slot, *, strict: bool) -> Edit:
        in_container = under(["image"], self._in_image)

        def edit(value: Json, at: str, draft: Draft) -> Json:
            return (self._in_image if type(value) is str else in_container).apply(value, at, draft)

        return Calling(edit)

    def compile_for_pod_spec(self) -> Edit:
        edits = dict.fromkeys(CONTAINER_LISTS, in_every(under(["image"], self._in_image)))
        return in_fields(edits | {"volumes": in_every(under(["image", "reference"], self._in_image))})

    def mismatches(self, slot: Slot) -> list[TypeMismatch]:
        schema = slot.schema
        if schema.type == "string" or schema.child("image") or schema.preserves_unknown_fields:
            return []
        return [TypeMismatch((), "", "needs items that are images, or that have an `image`")]


class Templated(Verb):
    """A verb whose argument may hold computed values."""

    def __init__(self, name: str, template: Json) -> None:
        super().__init__(name)
        self.template = template

    def mismatches(self, slot: Slot) -> list[TypeMismatch]:
        return self._typecheck(self.template_for(slot), slot)[1]

    def compile(self, slot: Slot, *, strict: bool) -> Edit:
        template, mismatches = self._typecheck(self.template_for(slot), slot)
        return _checked(mismatches if strict else [], self._compile_valid(template, slot))

    def _compile_valid(self, template: Json, slot: Slot) -> Edit:
        if template is INVALID:
            return NO_EDIT
        if not (sources := computed_in(template)):
            return self._compile_plain(template, slot)

        outermost = computed_in(template, with_else=False)

        def compile_with(*values: Json) -> Edit:
            found = dict(zip(sources, values, strict=True))
            try:
                filled = fill(template, lambda source: self._as_data(found[source]))
            except Unfilled:
                return NO_EDIT
            plain, mismatches = self._typecheck(filled, slot)
            return _checked(mismatches, NO_EDIT if plain is INVALID else self._compile_plain(plain, slot))

        # Most copied values, such as a namespace's label, come again and again.
        compile_with_short = functools.lru_cache(maxsize=128)(compile_with)

        def edit(value: Json, at: str, draft: Draft) -> Json:
            found: dict[Computed, Json] = dict.fromkeys(sources)
            needed = list(outermost)
            for source in needed:  # an `$else` that is not needed must not fail the step
                found[source] = draft.copied(source.read(draft))
                if found[source] is None:
                    needed += computed_in(source.otherwise, with_else=False)
            values = found.values()
            are_short = all(it is None or (type(it) is str and len(it) < _SHORT_TEXT) for it in values)
            return (compile_with_short if are_short else compile_with)(*values).apply(value, at, draft)

        return Calling(edit)

    def _typecheck(self, template: Json, slot: Slot) -> tuple[Json, list[TypeMismatch]]:
        checker = TypeChecker(self.name)
        return checker.check(template, slot), checker.mismatches

    def _as_data(self, copied: Json) -> Json:
        return copied

    @abstractmethod
    def _compile_plain(self, argument: Json, slot: Slot) -> Edit: ...


class Fragment(Templated):
    def _compile_plain(self, argument: Json, slot: Slot) -> Edit:
        return compile_fragment(argument, slot, overwrite=self.name == "ensure")


class Merge(Templated):
    def _compile_plain(self, argument: Json, slot: Slot) -> Edit:
        return _as_edit(lambda value, at, draft: merge_patch(value, argument))


class Strategic(Templated):
    def _as_data(self, copied: Json) -> Json:
        return _rename_keys(copied, lambda key: _ESCAPE + key if key.startswith("$") else key)

    def _compile_plain(self, argument: Json, slot: Slot) -> Edit:
        def unescaped(value: Json) -> Json:
            return _rename_keys(value, lambda key: key.removeprefix(_ESCAPE))

        def patch(value: Json, at: str, draft: Draft) -> Json:
            if lacks_schema:
                raise StepFailed(
                    "the kind's CRD is unknown, and so are the keys of its lists; pass --crd, or use `ensure`"
                )
            merged = strategic_merge(value, argument, slot.schema)
            return unescaped(merged) if has_escapes else merged

        lacks_schema = slot.schema in (ANY_SCHEMA, ANYTHING) and _has_list(argument | {"metadata": None})
        has_escapes = unescaped(argument) != argument
        return _as_edit(patch)


class JsonPatch(Templated):
    def template_for(self, slot: Slot) -> Json:
        return [
            each | {"value": for_slot(each["value"], operations.slot_of(each["path"], slot))}
            for each in self.template
        ]

    def mismatches(self, slot: Slot) -> list[TypeMismatch]:
        fault = "removes by index, so each time it runs it would take another item"
        remedy = "put a `test` of that item first, or use `each`, `where` and `remove: true`"
        untested = operations.untested_removals(self.template, slot)
        return [
            *super().mismatches(slot),
            *(TypeMismatch((number,), "", fault, remedy) for number in untested),
        ]

    def _typecheck(self, template: Json, slot: Slot) -> tuple[Json, list[TypeMismatch]]:
        """One mismatch makes the whole patch invalid, since its operations depend on each other."""
        mismatches = [
            each
            for number, operation in enumerate(template)
            for each in operations.mismatches_of(operation, number, slot)
        ]
        return INVALID if mismatches else template, mismatches

    def _compile_plain(self, argument: Json, slot: Slot) -> Edit:
        return _as_edit(functools.partial(operations.apply_operations, argument, slot))


def parse_verb(name: str, model: StepModel, diagnostics: Diagnostics) -> Verb:
    if name == "remove":
        return Remove(name)
    if name == "images":
        return Images(ImageRules(model.images or [], diagnostics))
    parser = Parser(name, has_item=model.each is not None)
    if name == "json":
        steps = model.json_ or []
        for number, operation in enumerate(steps):
            operations.check_operation(operation, diagnostics.at(number))
        values = [
            parser.parse(each.get("value"), diagnostics.at(number, "value"))
            for number, each in enumerate(steps)
        ]
        return JsonPatch(name, [each | {"value": value} for each, value in zip(steps, values, strict=True)])
    template = parser.parse(getattr(model, name), diagnostics)
    return {"merge": Merge, "strategic": Strategic}.get(name, Fragment)(name, template)


def _rename_keys(value: Json, rename: Callable[[str], str]) -> Json:
    if type(value) is dict:
        return {rename(key): _rename_keys(member, rename) for key, member in value.items()}
    return [_rename_keys(item, rename) for item in value] if type(value) is list else value


def _has_list(value: Json) -> bool:
    return type(value) is list or (type(value) is dict and any(map(_has_list, value.values())))


def _as_edit(patch: Callable[[Json, str, Draft], Json]) -> Edit:
    def edit(value: Json, at: str, draft: Draft) -> Json:
        if same(result := patch(value, at, draft), value):
            return value
        draft.is_reshaped = draft.may_conflict = True
        return result

    return Calling(edit)


def _checked(mismatches: list[TypeMismatch], edit: Edit) -> Edit:
    """A mismatch fails the step only where the step really applies."""

    def check_and_edit(value: Json, at: str, draft: Draft) -> Json:
        fail_on(mismatches, at)
        return edit.apply(value, at, draft)

    return Calling(check_and_edit) if mismatches else edit
