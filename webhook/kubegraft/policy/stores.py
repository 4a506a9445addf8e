"""The objects behind a look-up: cut down to the fields that policies read, and indexed by value."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import msgspec

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import EVERY, FieldPath, Segment, follow
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.patch.last_applied import LAST_APPLIED
from kubegraft.patch.resources import ApiResource
from kubegraft.policy.values import texts_in

#: A namespace, which is empty for a cluster-scoped object, and a name.
Key: TypeAlias = tuple[str, str]
#: Only the objects that have, in one of these fields, one of its texts.
Having: TypeAlias = tuple[tuple[FieldPath, tuple[str, ...]], ...]
#: Which members of a value to keep. None keeps all of it.
_Mask: TypeAlias = "dict[Segment, _Mask] | None"

_IDENTITY: tuple[FieldPath, ...] = (("metadata", "name"), ("metadata", "namespace"))


class Scope(NamedTuple):
    """The objects that one watch would list. An empty version, namespace, name or selector stands for any."""

    group: str
    version: str
    kind: str
    namespace: str = ""
    name: str = ""
    label_selector: str = ""

    def resource_among(self, resources: Iterable[ApiResource]) -> ApiResource | None:
        for each in resources:
            if each.kind == self.kind and (each.version == self.version if self.version else each.preferred):
                return each
        return None


class Query(NamedTuple):
    """What a look-up needs of the cluster. In the paths, `[*]` stands for every item or key."""

    scope: Scope
    fields: frozenset[FieldPath] = frozenset()
    indexes: frozenset[FieldPath] = frozenset()

    def covers(self, other: "Query") -> bool:
        return self.scope == other.scope and self.fields >= other.fields and self.indexes >= other.indexes

    def union(self, other: "Query") -> "Query":
        return Query(self.scope, self.fields | other.fields, self.indexes | other.indexes)


class Store:
    """One thread may write while others read. Objects are kept as JSON, which takes less memory than maps."""

    def __init__(self, query: Query, *, namespaced: bool) -> None:
        self.query = query
        self.namespaced = namespaced
        self._mask = _mask_of([*query.fields, *query.indexes, *_IDENTITY])
        self._objects: dict[str, dict[str, bytes]] = {}
        self._indexes: dict[FieldPath, dict[str, set[Key]]] = {field: {} for field in query.indexes}

    def add(self, obj: JsonObject) -> None:
        self._put(key_of(obj), self._encode(obj))

    def remove(self, obj: JsonObject) -> None:
        self._put(key_of(obj), None)

    def replace(self, objects: Iterable[JsonObject]) -> None:
        """In place, so that to list them again takes no second copy."""
        gone = set(self._keys(None))
        for obj in objects:
            gone.discard(key_of(obj))
            self.add(obj)
        for key in gone:
            self._put(key, None)

    def copy(self) -> "Store":
        store = Store(self.query, namespaced=self.namespaced)
        for key in self._keys(None):
            deadline.check()
            store._put(key, self._data(key))
        return store

    def get(self, key: Key) -> JsonObject | None:
        return None if (data := self._data(key)) is None else msgspec.json.decode(data, type=JsonObject)

    def has_any(self, namespace: str | None) -> bool:
        return bool(self._objects if namespace is None else self._objects.get(namespace))

    def items(self, namespace: str | None, having: Having | None = None) -> Iterator[tuple[Key, JsonObject]]:
        """In the order of their keys, so that all replicas agree. None is every namespace."""
        keys: Iterable[Key]
        if having and all(field in self._indexes for field, _ in having):
            found = (tuple(self._indexes[field].get(text, ())) for field, texts in having for text in texts)
            keys = {key for each in found for key in each if namespace in (None, key[0])}
        else:
            keys = self._keys(namespace)
        for key in sorted(keys):
            deadline.check()
            if (obj := self.get(key)) is not None:
                yield key, obj

    def _encode(self, obj: JsonObject) -> bytes:
        return msgspec.json.encode(_masked(obj | {"metadata": lean_metadata(obj["metadata"])}, self._mask))

    def _put(self, key: Key, data: bytes | None) -> None:
        """None removes the object. A reader finds it by a value that it has both before and after."""
        if data == self._data(key):
            return
        namespace, name = key
        objects = self._objects.setdefault(namespace, {})
        before, after = self._entries(objects.get(name)), self._entries(data)
        for field, text in after - before:
            self._indexes[field].setdefault(text, set()).add(key)
        if data is not None:
            objects[name] = data
        else:
            objects.pop(name, None)
        if not objects:
            del self._objects[namespace]
        for field, text in before - after:
            self._indexes[field][text].discard(key)
            if not self._indexes[field][text]:
                del self._indexes[field][text]

    def _data(self, key: Key) -> bytes | None:
        return self._objects.get(key[0], {}).get(key[1])

    def _keys(self, namespace: str | None) -> list[Key]:
        namespaces = list(self._objects) if namespace is None else [namespace]
        return [(each, name) for each in namespaces for name in list(self._objects.get(each, ()))]

    def _entries(self, data: bytes | None) -> set[tuple[FieldPath, str]]:
        if data is None or not self._indexes:
            return set()
        obj = msgspec.json.decode(data)
        return {(field, text) for field in self._indexes for text in texts_in(follow(obj, field))}


def key_of(obj: JsonObject) -> Key:
    return obj["metadata"].get("namespace") or "", obj["metadata"].get("name") or ""


def lean_metadata(metadata: JsonObject) -> JsonObject:
    """Without the two fields that only repeat the others, and make up most of the size."""
    lean = {key: value for key, value in metadata.items() if key != "managedFields"}
    if LAST_APPLIED in (annotations := lean.get("annotations") or {}):
        lean["annotations"] = {key: value for key, value in annotations.items() if key != LAST_APPLIED}
    return lean


def _mask_of(fields: Sequence[FieldPath]) -> _Mask:
    if () in fields:
        return None
    return {
        head: _mask_of([field[1:] for field in fields if field[0] in (head, EVERY)])
        for head in {field[0] for field in fields}
    }


def _masked(value: Json, mask: _Mask) -> Json:
    if mask is None:
        return value
    if type(value) is list:
        return [_masked(item, mask.get(EVERY, {})) for item in value]
    if type(value) is not dict:
        return value
    return {
        key: _masked(member, mask[key if key in mask else EVERY])
        for key, member in value.items()
        if key in mask or EVERY in mask
    }
