"""ABAC decisions, as kube-apiserver makes them, in a time that does not grow with the file."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from kubegraft.authz.abac_lines import ANY, Line, read_lines
from kubegraft.kube.request import UserInfo

READ_VERBS = frozenset({"get", "list", "watch"})

_Lines = TypeVar("_Lines")


class Resource(NamedTuple):
    """All that ABAC sees of an object: neither its name nor a subresource counts."""

    namespace: str
    api_group: str
    resource: str


# A resource, or a URL path outside the resource API, such as /version.
Attributes: TypeAlias = Resource | str


class AbacPolicy:
    def __init__(self, lines: Sequence[Line], source: str) -> None:
        self.source = source
        # Under a user, a group and a namespace: the first line for each API group, resource and `readonly`.
        self._resources: dict[str, dict[str, dict[str, dict[tuple[str, str, bool], Line]]]] = {}
        # Under a user and a group: the first line for each path or prefix, whether it is one, and `readonly`.
        self._paths: dict[str, dict[str, dict[tuple[str, bool, bool], Line]]] = {}
        self._prefix_lengths = {len(line.path.rstrip(ANY)) for line in lines if line.path.endswith(ANY)}
        for line in lines:
            if line.user or line.group:  # a line with neither is for nobody
                namespaces = self._resources.setdefault(line.user, {}).setdefault(line.group, {})
                resources = namespaces.setdefault(line.namespace, {})
                resources.setdefault((line.api_group, line.resource, line.readonly), line)
                paths = self._paths.setdefault(line.user, {}).setdefault(line.group, {})
                paths.setdefault((line.path.rstrip(ANY), line.path.endswith(ANY), line.readonly), line)

    def granting_line(self, user: UserInfo, verb: str, target: Attributes) -> Line | None:
        """The first line of the file that allows this."""
        readonly = [False, True] if verb in READ_VERBS else [False]
        if isinstance(target, str):
            paths = [(target[:length], True) for length in self._prefix_lengths if length <= len(target)]
            paths.append((target, False))
            found = [
                lines.get((*path, each))
                for lines in _for_user(self._paths, user)
                for path in paths
                for each in readonly
            ]
        else:
            own_namespace, own_group, own_resource = target
            found = [
                grants.get((api_group, resource, each))
                for namespaces in _for_user(self._resources, user)
                for grants in [namespaces.get(own_namespace), namespaces.get(ANY)]
                if grants
                for api_group in [own_group, ANY]
                for resource in [own_resource, ANY]
                for each in readonly
            ]
        return min(filter(None, found), default=None)


def _for_user(index: dict[str, dict[str, _Lines]], user: UserInfo) -> list[_Lines]:
    """A line names the user, one of their groups, or both."""
    groups: list[str] = ["", *user.groups]
    return [
        by_group[group]
        for by_group in [index.get(user.username), index.get("")]
        if by_group
        for group in groups
        if group in by_group
    ]


def parse_abac(data: bytes, source: str) -> AbacPolicy:
    return AbacPolicy(read_lines(data, source), source)
