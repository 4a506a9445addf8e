"""`patchStrategicMerge`. Anchors become conditions and steps, and what is left of the patch a fragment."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from kubegraft.convert.declining import Declined
from kubegraft.convert.feedback import guarded
from kubegraft.convert.kyverno import anchors
from kubegraft.convert.kyverno.anchors import CONDITIONAL, GLOBAL, IF_ABSENT, anchors_in, split_anchor
from kubegraft.convert.kyverno.terms import Field
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.locations import ITEM, OBJECT, Copy, Location, spelt
from kubegraft.convert.logic import ALWAYS, Check, Formula, all_of, any_of, for_some_item, matching
from kubegraft.convert.shapes import Shapes, absolute
from kubegraft.convert.steps import Choice, Step, combined, nested
from kubegraft.core.fieldpaths import EVERY
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.constraints import REPLACED_WHOLE
from kubegraft.kube.workloads import CONTAINER_LISTS

_NOTHING = object()  # what is left of a map or a list that held only anchors
_NAME_KEYS = ("name", "(name)")


@dataclass(frozen=True)
class Loop:
    """The `foreach` that a patch stands in."""

    lists: tuple[Location, ...]
    condition: Formula
    variables: Variables


def strategic_steps(patch: JsonObject, variables: Variables) -> tuple[Formula, list[Step]]:
    """The condition that anchors put on the whole patch, and the steps."""
    level = _Level((), variables, None)
    steps = level.steps(patch)
    return all_of(*level.conditions, *level.global_conditions), steps


def strategic_steps_in_loop(patch: JsonObject, loop: Loop) -> list[Step]:
    level = _Level((), loop.variables.outside_loop(), loop)
    others = level.steps(patch)
    if others:  # the rest of the patch applies if the loop runs at all, so before an element is changed
        runs = any_of(*(for_some_item(path, loop.condition) for path in loop.lists))
        others = guarded(others, runs, ())
    return guarded([*others, *level.element_steps], all_of(*level.conditions, *level.global_conditions), ())


@dataclass
class _Level:
    """The part of a patch that is for the object, or for the items of one list."""

    each: Location
    variables: Variables
    loop: Loop | None
    conditions: list[Formula] = field(default_factory=list)
    global_conditions: list[Formula] = field(default_factory=list)
    #: The steps that change the loop's element.
    element_steps: list[Step] = field(default_factory=list)
    _defaults: JsonObject = field(default_factory=dict)
    _guarded: list[Step] = field(default_factory=list)
    _inner: list[Step] = field(default_factory=list)

    def steps(self, patch: JsonObject) -> list[Step]:
        root = ITEM if self.each else OBJECT
        fragment = self._map(patch, root)
        steps = [Step("default", self._defaults, self.each)] if self._defaults else []
        steps += [*self._guarded, *self._inner]  # these look at the object as it was before the patch
        if self.each and fragment == {"$patch": "delete"}:
            steps.append(Step("remove", True, self.each))
        elif fragment is not _NOTHING and fragment:
            steps.append(Step(verb := _verb(fragment, root, self.variables.shapes), fragment, self.each))
            if verb == "strategic" and "$(" in (env := str(fragment.get("env"))) and "$patch" not in env:
                steps.append(Step("ensure", {"env": fragment["env"]}, self.each))  # it orders the variables
        return steps

    def _plain(self, value: Json, path: Location) -> Json:
        if isinstance(value, dict):
            return self._map(value, path)
        return self._list(value, path) if isinstance(value, list) else self.variables.value(value)

    def _map(self, patch: JsonObject, path: Location) -> Json:
        fragment = {}
        for key, value in patch.items():
            sign, name = split_anchor(key)
            if sign in (CONDITIONAL, GLOBAL):
                conditions = self.conditions if sign == CONDITIONAL else self.global_conditions
                conditions.append(anchors.fits(path, name, value, self.variables))
            elif sign == IF_ABSENT:
                self._add_if_absent((*path, self.variables.key(name)), value)
            elif sign is not None:
                raise Declined(f"the anchor `{key}` is one for validation")
            elif (member := self._plain(value, (*path, self.variables.key(key)))) is not _NOTHING:
                fragment[self.variables.key(key)] = member
        return fragment if fragment or not patch else _NOTHING

    def _add_if_absent(self, path: Location, value: Json) -> None:
        if anchors_in(value) - {IF_ABSENT} or value is None:
            raise Declined(f"`+({path[-1]})` holds a condition or a null")
        value, shapes = self.variables.value(_without_anchors(value)), self.variables.shapes
        is_scalar = not isinstance(value, dict | list) and (
            not isinstance(value, Copy | Choice) or shapes.type_at(path) not in ("array", "object", None)
        )
        if is_scalar and shapes.can_default(path) and path[1:] != ("value",):
            self._defaults = combined(self._defaults, nested(path[1:], value))
        else:  # `default` would also fill in a map that is there
            is_absent = Check(path, "DoesNotExist")
            self._guarded.append(Step("ensure", nested(path[1:], value), self.each, is_absent))

    def _list(self, items: list[Json], path: Location) -> Json:
        plain = []
        for item in items:
            if self.loop and (key := self._naming_element(item, self.loop)):
                self._element(item, key, path, self.loop)
            elif isinstance(item, dict) and anchors_in(item):
                self._selected(item, path)
            else:
                plain.append(self.variables.value(item))
        return plain if plain or not items else _NOTHING

    def _naming_element(self, item: Json, loop: Loop) -> str | None:
        keys = [key for key in _NAME_KEYS if isinstance(item, dict) and isinstance(item.get(key), str)]
        return next((key for key in keys if loop.variables.term(item[key]) == Field((*ITEM, "name"))), None)

    def _element(self, item: JsonObject, key: str, path: Location, loop: Loop) -> None:
        lists = loop.lists
        # Without an anchor, the name of an element from another list would make a new item in this one.
        if lists != (path,) and (key == "name" or any(each[-1] not in CONTAINER_LISTS for each in lists)):
            raise Declined(f"it loops over one list, and patches `{spelt(path)}` by the names in it")
        if key == "name" and anchors_in(item) and loop.condition != ALWAYS:
            raise Declined("Kyverno applies an item that has anchors to every name; write `(name)`")
        if path in lists:
            level = _Level(path, loop.variables, None)
            steps = self._item_steps(level, {k: member for k, member in item.items() if k != key}, path)
            self.element_steps += guarded(steps, all_of(loop.condition, *level.conditions), path)

    def _selected(self, item: JsonObject, path: Location) -> None:
        if "name" in item:
            raise Declined("Kyverno applies an item that has anchors to every name; write `(name)`")
        each = absolute(path, self.each)
        level = _Level(each, self.variables.outside_loop(each), None)
        steps = self._item_steps(level, item, path)
        if not steps and not level.global_conditions:
            raise Declined(f"an item of `{spelt(each)}` has only a condition; for a global one, write `<( )`")
        if item.get("(name)") == "?*":  # every valid item has a name, so nested steps skip the test
            has_name = matching((*ITEM, "name"), ".+")
            steps = [step.only_if(has_name) if step.each == each else step for step in steps]
        self._inner += guarded(steps, all_of(*level.conditions), each)

    def _item_steps(self, level: "_Level", item: JsonObject, path: Location) -> list[Step]:
        steps = level.steps(item)
        if level.global_conditions:
            if steps or all_of(*level.conditions) != ALWAYS:
                raise Declined("a global anchor shares its item with a change or with another condition")
            self.global_conditions.append(for_some_item(path, all_of(*level.global_conditions)))
        elif _merge_keys(path, self.variables.shapes) != ("name",):
            raise Declined(f"Kyverno patches items by name, but does not merge `{spelt(level.each)}` by name")
        return steps


def _without_anchors(value: Json) -> Json:
    if isinstance(value, dict):
        return {split_anchor(key)[1]: _without_anchors(member) for key, member in value.items()}
    return [_without_anchors(item) for item in value] if isinstance(value, list) else value


def _merge_keys(path: Location, shapes: Shapes) -> tuple[str, ...] | None:
    """None for a list that a patch replaces, as it does all those of a custom resource."""
    schema = shapes.at(path).schema
    return schema.merge_keys if shapes.is_builtin and "merge" in schema.patch_strategy else None


def _verb(fragment: Json, root: Location, shapes: Shapes) -> str:
    """`ensure` reads best, but it adds to a list that a strategic patch would replace."""
    needs = set(_needs(fragment, root, shapes))
    return "strategic" if "strategic" in needs or len(needs) > 1 else needs.pop() if needs else "ensure"


def _needs(value: Json, path: Location, shapes: Shapes) -> Iterator[str]:
    """For each list and directive, the simplest verb that treats it as Kyverno does."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from ["strategic"] if key == "$patch" else _needs(member, (*path, key), shapes)
    elif isinstance(value, list) or (isinstance(value, Copy) and shapes.type_at(path) in ("array", None)):
        if _merge_keys(path, shapes) is not None:
            # A new container goes first, and for init containers that matters. Only `ensure` orders `env`.
            items = value if isinstance(value, list) else []
            uses_variables = any("$(" in str(dig(item, "env")) for item in items)
            only_orders = uses_variables and not any(dig(item, "image") for item in items)
            yield "strategic" if path[-1] in CONTAINER_LISTS and not only_orders else "ensure"
            for item in items:
                yield from _needs(item, (*path, EVERY), shapes)
        elif path[-1] not in REPLACED_WHOLE:
            yield "merge"
