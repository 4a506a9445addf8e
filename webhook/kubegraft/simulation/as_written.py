"""Carries changes from the object that the webhook saw back to the one that the client wrote.

The webhook gets an object full of the API server's defaults, which a preview should not show. So the change
is replayed, field by field, on the client's own manifest. Five forms of a value take part: `written` by the
client, `sent` with a namespace filled in, `received` with defaults, `patched` by the policies from that, and
`asked_for`, which is what the policies make of `sent`.
"""

from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.manifests.list_items import origins

_ABSENT = object()


def as_written(written: Json, received: Json, patched: Json, sent: Json, asked_for: Json) -> Json:
    """`written`, changed as `received` was changed into `patched`.

    A default that a policy asks for too, such as `imagePullPolicy: Always`, is spelt out.
    """
    if same(received, patched) and (asked_for is _ABSENT or same(sent, asked_for)):
        return written
    if isinstance(received, dict) and isinstance(patched, dict):
        members = _members(_as(dict, written), received, patched, _as(dict, sent), _as(dict, asked_for))
        return written if same(members, _as(dict, written)) else members
    if isinstance(received, list) and isinstance(patched, list):
        items = _items(_as(list, written), received, patched, _as(list, sent), _as(list, asked_for))
        return written if same(items, _as(list, written)) else items
    return patched if not same(received, patched) or same(asked_for, patched) else written


def without_overruled_text(secret: JsonObject, received: JsonObject, patched: JsonObject) -> JsonObject:
    """A key left in `stringData` would win over what a policy made of it in `data`."""
    before, after = (side.get("data") or {} for side in (received, patched))
    text = secret.get("stringData") or {}
    kept = {key: value for key, value in text.items() if before.get(key) == after.get(key)}
    return secret if len(kept) == len(text) else secret | {"stringData": kept}


def _members(
    written: JsonObject, received: JsonObject, patched: JsonObject, sent: JsonObject, asked_for: JsonObject
) -> JsonObject:
    members = {key: value for key, value in written.items() if key in patched or key not in received}
    for key, value in patched.items():
        mine, old = written.get(key, _ABSENT), received.get(key, _ABSENT)
        plain, asked = sent.get(key, _ABSENT), asked_for.get(key, _ABSENT)
        if (result := as_written(mine, old, value, plain, asked)) is not _ABSENT:
            members[key] = result
    return members


def _items(
    written: list[Json], received: list[Json], patched: list[Json], sent: list[Json], asked_for: list[Json]
) -> list[Json]:
    """The API server only appends, so an index into `received` holds for `written` and `sent` too."""
    asked_by_origin = dict(zip(origins(sent, asked_for), asked_for, strict=True))
    items = []
    for item, origin in zip(patched, origins(received, patched), strict=True):
        if origin is not None and origin < len(written):
            plain, asked = sent[origin] if sent else _ABSENT, asked_by_origin.get(origin, _ABSENT)
            items.append(as_written(written[origin], received[origin], item, plain, asked))
        elif origin is None or not same(received[origin], item) or item in asked_for:
            items.append(item)
    return items


def _as(container: type, value: Json) -> Json:
    return value if isinstance(value, container) else container()
