"""The keys in the webhooks' paths, as in `/mutate/KEY`, by which a replica knows the API server.

An API server sends no credentials, but it alone is told the path. A replica answers at whatever path a
webhook configuration names, so Helm may put back an earlier one. When a call fails, the API server quotes its
path to the client, so keys are replaced: when a replica starts, as after an outage, and every hour. The next
key waits in an annotation until every replica's Lease says that it takes that key.
"""

import hashlib
import math
import re
import secrets
import threading
from collections.abc import Sequence
from time import monotonic
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.policy.base import Stage

# The chart's. A rollback to a chart that lacks it takes it away, in the write that restores the plain paths.
_WANTED = "kubegraft.io/path-keys"
_NEXT = "kubegraft.io/next-path-key"
_LIFETIME = 3600.0
# Seconds for which a replaced key still works: a request may be under way, or another API server behind.
_OVERLAP = 30.0
_KEYED_PATH = re.compile(rf"(/(?:{'|'.join(Stage)}))/[0-9a-f]{{32}}")


class _Seen(NamedTuple):
    #: "" stands for a path with no key.
    in_use: frozenset[str]
    next: str
    due_at: float


class PathKeys:
    def __init__(self) -> None:
        self._seen: dict[str, _Seen] = {}  # by the configuration's plural
        self._accepted_until: dict[str, float] = {}
        self._seeing = threading.Lock()

    def accepts(self, key: str) -> bool:
        return monotonic() < self._accepted_until.get(key, 0.0)

    @property
    def next_digests(self) -> frozenset[str]:
        """For the Lease, which more people may read."""
        return frozenset(_digest(each.next) for each in self._seen.values() if each.next)

    def see(self, plural: str, configuration: JsonObject) -> None:
        """Call with every version of a configuration, since the API server may act on any."""
        in_use, now = _keys_in(configuration), monotonic()
        with self._seeing:
            before = self._seen.get(plural, _Seen(in_use, "", 0.0))
            due_at = before.due_at
            if in_use != before.in_use:
                due_at = now + _LIFETIME if in_use == {before.next} else 0.0
            self._seen = self._seen | {plural: _Seen(in_use, _next_key(configuration), due_at)}
            named = {key for each in self._seen.values() for key in each.in_use}
            named.update(each.next for each in self._seen.values() if each.next)
            replaced = {key: min(at, now + _OVERLAP) for key, at in self._accepted_until.items() if at > now}
            self._accepted_until = replaced | dict.fromkeys(named, math.inf)

    def renewed(
        self, plural: str, configuration: JsonObject, taken: Sequence[frozenset[str] | None]
    ) -> JsonObject | None:
        """The configuration one step on, if one is due. `taken` has each replica's `next_digests`."""
        if dig(configuration, "metadata", "annotations", _WANTED) != "true":
            return None
        has_paths, upcoming = all(map(path_of, configuration["webhooks"])), _next_key(configuration)
        if None in taken:  # that replica is of 0.1.0, and answers only at the plain paths
            is_plain = has_paths and _keys_in(configuration) == {""}
            return None if is_plain else _with_key(configuration, "")
        is_taken = all(_digest(upcoming) in (each or ()) for each in taken)
        if not has_paths or (is_taken and monotonic() >= self._seen[plural].due_at):
            return _with_next_key(_with_key(configuration, upcoming or _new_key()))
        return None if upcoming else _with_next_key(configuration)


def path_of(entry: JsonObject) -> str:
    config = entry["clientConfig"]
    return str(urlsplit(config["url"]).path if "url" in config else config["service"].get("path", ""))


def disown(configuration: JsonObject) -> bool:
    """Takes out our claim to the paths, over which Helm 4 could not roll back. False if there is none."""
    records = configuration["metadata"].get("managedFields") or ()
    services = [
        dig(entry, "f:clientConfig", "f:service") or {}
        for record in records
        if record.get("manager") == "kubegraft"
        for entry in (dig(record, "fieldsV1", "f:webhooks") or {}).values()
    ]
    return bool([service.pop("f:path") for service in services if "f:path" in service])


def without_keys(text: str) -> str:
    return _KEYED_PATH.sub(r"\1", text)


def _stage_of(entry: JsonObject) -> str:
    """`cluster.mutate.kubegraft.io` is for `mutate`. The probe's entry has no stage, and needs no key."""
    word: str = entry["name"].split(".")[-3]
    return word if word in tuple(Stage) else ""


def _keys_in(configuration: JsonObject) -> frozenset[str]:
    paths = (path_of(entry) for entry in configuration.get("webhooks") or () if _stage_of(entry))
    return frozenset(path[1:].partition("/")[2] for path in paths if path)


def _with_key(configuration: JsonObject, key: str) -> JsonObject:
    def keyed(entry: JsonObject) -> JsonObject:
        config, path = entry["clientConfig"], f"/{_stage_of(entry)}/{key}".rstrip("/")
        if "url" in config:
            return entry | {"clientConfig": config | {"url": urljoin(config["url"], path)}}
        return entry | {"clientConfig": config | {"service": config["service"] | {"path": path}}}

    entries = [keyed(entry) if _stage_of(entry) else entry for entry in configuration["webhooks"]]
    return configuration | {"webhooks": entries}


def _next_key(configuration: JsonObject) -> str:
    return dig(configuration, "metadata", "annotations", _NEXT) or ""


def _with_next_key(configuration: JsonObject) -> JsonObject:
    metadata = configuration["metadata"]
    annotations = metadata["annotations"] | {_NEXT: _new_key()}
    return configuration | {"metadata": metadata | {"annotations": annotations}}


def _new_key() -> str:
    return secrets.token_hex(16)


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:16]
