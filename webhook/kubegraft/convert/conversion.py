"""Converts Kyverno and Gatekeeper documents to policies, with a reason for each rule left out."""

import itertools
import re
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Sequence
from typing import NamedTuple

from kubegraft.convert.declining import manifest
from kubegraft.convert.gatekeeper import mutators
from kubegraft.convert.kyverno import policies
from kubegraft.convert.kyverno.matching import Matcher
from kubegraft.convert.rules import Converted, LeftOut
from kubegraft.core.errors import Problem
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.manifests import Document
from kubegraft.policy.lookup import StaticLookup

_LONGEST_NAME = 240  # leaves room for a number


class Imported(NamedTuple):
    policy: JsonObject
    #: Names the rule or mutator that the policy was converted from.
    comment: str
    #: Tells apart the rules that it was converted from.
    rules: Sequence[Hashable]


class Conversion(NamedTuple):
    imported: list[Imported]
    left_out: list[Problem]


def convert(documents: Sequence[Document], crds: Sequence[JsonObject] = ()) -> Conversion:
    """Passes over documents that are neither Kyverno's nor Gatekeeper's."""
    lookup = StaticLookup(crds, assume_namespaces=True)
    custom_kinds = [(dig(crd, "spec", "group"), dig(crd, "spec", "names", "kind")) for crd in crds]
    converter = policies.Converter(lookup, Matcher(lookup, custom_kinds), documents)
    converted: dict[tuple[str, str], Converted] = {}
    left_out = []

    def take(results: Iterable[Converted | LeftOut]) -> None:
        for result in results:
            if isinstance(result, LeftOut):
                line = result.document.line(result.path)
                left_out.append(Problem(result.reason, result.document.source, line, result.title))
            else:
                converted[result.kind, _free_name(result, converted)] = result

    for document in documents:
        if policies.is_policy(document):
            take(converter.convert(document))
        elif mutators.is_mutator(document):
            take(mutators.convert_mutator(document, lookup))
    take(converter.exemptions(dict(converted)))
    imported = [
        Imported(manifest(kind, name, each.spec), each.comment, list(each.origins) or [each.comment])
        for (kind, name), each in converted.items()
    ]
    return Conversion(imported, left_out)


def rules_converted(imported: Sequence[Imported]) -> int:
    return len({rule for each in imported if each.policy["kind"] != "Exemption" for rule in each.rules})


def by_reason(left_out: Sequence[Problem]) -> list[tuple[str, int]]:
    """The reasons, commonest first, without the expression that each one starts by quoting."""
    reasons = (re.sub(r"^(?:(?:context )?`.*?`: )+", "", each.message, flags=re.DOTALL) for each in left_out)
    return Counter(reason.partition("; ")[0] for reason in reasons).most_common()


def _free_name(policy: Converted, taken: Container[tuple[str, str]]) -> str:
    wishes = (re.sub(r"[^a-z0-9]+", "-", each.lower())[:_LONGEST_NAME] for each in policy.names)
    names = [each.strip("-") or "imported" for each in wishes]
    numbered = (f"{names[-1]}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain(names, numbered) if (policy.kind, name) not in taken)
