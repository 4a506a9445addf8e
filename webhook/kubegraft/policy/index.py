"""Finds the few policies that may match a request, without looking at the rest.

Each policy is indexed under keys, such as a label or a namespace's prefix, of which a matching request must
have one. An indexer gives a request's keys of one sort, or None if it cannot tell: then all its policies are
candidates. So the index may offer too many policies, but never too few.
"""

import functools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeAlias, TypeVar

from kubegraft.core.fieldpaths import follow
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube.workloads import containers_of
from kubegraft.policy.base import Policy
from kubegraft.policy.expressions.context import EvalContext, Target
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.matching.criteria import Match
from kubegraft.policy.values import as_text, labels_of

_Policy = TypeVar("_Policy", bound=Policy)

_Indexer: TypeAlias = Callable[[EvalContext], Iterable[Hashable] | None]
_Entries: TypeAlias = list[tuple[_Indexer, Hashable]]

# To test this many policies one by one takes about as long as to look them up.
_WORTH_INDEXING = 4
_LONGEST_AFFIX = 100
_RANK = attrgetter("rank")


class Index(Generic[_Policy]):
    def __init__(self, policies: Iterable[_Policy]) -> None:
        self.policies = sorted(policies, key=_RANK)
        options = {policy: list(_choices(policy.match)) for policy in self.policies}
        sharers = Counter(entry for choices in options.values() for entries in choices for entry in entries)
        # Each policy is indexed under the keys that the fewest other policies share.
        self._entries = {
            policy: min(choices, key=lambda entries: max(sharers[entry] for entry in entries), default=[])
            for policy, choices in options.items()
        }
        self.bucket = functools.lru_cache(maxsize=1024)(self._bucket)

    def candidates(self, context: EvalContext) -> list[_Policy]:
        """In order of rank. All select `context.target`; `match.matches` has the last word."""
        return self.bucket(context.target).candidates(context) if self.policies else []

    def _bucket(self, target: Target) -> "Bucket[_Policy]":
        return Bucket({each: keys for each, keys in self._entries.items() if each.match.selects(target)})


class Bucket(Generic[_Policy]):
    """The policies for one kind, subresource and operation."""

    def __init__(self, policies: dict[_Policy, _Entries]) -> None:
        self.policies = list(policies)
        self._unindexed: list[_Policy] = []
        self._indexed: dict[_Indexer, dict[Hashable, list[_Policy]]] = {}
        users = Counter(indexer for entries in policies.values() for indexer in dict(entries))
        for policy, entries in policies.items():
            if all(users[indexer] < _WORTH_INDEXING for indexer, _ in entries):
                self._unindexed.append(policy)
                continue
            for indexer, key in entries:
                self._indexed.setdefault(indexer, {}).setdefault(key, []).append(policy)
        #: Gives the part of an object that the indexers read. After a patch there, ask for candidates again.
        self.basis: Callable[[Json], Json] | None = None
        if any(isinstance(indexer, _ValuesAt) for indexer in self._indexed):
            self.basis = lambda obj: obj
        elif _object_labels in self._indexed or _namespace_labels in self._indexed:
            self.basis = labels_of

    def candidates(self, context: EvalContext) -> list[_Policy]:
        found: list[_Policy] = []
        for indexer, by_key in self._indexed.items():
            try:
                keys = indexer(context)
            except Exception:
                keys = None  # each policy that really needs the answer will fail in its own way
            for key in by_key if keys is None else keys:
                if key in by_key:
                    found += by_key[key]
        return sorted({*self._unindexed, *found}, key=_RANK) if found else self._unindexed


def _choices(match: Match) -> Iterator[_Entries]:
    """The ways in which a policy could be indexed, the cheapest to look up first."""
    for field, (whole, prefixes, suffixes) in _NAMES.items():
        entries: _Entries = []
        for glob in getattr(match, field):
            start, end = glob.partition("*")[0][:_LONGEST_AFFIX], glob.rpartition("*")[2][-_LONGEST_AFFIX:]
            if "*" not in glob:
                entries.append((whole, glob))
            else:
                entries.append((prefixes, start) if len(start) >= len(end) else (suffixes, end))
        if entries:
            yield entries
    for selector, indexer in (
        (match.object_selector, _object_labels),
        (match.namespace_selector, _namespace_labels),
    ):
        for label, values, negated in selector.requirements if selector else ():
            if not negated:
                yield [(indexer, (label, value)) for value in values] or [(indexer, label)]
    for condition in match.where:
        if (
            condition.operator == "In"
            and condition.is_plain
            and (entries := _entries_by_value(condition.path, condition.values))
        ):
            yield entries


def _entries_by_value(path: Path, values: list[str]) -> _Entries:
    match path.root, path.segments:
        case "namespace", ("metadata", "labels", str(label)):
            return [(_namespace_labels, (label, value)) for value in values]
        case ("object" | "containers", _) | ("request", ("userInfo", *_)):
            return [(_ValuesAt(path.text), value) for value in values]
    return []


@dataclass(frozen=True)
class _ValuesAt:
    """The indexer for a `where` path. It reads the old object too, which a policy may test on an UPDATE."""

    path: str

    def __call__(self, context: EvalContext) -> Iterable[Hashable] | None:
        path = _parsed(self.path)
        if path.root == "request":
            found = path.find(context)
        elif context.is_detached:
            return None  # the condition may be about the parent
        else:
            old = context.old_object
            if path.root == "containers":
                old = containers_of(old, context.declared_pod_specs)
            found = [*path.find(context), *follow(old, path.segments)]
        return [as_text(each) for value in found for each in (value if type(value) is list else [value])]


_parsed = functools.lru_cache(maxsize=1024)(Path)


def _indexers_of(names_of: Callable[[EvalContext], Sequence[str]]) -> tuple[_Indexer, _Indexer, _Indexer]:
    def lengths(name: str) -> range:
        return range(min(len(name), _LONGEST_AFFIX) + 1)

    return (
        names_of,
        lambda context: [name[:length] for name in names_of(context) for length in lengths(name)],
        lambda context: [name[len(name) - size :] for name in names_of(context) for size in lengths(name)],
    )


_NAMES = {
    "namespaces": _indexers_of(lambda context: (context.namespace_name,)),
    "names": _indexers_of(lambda context: (context.name,)),
    "users": _indexers_of(lambda context: (context.request.user_info.username,)),
    "groups": _indexers_of(lambda context: context.request.user_info.groups),
}


def _label_keys(label_sets: list[JsonObject]) -> list[Hashable]:
    keys: list[Hashable] = []
    for labels in label_sets:
        keys += labels
        keys += [label for label in labels.items() if type(label[1]) is str]
    return keys


def _object_labels(context: EvalContext) -> Iterable[Hashable]:
    return _label_keys(context.object_labels())


def _namespace_labels(context: EvalContext) -> Iterable[Hashable]:
    return _label_keys(context.namespace_labels())
