"""Converts Kyverno and Gatekeeper documents to PatchPolicies, with a reason for each rule left out."""

import itertools
import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from kubegraft.convert.gatekeeper import mutators
from kubegraft.convert.kyverno import policies
from kubegraft.convert.kyverno.matching import Matcher
from kubegraft.convert.rules import Converted, LeftOut
from kubegraft.convert.verifying import patch_policy
from kubegraft.core.errors import Problem
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.manifests import Document
from kubegraft.policy.lookup import StaticLookup

_LONGEST_NAME = 240  # leaves room for a number


class Imported(NamedTuple):
    policy: JsonObject
    #: Names the rule or mutator that the policy was converted from.
    comment: str


class Conversion(NamedTuple):
    imported: list[Imported]
    left_out: list[Problem]


def convert(documents: Sequence[Document], crds: Sequence[JsonObject] = ()) -> Conversion:
    """Passes over documents that are neither Kyverno's nor Gatekeeper's."""
    imported: dict[str, Imported] = {}
    left_out = []
    for result in _results(documents, crds):
        if isinstance(result, LeftOut):
            line = result.document.line(result.path)
            left_out.append(Problem(result.reason, result.document.source, line, result.title))
        else:
            name = _free_name(result.names, imported)
            imported[name] = Imported(patch_policy(name, result.spec), result.comment)
    return Conversion(list(imported.values()), left_out)


def _results(documents: Sequence[Document], crds: Sequence[JsonObject]) -> Iterator[Converted | LeftOut]:
    lookup = StaticLookup(crds, assume_namespaces=True)
    custom_kinds = [(dig(crd, "spec", "group"), dig(crd, "spec", "names", "kind")) for crd in crds]
    converter = policies.Converter(lookup, Matcher(lookup, custom_kinds), documents)
    for document in documents:
        if policies.is_policy(document):
            yield from converter.convert(document)
        elif mutators.is_mutator(document):
            yield from mutators.convert_mutator(document, lookup)


def _free_name(wishes: Sequence[str], taken: Container[str]) -> str:
    names = [
        re.sub(r"[^a-z0-9]+", "-", wish.lower())[:_LONGEST_NAME].strip("-") or "imported" for wish in wishes
    ]
    numbered = (f"{names[-1]}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain(names, numbered) if name not in taken)
