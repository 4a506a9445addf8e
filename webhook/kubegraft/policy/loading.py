"""Turns documents into policies, or says all that is wrong with them."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from kubegraft.core import deadline
from kubegraft.core.errors import InputError, Problem
from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import TOO_DEEP, Json, dig, too_deep
from kubegraft.core.suggestions import closest, suggest
from kubegraft.kube.request import Request
from kubegraft.manifests import Document
from kubegraft.patch.last_applied import LAST_APPLIED
from kubegraft.policy.base import Policy
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.models import GROUP
from kubegraft.policy.no_effect import no_effect_problems
from kubegraft.policy.registry import KINDS
from kubegraft.policy.softening import only_softens
from kubegraft.policy.values import fingerprint

TEST_KIND = "PolicyTest"
_FOR_NULL = {"steps": "`{$delete: true}`", "rules": "a value, or `{$exists: false}`,"}
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?")


def compile_policy(document: Document, lookup: Lookup) -> Policy:
    """Raises InputError with every problem."""
    diagnostics = Diagnostics(document)
    kind = dig(document.value, "kind")
    if too_deep(document.value):
        diagnostics.add(f"is {TOO_DEEP}")
    elif not isinstance(kind, str) or kind not in KINDS:
        diagnostics.at("kind").add(f"is not a kind of policy; {suggest(str(kind), KINDS)}")
    diagnostics.raise_problems()
    policy = KINDS[kind].code().compiler(document, lookup, diagnostics)
    if not _NAME.fullmatch(policy.name):
        diagnostics.at("metadata", "name").add(
            "is not a name; use up to 253 lower-case letters, digits, `-` and `.`"
        )
    diagnostics.raise_problems()
    return policy


def compile_policies(documents: Iterable[Document], lookup: Lookup) -> list[Policy]:
    """Passes over test cases, and over documents that are plainly not meant as policies."""
    policies: dict[tuple[str, str], Policy] = {}
    problems: list[Problem] = []
    for document in filter(is_meant_as_policy, documents):
        try:
            policy = compile_policy(document, lookup)
        except InputError as error:
            problems += error.problems
            continue
        first = policies.setdefault((policy.source, policy.name), policy)
        if first is not policy:
            message = f"{first.document.source} has a {policy.source} of the same name; rename one of them"
            problems.append(document.problem(message, "metadata", "name"))
    if problems:
        raise InputError(problems)
    return list(policies.values())


def is_meant_as_policy(document: Document) -> bool:
    """A policy with a misspelt kind or group still is, so that it is refused and not passed over."""
    kind, api_version = (str(dig(document.value, key) or "") for key in ("kind", "apiVersion"))
    if kind == TEST_KIND:
        return False
    if not kind or not api_version:
        return kind in KINDS or GROUP in api_version or dig(document.value, "spec", "match") is not None
    return kind in KINDS or closest(api_version.partition("/")[0], [GROUP], cutoff=0.85) is not None


def objects_among(documents: Iterable[Document]) -> list[Document]:
    """Those beside the policies. With no cluster, they stand for it."""
    return [
        each
        for each in documents
        if all(
            type(dig(each.value, *path)) is str for path in (["apiVersion"], ["kind"], ["metadata", "name"])
        )
        and not each.value["apiVersion"].startswith(f"{GROUP}/")
    ]


def check_policy_request(request: Request, lookup: Lookup) -> list[Problem]:
    """The load checks, for a policy that is being created or updated."""
    new, old = request.object, request.old_object
    # A faulty policy that is stored already can still be labelled, given a status and deleted.
    if new is None or request.sub_resource or (old and _as_written(old) == _as_written(new)):
        return []
    if old and only_softens(old.get("spec"), new.get("spec")):
        return []
    deadline.leave_event_loop()
    return problems_in(new, lookup, must_act=True)


def problems_in(obj: Json, lookup: Lookup, *, must_act: bool = False) -> list[Problem]:
    """What is wrong with a policy as the API server has it."""
    document = Document(obj, "")
    problems = [
        document.problem(
            f"kubectl apply dropped the null that you wrote here; write {remedy} in its place", *path
        )
        for (field, remedy), applied in zip(_FOR_NULL.items(), _applied(obj), strict=True)
        for path in _lost_nulls(applied, dig(obj, "spec", field), ("spec", field))
    ]
    try:
        policy = compile_policy(document, lookup)
    except InputError as error:
        return [*problems, *error.problems]
    return problems + no_effect_problems(policy) if must_act else problems


def _as_written(policy: Json) -> tuple[Json, Json]:
    return fingerprint(policy.get("spec")), _applied(policy)


def _applied(policy: Json) -> list[Json]:
    """Its steps and its rules, as the client wrote them."""
    try:
        applied = msgspec.json.decode(dig(policy, "metadata", "annotations", LAST_APPLIED) or "{}")
    except (msgspec.DecodeError, RecursionError, TypeError):
        applied = None
    return [None if too_deep(applied) else dig(applied, "spec", field) for field in _FOR_NULL]


def _lost_nulls(written: Json, stored: Json, path: FieldPath) -> Iterator[FieldPath]:
    if type(written) is dict and type(stored) is dict:
        for key, value in written.items():
            # At the top of a step and in a JSON Patch's test, to leave a field out means the same.
            if value is None and key not in stored and len(path) > 3 and written.get("op") != "test":
                yield (*path, key)
            yield from _lost_nulls(value, stored.get(key), (*path, key))
    elif type(written) is list and type(stored) is list:
        for index, (value, other) in enumerate(zip(written, stored, strict=False)):
            yield from _lost_nulls(value, other, (*path, index))
