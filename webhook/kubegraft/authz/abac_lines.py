"""Reads the lines of kube-apiserver's ABAC file, and refuses those that it would silently widen."""

import json
from typing import Any, NamedTuple

from kubegraft.core.errors import InputError, Problem
from kubegraft.core.suggestions import closest
from kubegraft.kube.identities import AUTHENTICATED

ANY = "*"
MAX_LINE_BYTES = 64 * 1024 - 1  # kube-apiserver's limit

_VERSIONED = "abac.authorization.kubernetes.io/v1beta1"
_UNVERSIONED = "abac.authorization.kubernetes.io/v0"
_MAX_PROBLEMS = 20

_HEADER_FIELDS: dict[str, type] = {"apiVersion": str, "kind": str}
_COMMON_FIELDS = {"user": str, "group": str, "readonly": bool, "namespace": str, "resource": str}
_UNVERSIONED_FIELDS = _HEADER_FIELDS | _COMMON_FIELDS
_VERSIONED_FIELDS = _HEADER_FIELDS | {"spec": dict}
_SPEC_FIELDS = _COMMON_FIELDS | {"apiGroup": str, "nonResourcePath": str}
_TYPE_NAMES = {str: "a string in double quotes", bool: "true or false, without quotes", dict: "an object"}


class Line(NamedTuple):
    """What one line grants, in the terms of the versioned format. An empty user or group is not tested."""

    number: int
    text: str
    user: str
    group: str
    readonly: bool
    namespace: str
    api_group: str
    resource: str
    path: str


class _BadLine(Exception):
    def __init__(self, message: str, field: str = "") -> None:
        self.message = message
        self.field = field


def read_lines(data: bytes, source: str) -> list[Line]:
    lines: list[Line] = []
    problems: list[Problem] = []
    for number, raw in enumerate(data.splitlines(), 1):
        try:
            if len(raw) > MAX_LINE_BYTES:
                raise _BadLine("the line is 64 KiB or longer; put each policy on a line of its own")
            text = raw.decode("utf-8-sig").strip()
            if text and not text.startswith("#"):
                lines.append(_read_line(number, text))
        except UnicodeDecodeError:
            raise InputError(Problem("this is not UTF-8; save the file as UTF-8", source, number)) from None
        except _BadLine as error:
            problems.append(Problem(error.message, source, number, error.field))
            if len(problems) == _MAX_PROBLEMS:
                break
    if problems:
        raise InputError(problems)
    return lines


def _read_line(number: int, text: str) -> Line:
    fields = _decode(text)
    version, kind = fields.get("apiVersion"), fields.get("kind")
    if version and version not in (_VERSIONED, _UNVERSIONED):
        raise _BadLine(f'unknown version; write "{_VERSIONED}"', "apiVersion")
    if kind != "Policy" and (kind or version == _VERSIONED):
        raise _BadLine('must be "Policy"', "kind")
    if version == _VERSIONED:
        _check_fields(fields, _VERSIONED_FIELDS)
        spec = fields.get("spec") or {}
        _check_fields(spec, _SPEC_FIELDS, "spec.")
    else:
        spec = _as_versioned(fields)
    user, group = _subject(spec.get("user") or "", spec.get("group") or "")
    return Line(
        number,
        text,
        user,
        group,
        readonly=spec.get("readonly") or False,
        namespace=spec.get("namespace") or "",
        api_group=spec.get("apiGroup") or "",
        resource=spec.get("resource") or "",
        path=spec.get("nonResourcePath") or "",
    )


def _as_versioned(fields: dict[str, Any]) -> dict[str, Any]:
    """In the unversioned format, whatever is left out means "any"."""
    if "spec" in fields:
        raise _BadLine(
            f'needs "apiVersion": "{_VERSIONED}" and "kind": "Policy" beside it; '
            "without them kube-apiserver would grant everything to everyone",
            "spec",
        )
    _check_fields(fields, _UNVERSIONED_FIELDS)
    given = {name: fields[name] for name in _COMMON_FIELDS if fields.get(name) not in (None, "")}
    if not given:
        raise _BadLine(
            'an empty policy would grant everything to everyone; remove it, or say so: {"user": "*"}'
        )
    spec = {"namespace": ANY, "apiGroup": ANY, "resource": ANY} | given
    if "user" not in given and "group" not in given:
        spec["group"] = AUTHENTICATED
    if "namespace" not in given and "resource" not in given:
        spec["nonResourcePath"] = ANY
    return spec


def _subject(user: str, group: str) -> tuple[str, str]:
    if ANY not in (user, group):
        return user, group
    # `*` means every authenticated user, so it is harmless beside the group `system:authenticated`.
    if user not in ("", ANY) or group not in ("", ANY, AUTHENTICATED):
        starred, named = ("user", "group") if user == ANY else ("group", "user")
        raise _BadLine(
            f'"{starred}": "*" makes kube-apiserver ignore the {named} and admit every authenticated user; '
            f'remove "{starred}" to grant this to that {named} only'
        )
    return "", AUTHENTICATED


def _check_fields(fields: dict[str, Any], types: dict[str, type], prefix: str = "") -> None:
    for name, value in fields.items():
        if name not in types:
            raise _BadLine(f"unknown field; {_remedy(name, types)}", prefix + json.dumps(name)[1:-1])
        if value is not None and not isinstance(value, types[name]):
            raise _BadLine(f"must be {_TYPE_NAMES[types[name]]}", prefix + name)


def _remedy(name: str, known: dict[str, type]) -> str:
    if name in _SPEC_FIELDS:
        return f'it belongs in the "spec" of a line with "apiVersion": "{_VERSIONED}"'
    if close := closest(name, known, cutoff=0.6):
        return f'did you mean "{close}"?'
    return f"the fields here are {', '.join(known)}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise _BadLine("given twice; write a line for each value", json.dumps(name)[1:-1])
        fields[name] = value
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _decode(text: str) -> dict[str, Any]:
    remedy = "write one whole JSON object on each line, and comments on lines of their own"
    try:
        fields = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise _BadLine(f"not JSON at column {error.colno} ({error.msg}); {remedy}") from None
    except (RecursionError, ValueError):  # nested too deeply, or a number with thousands of digits
        fields = None
    if not isinstance(fields, dict):
        raise _BadLine(f"not a policy; {remedy}")
    return fields
