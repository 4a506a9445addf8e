"""Keeps an object valid after `ensure` or `default`, by `kube.constraints`.

The fragment is merged first, with no thought for Kubernetes. Then each conflict that the step has a part in
is ended. Under `default` the step's own sides are taken back. Under `ensure` a side that the fragment does
not name gives way. Either can make another conflict, so this repeats. A conflict with no side to give way is
left to later steps, and fails the policy only if it is still there at the fixpoint.
"""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import EVERY, FieldPath, Segment, follow, spell_field
from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.kube.constraints.terms import FIXED, Conflict, Side, Unresolved
from kubegraft.patch import pointer
from kubegraft.policy.mutation.draft import Draft, Layout
from kubegraft.policy.mutation.edits import Edit
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.mutation.watchlist import UNKNOWN, Found, Watchlist, watchlist_for
from kubegraft.policy.slots import Slot

_MAX_PASSES = 32
_MOST_NAMED = 2


def without_conflicts(
    edit: Edit, layout: Layout, changes: Iterable[tuple[FieldPath, Json]], *, overwrite: bool
) -> Edit:
    """`edit` makes the changes to a whole object. If they can break nothing, it is returned as it is."""
    watchlist = watchlist_for(layout, changes)
    return edit if watchlist is None else _WithoutConflicts(edit, layout, watchlist, overwrite)


class _WithoutConflicts(Edit):
    def __init__(self, edit: Edit, layout: Layout, watchlist: Watchlist, overwrite: bool) -> None:
        self._edit = edit
        self._layout = layout
        self._watchlist = watchlist
        self._overwrite = overwrite

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        draft.fragments.clear()
        draft.fragments_at.clear()
        merged = self._edit.apply(value, at, draft)
        known_good = None if self._overwrite and draft.may_conflict else value
        if merged is known_good:
            return merged
        # Nothing must give way to a change that is not going to be made, and half a change can conflict too.
        after = merged if draft.allowed is None else draft.allowed(value, merged)
        watchlist, is_additive = self._watchlist, known_good is value and not draft.is_reshaped
        search = watchlist.down_to(draft.written_depth) if is_additive else watchlist.whole
        if not (found := search.conflicts(after, known_good)):
            return after
        # What cannot stand without a change that was held back is left out as well, as under `default`.
        resolution = _Resolution(draft, self._layout, value, after, self._overwrite, after is not merged)
        return resolution.run(watchlist, found, known_good)


class _Resolution:
    def __init__(
        self, draft: Draft, layout: Layout, before: Json, after: Json, overwrite: bool, is_partial: bool
    ) -> None:
        self._is_partial = is_partial
        self._fragments = dict(zip(draft.fragments_at, draft.fragments, strict=True))
        self._draft, self._layout, self._overwrite = draft, layout, overwrite
        self._root, self._before, self._object = Slot(layout.schema), before, after
        # The conflicts that the object came with. They are its owner's to mend.
        self._inherited: set[Hashable] = set()

    def run(self, watchlist: Watchlist, found: Sequence[Found], known_good: Json) -> Json:
        searches = [(watchlist, found)]
        adjusted: dict[FieldPath, None] = {}
        for _ in range(_MAX_PASSES):
            edits: dict[FieldPath, Json] = {}
            self._inherited |= {
                _identity(each, self._before)
                for where, found in searches
                for each in (where.conflicts(self._before, None) if found else ())
            }
            stuck = [
                (where, each) for where, found in searches for each in found if not self._end(each, edits)
            ]
            if not edits:
                break
            self._object, self._draft.is_reshaped = _edited(self._object, (), edits, self._when_emptied), True
            adjusted |= {tuple(EVERY if type(it) is int else it for it in path): None for path in edits}
            watchlists = filter(None, [watchlist, _for_adjusted(self._layout, tuple(adjusted))])
            searches = [(each, each.conflicts(self._object, known_good)) for each in watchlists]
        else:
            stuck = [(where, each) for where, found in searches for each in found]
        for where, each in {each.constraint.name: (where, each) for where, each in reversed(stuck)}.values():
            self._draft.unresolved.append(functools.partial(_failure, where, each))
        return self._before if self._draft.is_reshaped and same(self._object, self._before) else self._object

    def _end(self, found: Found, edits: dict[FieldPath, Json]) -> bool:
        """Adds the edits that end the conflict. False if the step has made it, and nothing can."""
        deadline.check()
        constraint, sides = found
        if any(side.path in edits for side in sides):
            return True
        is_inherited = _identity(found, self._object) in self._inherited
        if is_inherited and not (self._overwrite and self._draft.may_conflict):
            return True
        states = [(side, self._earlier(side.path), _read(self._object, side.path)) for side in sides]
        changed = [side for side, was, now in states if not same(was, now)]
        can_wait = is_inherited or constraint.unresolved is Unresolved.ALLOW
        is_incomplete = any(was is None and now is None for _, was, now in states)
        if is_incomplete and self._root.schema.custom and constraint.unresolved is not Unresolved.LEAVE_OUT:
            return True  # a controller may fill in what a custom resource leaves out
        if self._overwrite:
            # A remedy that is a list only reorders it, which takes nothing from the fragment.
            others = [side for side in sides if type(side.instead) is list or not self._is_named(side.path)]
            if not changed and len(others) == len(sides):
                return True
            # What the step has not touched goes first, so that an adjustment is not undone by the next.
            movable = sorted((side for side in others if side.instead is not FIXED), key=changed.__contains__)
            movable = [side for side in movable if not any(map(self._overrules_fragment, side.along))]
            for side in movable:
                if self._is_allowed(remedy := {each.path: each.instead for each in (side, *side.along)}):
                    edits |= remedy
                    return True
            if not (movable or self._is_partial) and constraint.unresolved is not Unresolved.LEAVE_OUT:
                return can_wait
        self._leave_out([side for side in changed if side.instead is not FIXED] or changed[:1], sides, edits)
        return True

    def _leave_out(self, own: list[Side], sides: Conflict, edits: dict[FieldPath, Json]) -> None:
        left_out = {side.path for side in own}
        reason = _obstacle(self._object, [side for side in sides if side.path not in left_out] or sides[1:])
        for side in own:
            path = self._with_what_needs_it(side.path)
            edits[path] = self._earlier(path)
            self._draft.hold_back(pointer.join(map(str, path)), f"it {reason}")

    def _overrules_fragment(self, side: Side) -> bool:
        """A map that replaces one of the fragment's only adds to it."""
        return type(side.instead) is not dict and self._is_named(side.path)

    def _is_allowed(self, edits: dict[FieldPath, Json]) -> bool:
        if (allowed := self._draft.allowed) is None:
            return True
        edited = _edited(self._object, (), edits, self._when_emptied)
        return not same(allowed(self._object, edited), self._object)

    def _with_what_needs_it(self, path: FieldPath) -> FieldPath:
        """A new map or item is left out whole, if it cannot do without this field."""
        while path[:-1] and self._earlier(path[:-1]) is None:
            is_item = type(path[-2]) is int
            keys = slot_at(self._root, path[:-2]).declared_keys if is_item else ()
            if path[-1] not in slot_at(self._root, path[:-1]).schema.required and path[-1] not in keys:
                break
            path = path[:-1]
        return path

    def _when_emptied(self, path: FieldPath, empty: Json) -> Json:
        """A map that the object had stays, since an empty one can have a meaning."""
        was = self._earlier(path)
        return empty if was == empty or type(was) is dict else None

    def _earlier(self, path: FieldPath) -> Json:
        """What was there before the step. An item may have had another index."""
        was, now, slot = self._before, self._object, self._root
        for step in path:
            if was is now or was is None:
                was = now = _member(was, step)
                continue
            if type(step) is int and type(now) is list and type(was) is list:
                was = _counterpart(now, step, was, slot)
            else:
                was = _member(was, step)
            now, slot = _member(now, step), slot_at(slot, [step])
        return was

    def _is_named(self, path: FieldPath) -> bool:
        """Whether the fragment says anything of that field, or of what lies in it."""
        fragments = self._fragments
        starts = [
            depth for depth in range(len(path) + 1) if pointer.join(map(str, path[:depth])) in fragments
        ]
        if not starts:
            return False
        at = path[: starts[0]]
        fragment, live = fragments[pointer.join(map(str, at))], _read(self._object, at)
        slot = slot_at(self._root, at)
        for step in path[len(at) :]:
            if type(fragment) is dict:
                if step not in fragment:
                    return False
                fragment = fragment[step]
            elif type(fragment) is list:
                fragment = _source_of(_member(live, step), fragment, slot)
                if fragment is None:
                    return False
            live, slot = _member(live, step), slot_at(slot, [step])
        return fragment is None or not _only_deletes(fragment)


def _only_deletes(fragment: Json) -> bool:
    """Such a fragment holds all the more if its whole map goes."""
    return fragment is None or (
        type(fragment) is dict and bool(fragment) and all(map(_only_deletes, fragment.values()))
    )


@functools.lru_cache(maxsize=256)
def _for_adjusted(layout: Layout, paths: tuple[FieldPath, ...]) -> Watchlist | None:
    return watchlist_for(layout, [(path, UNKNOWN) for path in paths])


def _identity(found: Found, obj: Json) -> Hashable:
    return found.constraint.name, *(path for path, _, _ in found.sides if _read(obj, path) is not None)


def _failure(watchlist: Watchlist, made: Found, final: JsonObject) -> str:
    """Empty if a later step has ended the conflict."""
    for constraint, (first, *others) in watchlist.conflicts(final, None):
        if constraint is made.constraint:
            if _read(final, first.path) is None and others:
                first, others = next((it for it in others if _read(final, it.path)), others[0]), [first]
            return f"{spell_field(first.path)} {_obstacle(final, others)}, and neither can give way"
    return ""


def _obstacle(obj: Json, sides: Iterable[Side]) -> str:
    there: dict[str, None] = {}
    missing: dict[str, None] = {}
    for path, _, _ in sides:
        if _read(obj, path) is not None:
            there[spell_field(path)] = None
        else:
            missing[
                f"an item of {spell_field(path[:-1])}" if type(path[-1]) is int else spell_field(path)
            ] = None
    if there:
        return f"cannot stand together with {' and '.join([*there][:_MOST_NAMED])}"
    return f"needs {next(iter(missing))}" if missing else "is not allowed there"


def _read(value: Json, path: FieldPath) -> Json:
    return follow(value, path)[0]


def _member(value: Json, step: Segment) -> Json:
    return follow(value, [step])[0]


def _counterpart(items: list[Json], index: int, earlier: list[Json], slot: Slot) -> Json:
    item, same_place = _member(items, index), _member(earlier, index)
    if item is None or item is same_place:
        return same_place if len(earlier) > len(items) or item is not None else None
    if keys_of := slot.keys_function(earlier, items):
        [key] = keys_of([item])
        if same_place is not None and keys_of([same_place]) == [key]:
            return same_place
        if key in (keys := keys_of(earlier)):
            return earlier[keys.index(key)]
    elif item in earlier:
        return item
    return same_place if len(earlier) == len(items) and same_place not in items else None


def _source_of(item: Json, fragment: list[Json], slot: Slot) -> Json:
    """The fragment's item that this one was made from, or merged with."""
    if item is None:
        return None
    if keys_of := slot.keys_function(fragment, [item]):
        keys, [key] = keys_of(fragment), keys_of([item])
        return fragment[keys.index(key)] if key in keys else None
    return next((each for each in fragment if slot.item.any_contains([item], each)), None)


def _edited(
    value: Json, at: FieldPath, edits: dict[FieldPath, Json], when_emptied: Callable[[FieldPath, Json], Json]
) -> Json:
    """Makes all the edits at once, so that each index still means the item that it meant."""
    if at in edits:
        return edits[at]
    groups: dict[Segment, dict[FieldPath, Json]] = {}
    for path, new in edits.items():
        groups.setdefault(path[len(at)], {})[path] = new
    members = dict(enumerate(value)) if type(value) is list else dict(value) if type(value) is dict else {}
    for step, group in groups.items():
        members[step] = _edited(members.get(step), (*at, step), group, when_emptied)
        if members[step] is None:
            del members[step]
    result = list(members.values()) if type(value) is list else members
    return result or when_emptied(at, result)
