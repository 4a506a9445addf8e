"""Finds the few policies that may match a request, without looking at the rest."""

import functools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, TypeAlias, TypeVar

from kubegraft.jsonvalues import JsonObject
from kubegraft.policy.base import Policy
from kubegraft.policy.matching import Match
from kubegraft.policy.scope import Scope, Target

_Policy = TypeVar("_Policy", bound=Policy)

# A trait gives a request's tokens. A policy is filed under tokens of which a matching request must have one.
_Trait: TypeAlias = Callable[[Scope], Iterable[Hashable]]
_Filing: TypeAlias = list[tuple[_Trait, Hashable]]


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
        self.shelf = functools.lru_cache(maxsize=1024)(self._shelf)

    def candidates(self, scope: Scope) -> Sequence[_Policy]:
        """In order of rank. All select `scope.target`; `match.matches` has the last word."""
        return self.shelf(scope.target).candidates(scope) if self.policies else ()

    def _shelf(self, target: Target) -> "Shelf[_Policy]":
        return Shelf({each: filing for each, filing in self._filings.items() if each.match.selects(target)})


class Shelf(Generic[_Policy]):
    """The policies for one target."""

    def __init__(self, filings: dict[_Policy, _Filing]) -> None:
        self.policies = list(filings)
        self._unfiled = [policy for policy, filing in filings.items() if not filing]
        self._filed: dict[_Trait, dict[Hashable, list[_Policy]]] = {}
        for policy, filing in filings.items():
            for trait, token in filing:
                self._filed.setdefault(trait, {}).setdefault(token, []).append(policy)
        #: Whether a change to the object's labels can bring in other candidates.
        self.follows_labels = _object_labels in self._filed or _namespace_labels in self._filed

    def candidates(self, scope: Scope) -> Sequence[_Policy]:
        found: list[_Policy] = []
        for trait, by_token in self._filed.items():
            try:
                tokens = trait(scope)
            except Exception:
                # Each policy that really needs the answer will fail in its own way.
                tokens = by_token
            for token in tokens:
                if token in by_token:
                    found += by_token[token]
        return sorted({*self._unfiled, *found}, key=lambda policy: policy.rank) if found else self._unfiled


def _filings(match: Match) -> Iterator[_Filing]:
    """The ways in which a policy could be filed, the cheapest to look up first."""
    for globs, whole, prefixes in (
        (match.namespaces, _namespace, _namespace_prefixes),
        (match.names, _name, _name_prefixes),
    ):
        if globs and not any(glob.startswith("*") for glob in globs):
            yield [
                (prefixes, glob.partition("*")[0][:_LONGEST]) if "*" in glob else (whole, glob)
                for glob in globs
            ]
    for names, trait in ((match.users, _user), (match.groups, _groups)):
        if names and not any("*" in name for name in names):
            yield [(trait, name) for name in names]
    for selector, trait in (
        (match.object_selector, _object_labels),
        (match.namespace_selector, _namespace_labels),
    ):
        for key, values, negated in selector.requirements if selector else ():
            if not negated:
                yield [(trait, (key, value)) for value in values] or [(trait, key)]


_LONGEST = 63


def _prefixes(name: str) -> list[str]:
    return [name[:length] for length in range(1, min(len(name), _LONGEST) + 1)]


def _label_tokens(label_sets: list[JsonObject]) -> list[Hashable]:
    tokens: list[Hashable] = []
    for labels in label_sets:
        tokens += labels
        tokens += [label for label in labels.items() if type(label[1]) is str]
    return tokens


def _namespace(scope: Scope) -> Iterable[Hashable]:
    return (scope.namespace_name,)


def _namespace_prefixes(scope: Scope) -> Iterable[Hashable]:
    return _prefixes(scope.namespace_name)


def _name(scope: Scope) -> Iterable[Hashable]:
    return (scope.name,)


def _name_prefixes(scope: Scope) -> Iterable[Hashable]:
    return _prefixes(scope.name)


def _user(scope: Scope) -> Iterable[Hashable]:
    return (scope.request.user_info.username,)


def _groups(scope: Scope) -> Iterable[Hashable]:
    return scope.request.user_info.groups


def _object_labels(scope: Scope) -> Iterable[Hashable]:
    return _label_tokens(scope.object_labels())


def _namespace_labels(scope: Scope) -> Iterable[Hashable]:
    return _label_tokens(scope.namespace_labels())
