"""Cuts a policy's changes down to those within what the request itself changes.

Three versions are compared: `stored` in the cluster, `sent` in the request, and `patched`.
"""

from collections.abc import Hashable

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.policy.slots import KeysOf, Slot
from kubegraft.policy.values import fingerprint


def keep_to_request(stored: Json, sent: Json, patched: Json, slot: Slot) -> Json:
    """`patched`, less what it does where `sent` equals `stored`. The very same value if that is nothing."""
    if patched is sent or same(patched, stored):
        return patched
    if same(stored, sent):
        return sent
    if sent is None and patched is not None and not isinstance(stored, dict | list):
        return stored  # a manifest is applied again, and the policy has changed since it filled this gap
    types = {type(each) for each in (stored, sent, patched) if each is not None}
    if types == {dict} and stored is not None:
        result: Json = _keep_members(stored, sent or {}, patched or {}, slot)
    elif types == {list}:
        result = _keep_items(stored or [], sent or [], patched or [], slot)
    else:
        return patched
    return patched if same(result, patched) or not (result or patched) else result


def _keep_members(stored: JsonObject, sent: JsonObject, patched: JsonObject, slot: Slot) -> JsonObject:
    result = {}
    for key in sent | patched:
        member = patched.get(key)
        if member is not sent.get(key):
            member = keep_to_request(stored.get(key), sent.get(key), member, slot.child(key))
        if member is not None or (key in sent and sent[key] is None):
            result[key] = member
    return result


def _keep_items(stored: list[Json], sent: list[Json], patched: list[Json], slot: Slot) -> list[Json]:
    keys_of = slot.keys_function(stored, sent, patched)
    was, asked, made = (_by_key(items, keys_of) for items in (stored, sent, patched))
    if keys_of is None:
        # An item that the request adds, and that a policy then rewrites in place, is still the request's.
        for key, original in zip(made, list(asked), strict=False):
            if key not in was and key not in asked and original not in was and original not in made:
                asked[key] = asked[original]
    result = {}
    for key, item in made.items():
        deadline.check()
        if key in was:
            result[key] = keep_to_request(was[key], asked.get(key), item, slot.item)
        elif key in asked:
            result[key] = item
    order = list(result)
    for index, key in enumerate(asked):
        if key in was and key not in made:  # a policy has removed it
            result[key] = asked[key]
            order.insert(index, key)
    return [result[key] for key in (was if was.keys() == result.keys() and order != list(asked) else order)]


def _by_key(items: list[Json], keys_of: KeysOf | None) -> dict[Hashable, Json]:
    """Items with no key go by their content, and those with the same key by their order."""
    seen: dict[Hashable, int] = {}
    keyed: dict[Hashable, Json] = {}
    for key, item in zip(keys_of(items) if keys_of else map(fingerprint, items), items, strict=True):
        seen[key] = seen.get(key, 0) + 1
        keyed[key, seen[key]] = item
    return keyed
