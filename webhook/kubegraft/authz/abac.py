"""ABAC decisions, as kube-apiserver makes them, in a time that does not grow with the file."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from kubegraft.authz.abac_lines import ANY, Line, read_lines
from kubegraft.kube.request import UserInfo

READ_VERBS = frozenset({"get", "list", "watch"})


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
        self._resources: dict[tuple[str, str, str], dict[tuple[str, str, bool], Line]] = {}
        # Under a user and a group: the first line for each path or prefix, whether it is one, and `readonly`.
        self._paths: dict[tuple[str, str], dict[tuple[str, bool, bool], Line]] = {}
        self._prefix_lengths = {len(line.path.rstrip(ANY)) for line in lines if line.path.endswith(ANY)}
        for line in lines:
            if line.user or line.group:  # a line with neither is for nobody
                resources = self._resources.setdefault((line.user, line.group, line.namespace), {})
                resources.setdefault((line.api_group, line.resource, line.readonly), line)
                paths = self._paths.setdefault((line.user, line.group), {})
                paths.setdefault((line.path.rstrip(ANY), line.path.endswith(ANY), line.readonly), line)

    def granting_line(self, user: UserInfo, verb: str, target: Attributes) -> Line | None:
        """The first line of the file that allows this."""
        subjects = [(user.username, "")]
        for group in user.groups:
            subjects += ("", group), (user.username, group)
        readonly = (False, True) if verb in READ_VERBS else (False,)
        if isinstance(target, str):
            paths = [(target[:length], True) for length in self._prefix_lengths if length <= len(target)]
            paths.append((target, False))
            found = [
                lines.get((*path, each))
                for subject in subjects
                if (lines := self._paths.get(subject))
                for path in paths
                for each in readonly
            ]
        else:
            found = [
                grants.get((api_group, resource, each))
                for name, group in subjects
                for namespace in (target.namespace, ANY)
                if (grants := self._resources.get((name, group, namespace)))
                for api_group in (target.api_group, ANY)
                for resource in (target.resource, ANY)
                for each in readonly
            ]
        return min(filter(None, found), default=None)


def parse_abac(data: bytes, source: str) -> AbacPolicy:
    return AbacPolicy(read_lines(data, source), source)
