"""ABAC decisions, as kube-apiserver makes them, in a time that does not grow with the file."""

from collections.abc import Iterable, Sequence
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


class _Grants:
    """The first line that grants each target to one subject."""

    __slots__ = ("_exact", "_prefixes")

    def __init__(self) -> None:
        self._exact: dict[tuple[str, str, str] | str, Line] = {}
        self._prefixes: dict[int, dict[str, Line]] = {}  # by length, so a path is cut once for each

    def add(self, line: Line) -> None:
        self._exact.setdefault((line.namespace, line.api_group, line.resource), line)
        if line.path.endswith(ANY):
            prefix = line.path.rstrip(ANY)
            self._prefixes.setdefault(len(prefix), {}).setdefault(prefix, line)
        else:
            self._exact.setdefault(line.path, line)

    def lines_for(self, target: Attributes) -> Iterable[Line]:
        get = self._exact.get
        if isinstance(target, str):
            lengths = self._prefixes.keys() & range(len(target) + 1)
            by_prefix = [self._prefixes[length].get(target[:length]) for length in lengths]
            return filter(None, (get(target), *by_prefix))
        namespace, api_group, resource = target
        found = (
            get(target),
            get((namespace, api_group, ANY)),
            get((namespace, ANY, resource)),
            get((namespace, ANY, ANY)),
            get((ANY, api_group, resource)),
            get((ANY, api_group, ANY)),
            get((ANY, ANY, resource)),
            get((ANY, ANY, ANY)),
        )
        return filter(None, found)


_BySubject: TypeAlias = dict[tuple[str, str], _Grants]


class AbacPolicy:
    def __init__(self, lines: Sequence[Line], source: str) -> None:
        self.source = source
        self._read_only = _index(line for line in lines if line.readonly)
        self._any_verb = _index(line for line in lines if not line.readonly)

    def granting_line(self, user: UserInfo, verb: str, target: Attributes) -> Line | None:
        """The first line of the file that allows this."""
        name = user.username
        subjects = [(name, "")]
        for group in user.groups:
            subjects += ("", group), (name, group)
        lines: list[Line] = []
        for index in (self._any_verb, self._read_only) if verb in READ_VERBS else (self._any_verb,):
            for subject in subjects:
                if grants := index.get(subject):
                    lines += grants.lines_for(target)
        return min(lines) if lines else None


def parse_abac(data: bytes, source: str) -> AbacPolicy:
    return AbacPolicy(read_lines(data, source), source)


def _index(lines: Iterable[Line]) -> _BySubject:
    index: _BySubject = {}
    for line in lines:
        if line.user or line.group:  # a line with neither is for nobody
            index.setdefault((line.user, line.group), _Grants()).add(line)
    return index
