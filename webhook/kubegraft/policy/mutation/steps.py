"""A step: its verb, the lists that it applies to, and its conditions."""

import functools
from collections.abc import Callable, Iterable

from kubegraft.core.fieldpaths import EVERY, FieldPath, overlap
from kubegraft.core.jsonvalues import Json, dig
from kubegraft.kube.constraints import catalog
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.computed import Computed, computed_in
from kubegraft.policy.expressions.conditions import Condition, compile_conditions
from kubegraft.policy.expressions.paths import Path, parse_path
from kubegraft.policy.mutation import consequences, dependencies, list_items
from kubegraft.policy.mutation.conflicts import without_conflicts
from kubegraft.policy.mutation.dependencies import CONTAINERS, WHOLE_OBJECT
from kubegraft.policy.mutation.draft import Draft, Layout
from kubegraft.policy.mutation.earlier_defaults import yielding_to_owner
from kubegraft.policy.mutation.edits import NO_EDIT, Calling, Edit
from kubegraft.policy.mutation.models import VERBS, StepModel
from kubegraft.policy.mutation.readmission import readmitting, reads_field_managers
from kubegraft.policy.mutation.traversal import in_containers, in_every, slot_at, under
from kubegraft.policy.mutation.verbs import Fragment, Images, Remove, Verb, parse_verb
from kubegraft.policy.slots import Slot


class Step:
    """As it was written. Raises InvalidValue if it has no single verb."""

    def __init__(self, number: int, model: StepModel, diagnostics: Diagnostics) -> None:
        self.number = number
        self.diagnostics = diagnostics
        self.each: Path | None = None
        #: From the root of `each` to its list.
        self.to_list: FieldPath = ()
        if model.each is not None:
            with diagnostics.at("each").catching():
                self.each = _parse_each(model.each)
                segments = self.each.segments
                self.to_list = segments[:-1] if model.each.endswith("[*]") else segments
        self.where = compile_conditions(model.where, diagnostics.at("where"), has_item=model.each is not None)
        name = _verb_name(model)
        self.verb: Verb = parse_verb(name, model, diagnostics.at(name))
        argument = getattr(model, name) if name in ("ensure", "default", "merge") else {}
        if model.each is None and name == "remove":
            diagnostics.at(name).add(
                "needs `each`, to name the list; to delete a field, ensure `{$delete: true}`"
            )
        elif model.each is None and type(argument) is not dict:
            diagnostics.at(name).add("must be a map of fields, starting at the top of the object")
        elif type(argument) is dict and "$delete" in argument:
            diagnostics.at(name).add("only a field can be deleted; to drop an item, use `remove: true`")

    @property
    def sources(self) -> list[Path]:
        """What its computed values read."""
        return [path for each in computed_in(self.verb.template) for path in each.paths]

    @property
    def is_about_metadata(self) -> bool:
        """Such a step needs no schema: all kinds have the same metadata, but for a few annotations."""
        template = self.verb.template
        if self.each or type(template) is not dict or not template.keys() <= {"metadata"}:
            return False
        annotations = dig(template, "metadata", "annotations")
        if type(annotations) is dict:
            return not any(key.startswith(catalog.ANNOTATIONS) for key in annotations)
        return not isinstance(annotations, Computed)

    def lists(self, layout: Layout) -> dict[str, Slot]:
        """The lists that `each` names, by the list of containers that leads to them, if one does."""
        root = Slot(layout.schema)
        if self.each is None or self.each.root == "object":
            return {"": slot_at(root, self.to_list)}
        if layout.pod_spec is None:
            return {}
        return {name: slot_at(root, [*layout.pod_spec, name, *self.to_list]) for name in CONTAINER_LISTS}

    def compile(self, layout: Layout, *, strict: bool) -> "Action":
        if self.each is None:
            edit = self._edit_for_object(layout, strict)
        elif self.each.keys:
            edit = self._edit_by_keys(self.each, layout, strict)
        else:
            edit = self._edit_for_items(self.to_list, layout, strict)
        if isinstance(self.verb, Fragment):
            edit = without_conflicts(
                edit, layout, self._changes(layout), overwrite=self.verb.name == "ensure"
            )
        elif isinstance(self.verb, Remove):
            lists = [(path[:-1], None) for path, _ in self._changes(layout)]
            edit = without_conflicts(edit, layout, lists, overwrite=True)
        if self.verb.name == "default":
            edit = yielding_to_owner(edit, layout, list(self._changes(layout)))
        areas = list(self._areas(layout))
        inputs = [area for path in self._inputs() for area in dependencies.areas_of_path(path, self.each)]
        conditions = [each for each in self.where if not _reads_item(each.paths)]
        return Action(self.number, _only_if(conditions, edit), areas, inputs)

    def may_touch(self, field: FieldPath) -> bool:
        """Whether it may read or write this field, which lies outside any Pod's spec."""
        if any(path.may_read(field) for path in self._inputs()):
            return True
        if self.each:
            return self.each.may_read(field)
        if field == ("metadata", "managedFields") and reads_field_managers(self.verb.template):
            return True
        return any(overlap(area, field) for area in self._areas(Layout()))

    def _inputs(self) -> list[Path]:
        keys = self.each.reads[1:] if self.each else []
        return [*(path for each in self.where for path in each.paths), *self.sources, *keys]

    def _changes(self, layout: Layout) -> Iterable[tuple[FieldPath, Json]]:
        """Each place that the verb is applied at, with its argument."""
        places: list[FieldPath] = [()]
        if self.each and self.each.root == "object":
            places = [(*self.to_list, EVERY)]
        elif self.each:
            places = [(*(layout.pod_spec or ()), name, *self.to_list, EVERY) for name in self.lists(layout)]
        return [(path, self.verb.template_for(slot_at(Slot(layout.schema), path))) for path in places]

    def _edit_for_object(self, layout: Layout, strict: bool) -> Edit:
        if isinstance(self.verb, Images):
            return under(layout.pod_spec, self.verb.compile_for_pod_spec()) if layout.pod_spec else NO_EDIT
        edit = self.verb.compile(Slot(layout.schema), strict=strict)
        if isinstance(self.verb, Fragment):
            return readmitting(edit, self.verb.template, layout, overwrite=self.verb.name == "ensure")
        return edit

    def _edit_by_keys(self, each: Path, layout: Layout, strict: bool) -> Edit:
        """Which list is meant depends on what the `[PATH]` keys in `each` find."""
        compiled = functools.lru_cache(maxsize=16)(lambda path: self._edit_for_items(path, layout, strict))

        def edit(value: Json, at: str, draft: Draft) -> Json:
            return compiled(each.bound(draft).segments[: len(self.to_list)]).apply(value, at, draft)

        return Calling(edit)

    def _edit_for_items(self, to_list: FieldPath, layout: Layout, strict: bool) -> Edit:
        conditions = [each for each in self.where if _reads_item(each.paths)]
        reads_item = bool(conditions) or _reads_item(self.sources)

        def for_item(slot: Slot) -> Edit:
            edit = self.verb.compile(slot.item, strict=strict)
            return _WithItem(_only_if(conditions, edit)) if reads_item else edit

        def for_list(slot: Slot) -> Edit:
            edit = _if_list(in_every(for_item(slot), growth))
            is_env = slot.field == "env" and isinstance(self.verb, Fragment)
            return list_items.OrderingVariables(edit) if is_env else edit

        lists, growth = self.lists(layout), len(str(self.verb.template))
        if "" in lists:
            *to_owner, field = to_list
            edit = under([field], for_list(lists[""]))
            if isinstance(self.verb, Remove) and field == "volumes":
                edit = _followed_by(consequences.without_orphaned_mounts, edit)
            return under(to_owner, edit)
        if layout.pod_spec is None:
            return NO_EDIT
        if not to_list:
            return under(layout.pod_spec, in_containers([EVERY], lambda name: for_item(lists[name]), growth))
        inner = in_containers(to_list, lambda name: for_list(lists[name]))
        return under(layout.pod_spec, inner)

    def _areas(self, layout: Layout) -> Iterable[FieldPath]:
        verb, each = self.verb, self.each
        if isinstance(verb, Images) and each is None:
            return [(*CONTAINERS, "image"), (*(layout.pod_spec or ()), "volumes")]
        if not isinstance(verb, Fragment):
            return [WHOLE_OBJECT]
        if each is None:
            return dependencies.areas_of_fragment(verb.template, Slot(layout.schema), WHOLE_OBJECT)
        if not dependencies.is_all_containers(each):
            return dependencies.areas_of_path(each, None)
        slots = [slot.item for slot in self.lists(layout).values()]
        return [
            area for slot in slots for area in dependencies.areas_of_fragment(verb.template, slot, CONTAINERS)
        ]


class Action:
    """A step, compiled for one layout."""

    def __init__(self, number: int, edit: Edit, areas: list[FieldPath], inputs: list[FieldPath]) -> None:
        self.number = number
        self.edit = edit
        self.writes = dependencies.writing(areas)
        # Whether an init container is a sidecar decides which fields it may have.
        sidecar = [(*CONTAINERS, "restartPolicy")] if any(area[:1] == CONTAINERS for area in areas) else []
        self.reads = dependencies.reading([*areas, *inputs, *sidecar])
        #: Whether running it twice in a row may do more than running it once.
        self.feeds_itself = bool(self.writes & dependencies.reading(inputs))


def _verb_name(model: StepModel) -> str:
    given = [name for name in VERBS if getattr(model, "json_" if name == "json" else name) is not None]
    if not given:
        raise InvalidValue(f"has no verb; give it one of {', '.join(VERBS)}")
    if len(given) > 1:
        raise InvalidValue(
            f"has both `{given[0]}` and `{given[1]}`; start a new step, with `- `, for each verb"
        )
    return given[0]


def _parse_each(text: str) -> Path:
    path = parse_path(text, has_item=False)
    if path.root not in ("object", "containers"):
        raise InvalidValue("only the object can be changed, so start at `object` or `containers`")
    if path.root == "containers" and 0 in path.keys:
        raise InvalidValue("`containers` has no keys; write `containers[*]`, and pick one with `where`")
    if path.root == "object" and not isinstance(next(iter(path.segments), None), str):
        raise InvalidValue("must lead to a list, such as `object.spec.volumes`")
    if path.root == "containers" and isinstance(next(iter(path.segments), None), str):
        raise InvalidValue(
            f"`containers` is a list; did you mean `containers[*]{text.removeprefix('containers')}`?"
        )
    return path


def _reads_item(paths: list[Path]) -> bool:
    return any(path.root == "item" for path in paths)


def _only_if(where: list[Condition], edit: Edit) -> Edit:
    return _OnlyIf(where, edit) if where else edit


class _OnlyIf(Edit):
    def __init__(self, where: list[Condition], edit: Edit) -> None:
        self._where = where
        self._edit = edit

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        return self._edit.apply(value, at, draft) if all(it.holds(draft) for it in self._where) else value


def _if_list(edit: Edit) -> Edit:
    return Calling(lambda value, at, draft: edit.apply(value, at, draft) if type(value) is list else value)


class _WithItem(Edit):
    def __init__(self, edit: Edit) -> None:
        self._edit = edit

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        draft.item = value
        return self._edit.apply(value, at, draft)


def _followed_by(tidy: Callable[[Json, Json], Json], edit: Edit) -> Edit:
    """`tidy` is given the value before and after a change."""

    def edit_and_tidy(value: Json, at: str, draft: Draft) -> Json:
        if (result := edit.apply(value, at, draft)) is value:
            return value
        if (tidied := tidy(value, result)) is not result:
            draft.is_reshaped = True
        return tidied

    return Calling(edit_and_tidy)
