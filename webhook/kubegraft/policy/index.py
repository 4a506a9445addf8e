"""Finds the few policies that may match a request, without looking at the rest."""

import functools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube.workloads import containers_of
from kubegraft.policy.base import Policy
from kubegraft.policy.expressions.context import EvalContext, Target
from kubegraft.policy.expressions.paths import Path, follow
from kubegraft.policy.matching.criteria import Match
from kubegraft.policy.values import as_text, labels_of

_Policy = TypeVar("_Policy", bound=Policy)

# A policy is filed under tokens of which a matching request must have one.
# A trait gives a request's tokens, or None if it cannot tell.
_Trait: TypeAlias = Callable[[EvalContext], Iterable[Hashable] | None]
_Filing: TypeAlias = list[tuple[_Trait, Hashable]]

# To test this many policies one by one takes about as long as to look them up.
_WORTH_FILING = 4
_LONGEST = 100


class Index(Generic[_Policy]):
    def __init__(self, policies: Iterable[_Policy]) -> None:
        self.policies = sorted(policies, key=lambda policy: policy.rank)
        options = {policy: list(_filings(policy.match)) for policy in self.policies}
        crowd = Counter(entry for filings in options.values() for filing in filings for entry in filing)
        # Each policy is filed under whatever tells it apart best.
        self._filings = {
            policy: min(filings, key=lambda filing: max(crowd[entry] for entry in filing), default=[])
            for policy, filings in options.items()
        }
        self.bucket = functools.lru_cache(maxsize=1024)(self._bucket)

    def candidates(self, context: EvalContext) -> Sequence[_Policy]:
        """In order of rank. All select `scope.target`; `match.matches` has the last word."""
        return self.bucket(context.target).candidates(context) if self.policies else ()

    def _bucket(self, target: Target) -> "Bucket[_Policy]":
        return Bucket({each: filing for each, filing in self._filings.items() if each.match.selects(target)})


class Bucket(Generic[_Policy]):
    """The policies for one target."""

    def __init__(self, filings: dict[_Policy, _Filing]) -> None:
        self.policies = list(filings)
        self._unfiled: list[_Policy] = []
        self._filed: dict[_Trait, dict[Hashable, list[_Policy]]] = {}
        users = Counter(trait for filing in filings.values() for trait in dict(filing))
        for policy, filing in filings.items():
            if all(users[trait] < _WORTH_FILING for trait, _ in filing):
                self._unfiled.append(policy)
                continue
            for trait, token in filing:
                self._filed.setdefault(trait, {}).setdefault(token, []).append(policy)
        #: Gives the part of an object in which a change can bring in other candidates, if there is one.
        self.basis: Callable[[Json], Json] | None = None
        if any(isinstance(trait, _ValuesAt) for trait in self._filed):
            self.basis = lambda obj: obj
        elif _object_labels in self._filed or _namespace_labels in self._filed:
            self.basis = labels_of

    def candidates(self, context: EvalContext) -> Sequence[_Policy]:
        found: list[_Policy] = []
        for trait, by_token in self._filed.items():
            try:
                tokens = trait(context)
            except Exception:
                tokens = None  # each policy that really needs the answer will fail in its own way
            for token in by_token if tokens is None else tokens:
                if token in by_token:
                    found += by_token[token]
        return sorted({*self._unfiled, *found}, key=lambda policy: policy.rank) if found else self._unfiled


def _filings(match: Match) -> Iterator[_Filing]:
    """The ways in which a policy could be filed, the cheapest to look up first."""
    for field, (whole, prefixes, suffixes) in _NAMES.items():
        filing: _Filing = []
        for glob in getattr(match, field):
            start, end = glob.partition("*")[0][:_LONGEST], glob.rpartition("*")[2][-_LONGEST:]
            if "*" not in glob:
                filing.append((whole, glob))
            else:
                filing.append((prefixes, start) if len(start) >= len(end) else (suffixes, end))
        if filing:
            yield filing
    for selector, trait in (
        (match.object_selector, _object_labels),
        (match.namespace_selector, _namespace_labels),
    ):
        for key, values, negated in selector.requirements if selector else ():
            if not negated:
                yield [(trait, (key, value)) for value in values] or [(trait, key)]
    for condition in match.where:
        if condition.operator == "In" and (filing := _filing_by_value(condition.path, condition.values)):
            yield filing


def _filing_by_value(path: Path, values: list[str]) -> _Filing:
    match path.root, path.segments:
        case "namespace", ("metadata", "labels", str(key)):
            return [(_namespace_labels, (key, value)) for value in values]
        case ("object" | "containers", _) | ("request", ("userInfo", *_)):
            return [(_ValuesAt(path.text), value) for value in values]
    return []


@dataclass(frozen=True)
class _ValuesAt:
    """On an UPDATE, an AccessPolicy may test the old object too."""

    path: str

    def __call__(self, context: EvalContext) -> Iterable[Hashable] | None:
        path = _parsed(self.path)
        if path.root == "request":
            found = path.find(context)
        elif context.is_detached:
            return None  # the condition may be about the parent
        else:
            old = containers_of(context.old_object) if path.root == "containers" else context.old_object
            found = [*path.find(context), *follow(old, path.segments)]
        return [as_text(each) for value in found for each in (value if type(value) is list else [value])]


_parsed = functools.lru_cache(maxsize=1024)(Path)


def _traits_of(names_of: Callable[[EvalContext], Sequence[str]]) -> tuple[_Trait, _Trait, _Trait]:
    def lengths(name: str) -> range:
        return range(min(len(name), _LONGEST) + 1)

    return (
        names_of,
        lambda context: [name[:length] for name in names_of(context) for length in lengths(name)],
        lambda context: [
            name[len(name) - length :] for name in names_of(context) for length in lengths(name)
        ],
    )


_NAMES = {
    "namespaces": _traits_of(lambda context: (context.namespace_name,)),
    "names": _traits_of(lambda context: (context.name,)),
    "users": _traits_of(lambda context: (context.request.user_info.username,)),
    "groups": _traits_of(lambda context: context.request.user_info.groups),
}


def _label_tokens(label_sets: list[JsonObject]) -> list[Hashable]:
    tokens: list[Hashable] = []
    for labels in label_sets:
        tokens += labels
        tokens += [label for label in labels.items() if type(label[1]) is str]
    return tokens


def _object_labels(context: EvalContext) -> Iterable[Hashable]:
    return _label_tokens(context.object_labels())


def _namespace_labels(context: EvalContext) -> Iterable[Hashable]:
    return _label_tokens(context.namespace_labels())
