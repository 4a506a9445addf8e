"""The verb `podSecurity`, which stands for the rules in pod_security.yaml.

Most Pods pass. So the rules that look at the same items are also merged into one pattern, which reads each
field once. Only a Pod that fails that is held against the single rules, which know their check's id.
"""

import functools
import json
import pkgutil
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from kubegraft import manifests
from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.constraints import APPARMOR_PREFIX
from kubegraft.kube.schemas import ANY_SCHEMA
from kubegraft.patch import Schema, schema_for
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.judging import Check, all_pass, compile_check, violations_within
from kubegraft.policy.validation.models import RuleModel
from kubegraft.policy.validation.rules import Rule, parse_rule
from kubegraft.policy.validation.violations import Violation

#: The versions whose standards are known, each with its minor number.
VERSIONS = {f"v1.{minor}": minor for minor in range(25, 35)} | {"latest": 34}
_NOT_WINDOWS = {"path": "object.spec.os.name", "operator": "NotIn", "values": ["windows"]}


class _Standard(NamedTuple):
    checks: list[Check]
    merged: list[Check]


class PodSecurityRule:
    """It is the same for every schema of a Pod, so it is its own compiled check."""

    needs_schema = True
    is_about_containers = False

    def __init__(self, number: int, model: RuleModel, diagnostics: Diagnostics) -> None:
        assert model.pod_security
        for field in ("each", "at", "require", "forbid"):
            if getattr(model, field) is not None:
                raise InvalidValue(f"`podSecurity` judges the whole Pod, and takes no `{field}`; remove that")
        if (minor := VERSIONS.get(model.pod_security.version)) is None:
            first, *_, last, _ = VERSIONS
            diagnostics.at("podSecurity", "version").add(f"is not known; use {first} to {last}, or `latest`")
        #: The rule without its verb: its name, its message and its conditions.
        self.frame = parse_rule(
            number, msgspec.structs.replace(model, require={}, pod_security=None), diagnostics
        )
        self.name = self.frame.name
        self._standard = _standard(model.pod_security.level, minor or VERSIONS["latest"])
        self.check_ids = list(dict.fromkeys(each.rule.name for each in self._standard.checks))

    @property
    def fields(self) -> list[FieldPath]:
        """Not the AppArmor annotations: like Pod Security admission, it has no say in a Pod's status."""
        fields = [field for each in self._standard.checks for field in each.rule.fields if field[0] == "spec"]
        return fields + [field for field in self.frame.fields if field]

    def compile(self, schema: Schema) -> "PodSecurityRule | None":
        return self if Slot(schema).definition == "Pod" else None

    def passes(self, context: RuleContext) -> bool:
        if not all_pass(self._standard.merged, context):
            return False
        # In place of the one rule about metadata, whose regular expression would run on every annotation.
        return APPARMOR_PREFIX not in "".join(dig(context.object, "metadata", "annotations") or ())

    def violations(self, context: RuleContext) -> list[Violation]:
        return violations_within(self.frame, self._standard.checks, context)


@functools.cache
def _standard(level: str, minor: int) -> _Standard:
    table = _table().value
    entries = table["baseline"] + (table["restricted"] if level == "restricted" else [])
    replaced = {each.get("replaces") for each in entries}
    rules = [
        rule
        for each in entries
        if each["name"] not in replaced and each.get("since", 0) <= minor < each.get("until", minor + 1)
        for rule in _rules_of(each, minor)
    ]
    # Without its condition on the OS, a rule is only stricter, and Windows Pods take the slow way.
    alike: defaultdict[str, list[Json]] = defaultdict(list)
    for rule in (each for each in rules if "metadata" not in each["require"]):
        where = [each for each in rule["where"] if each is not _NOT_WINDOWS]
        alike[json.dumps({"each": rule.get("each"), "where": where})].append(rule["require"])
    merged = [json.loads(key) | {"require": _merged(patterns)} for key, patterns in alike.items()]
    return _Standard([*map(_compile, rules)], [*map(_compile, merged)])


@functools.cache
def _table() -> manifests.Document:
    name = "pod_security.yaml"
    return manifests.read_values(pkgutil.get_data(__name__, name) or b"", name)[0]


def _rules_of(entry: JsonObject, minor: int) -> Iterator[JsonObject]:
    """Spells out the table's two shorthands."""
    rule: JsonObject = {key: entry[key] for key in ("name", "each", "require") if key in entry}
    rule["where"] = [*entry.get("where", ()), *[_NOT_WINDOWS] * entry.get("linuxOnly", False)]
    if context := entry.get("inBothContexts"):
        yield rule | {"require": {"spec": {"securityContext": context}}}
        yield rule | {"each": "containers", "require": {"securityContext": context}}
    elif names := entry.get("safeNames"):
        yield rule | {"require": {"name": {"$in": [name for name in names if names[name] <= minor]}}}
    else:
        yield rule


def _merged(patterns: list[Json]) -> Json:
    """One pattern that fits where all of these do."""
    if len(patterns) == 1:
        return patterns[0]
    by_key = defaultdict(list)
    for pattern in patterns:
        if type(pattern) is not dict or any(key.startswith("$") and key != "$optional" for key in pattern):
            return {"$allOf": patterns}
        for key, member in pattern.items():
            by_key[key].append(member)
    return {key: _merged(members) for key, members in by_key.items()}


def _compile(written: JsonObject) -> Check:
    diagnostics = Diagnostics(_table())
    rule: Rule = parse_rule(0, msgspec.convert(written, RuleModel), diagnostics)
    diagnostics.raise_problems()
    check = compile_check(rule, schema_for("v1", "Pod") or ANY_SCHEMA, strict=True)
    assert check
    return check
