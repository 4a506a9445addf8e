"""Chooses a cluster and a user from kubeconfig files, as kubectl does.

The kubernetes package merges files in another order and knows no `as`, so it is given only the result.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import msgspec

from kubegraft import manifests
from kubegraft.cluster.options import ClusterConfig
from kubegraft.core.errors import InputError, Problem
from kubegraft.core.jsonvalues import JsonObject

NOT_A_KUBECONFIG = "is not a kubeconfig; check it with `kubectl config view`"
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class _Entry(msgspec.Struct):
    name: str = ""
    cluster: JsonObject | None = None
    user: JsonObject | None = None
    context: JsonObject | None = None


class _File(msgspec.Struct, rename="kebab"):
    current_context: str | None = None
    clusters: list[_Entry] | None = None
    users: list[_Entry] | None = None
    contexts: list[_Entry] | None = None


@dataclass
class Context:
    """Its paths are absolute, and fields that were left empty are gone."""

    source: str = ""
    name: str = ""
    cluster: JsonObject = field(default_factory=dict)
    user: JsonObject = field(default_factory=dict)
    namespace: str = ""

    def as_kubeconfig(self) -> JsonObject:
        return {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": self.cluster}],
            "users": [{"name": "it", "user": self.user}],
        }

    def impersonation_headers(self) -> Iterator[tuple[str, str]]:
        for key, header in (("as", "User"), ("as-uid", "Uid")):
            if key in self.user:
                yield f"Impersonate-{header}", self.user[key]
        for group in self.user.get("as-groups", ()):
            yield "Impersonate-Group", group
        for key, values in self.user.get("as-user-extra", {}).items():
            for value in values:
                yield f"Impersonate-Extra-{quote(key, safe='')}", value


def chosen_context(connection: ClusterConfig) -> Context:
    source, files = _files(connection)
    name = connection.context or ""
    entries: dict[tuple[str, str], JsonObject] = {}
    for path in files:  # the first file that gives something wins
        current, own = _read(path)
        name, entries = name or current, own | entries
    if not name and not connection.server:
        raise InputError(Problem("has no current context; choose one with --context", source))
    if name and ("context", name) not in entries:
        raise InputError(Problem(f'has no context "{name}"; see `kubectl config get-contexts`', source))
    names = entries.get(("context", name), {})
    cluster, user = (entries.get((kind, str(names.get(kind, ""))), {}) for kind in ("cluster", "user"))
    if connection.server:
        cluster["server"] = connection.server
        cluster.pop("tls-server-name", None)  # it was the other server's
    if mistake := _mistake(cluster, user):
        raise InputError(Problem(f'context "{name}" {mistake}', source))
    if "://" not in cluster["server"]:
        secure = any(key.startswith(("certificate-", "client-", "insecure-")) for key in cluster | user)
        cluster["server"] = f"{'https' if secure else 'http'}://{cluster['server']}"
    if user.keys() & {"token", "tokenFile", "username", "client-certificate", "client-certificate-data"}:
        user.pop("exec", None)
    return Context(source, name, cluster, user, str(names.get("namespace", "")))


def has_current_context() -> bool:
    """Whether kubectl, with no flags, would have a cluster to ask."""
    try:
        _, files = _files(ClusterConfig())
    except InputError:
        return False
    return any(_read(path)[0] for path in files)


def _files(connection: ClusterConfig) -> tuple[str, list[Path]]:
    """Only the variable holds a list, and its missing files are passed over."""
    if connection.kubeconfig or not os.environ.get("KUBECONFIG"):
        source = connection.kubeconfig or "~/.kube/config"
        paths = [Path(source).expanduser()]
    else:
        source = os.environ["KUBECONFIG"]
        paths = [Path(each) for each in source.split(os.pathsep) if each]
    files = [path for path in paths if path.exists()]
    if not files and (connection.kubeconfig or connection.context or not connection.server):
        raise InputError(Problem("there is no such kubeconfig; name one with --kubeconfig", source))
    return source, files


def _read(path: Path) -> tuple[str, dict[tuple[str, str], JsonObject]]:
    """Its current context, and its entries by kind and name."""
    data = manifests.read_bytes(path)
    try:
        documents = manifests.read_values(data, str(path))
        file = msgspec.convert(documents[0].value if documents else {}, _File)
    except (InputError, msgspec.ValidationError):  # whose text could quote a credential
        raise InputError(Problem(NOT_A_KUBECONFIG, str(path))) from None
    entries: dict[tuple[str, str], JsonObject] = {}
    for kind, listed in (("cluster", file.clusters), ("user", file.users), ("context", file.contexts)):
        for entry in listed or ():
            if (kind, entry.name) in entries:
                raise InputError(Problem(f'has two {kind}s named "{entry.name}"; remove one', str(path)))
            entries[kind, entry.name] = _resolved(getattr(entry, kind) or {}, path.absolute().parent)
    return file.current_context or "", entries


def _resolved(fields: JsonObject, folder: Path) -> JsonObject:
    fields = {key: value for key, value in fields.items() if value}
    for key in fields.keys() & _FILE_FIELDS:
        fields[key] = os.path.normpath(folder / str(fields[key]))
    plugin = fields.get("exec")
    if type(plugin) is dict and os.sep in str(plugin.get("command")):  # a bare name is sought in PATH
        fields["exec"] = plugin | {"command": os.path.normpath(folder / str(plugin["command"]))}
    return fields


def _mistake(cluster: JsonObject, user: JsonObject) -> str | None:
    if type(cluster.get("server")) is not str:
        return "has no cluster with a `server`; see `kubectl config get-contexts`"
    if type(cluster.get("insecure-skip-tls-verify", False)) is not bool:
        return "needs true or false, with no quotes, for `insecure-skip-tls-verify`"
    if "insecure-skip-tls-verify" in cluster and any(key.startswith("certificate-auth") for key in cluster):
        return "has both a certificate authority and `insecure-skip-tls-verify`; remove one"
    if "as" not in user and user.keys() & {"as-uid", "as-groups", "as-user-extra"}:
        return "impersonates no user; add `as`"
    for key in _FILE_FIELDS:
        if key in cluster | user and f"{key}-data" in cluster | user:
            return f"has both `{key}` and `{key}-data`; remove one"
    return None
