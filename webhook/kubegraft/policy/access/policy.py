"""A compiled AccessPolicy."""

import copy
from collections.abc import Sequence

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.findings import Source
from kubegraft.kube.request import UserInfo
from kubegraft.manifests import Document
from kubegraft.policy.access.models import AccessPolicyModel, AccessSpecModel, AllowModel
from kubegraft.policy.base import Policy
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.context import Target
from kubegraft.policy.expressions.paths import Path, parse_path
from kubegraft.policy.expressions.regex import Globs
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.criteria import Criteria, Match
from kubegraft.policy.matching.entering import deciding_fields
from kubegraft.policy.matching.kinds import ANY
from kubegraft.policy.matching.path_checks import PathChecker
from kubegraft.policy.matching.subresources import (
    LEGACY_BINDINGS,
    SUBRESOURCES,
    WHOLE_OBJECT,
    fields_of,
    subresources_reaching,
)
from kubegraft.policy.model_errors import validate

_OBJECT_ROOTS = ("object", "containers")


class AccessMatch(Match):
    """Also selects every other way to the same change: subresources, and other versions of the kind."""

    def __init__(self, spec: AccessSpecModel, fields: Sequence[Path], diagnostics: Diagnostics) -> None:
        super().__init__(spec, diagnostics)
        #: The conditions that a value in the object can violate.
        self.on_content = [each for each in self.where if each.path.root in _OBJECT_ROOTS]
        paths = fields or [
            path for each in self.on_content for path in each.paths if path.root in _OBJECT_ROOTS
        ]
        #: Whether it refuses a request whatever that writes.
        self.is_blanket = not paths
        self._guarded: list[FieldPath] = [field for path in paths for field in fields_of(path)] or [
            WHOLE_OBJECT
        ]
        # Fields that may be set at creation may be brought under the policy too.
        self.guards_entry = not fields or ("CREATE" in self.operations and not self.subresources)
        self.watch(())

    def watch(self, exemptions: Sequence[Criteria]) -> None:
        #: Where a write can bring an offending object under the policy.
        self.entrances = deciding_fields(self, exemptions) if self.guards_entry else []
        watched = self._guarded + self.entrances
        subresource_rules = (
            [] if self.subresources else [*subresources_reaching(self.kinds, self.operations, watched)]
        )
        if "binding" in (*self.subresources, *(rule.subresource for rule in subresource_rules)) or (
            ANY in self.subresources and super().selects(Target("", "v1", "Pod", "binding", "CREATE"))
        ):
            subresource_rules.append(LEGACY_BINDINGS)
        self.subresource_rules = tuple(dict.fromkeys(subresource_rules))

    def selects(self, target: Target) -> bool:
        for kind in self.kinds:
            version = target.version if self.is_blanket or kind.version == ANY else kind.version
            # A kind that could not be told from its resource may be this one.
            alike = target._replace(version=version, kind=target.kind or kind.kind)
            if kind.covers(*alike[:3]) and (super().selects(alike) or self._has_subresource_rule(alike)):
                return True
        return False

    def _has_subresource_rule(self, target: Target) -> bool:
        return bool(target.subresource) and any(
            rule.subresource == target.subresource
            and rule.group in (target.group, ANY)
            and rule.kind in (target.kind, ANY)
            for rule in self.subresource_rules
        )


class AccessPolicy(Policy):
    source = Source.ACCESS_POLICY
    match: AccessMatch

    def __init__(self, document: Document, lookup: Lookup, diagnostics: Diagnostics) -> None:
        model = validate(AccessPolicyModel, document.value, diagnostics)
        spec, diagnostics = model.spec, diagnostics.at("spec")
        self.fields = _parse_fields(spec, diagnostics.at("fields"))
        super().__init__(
            document, model.metadata.name, spec.mode, AccessMatch(spec, self.fields, diagnostics)
        )
        diagnostics.raise_problems()  # paths are checked by position, and against the kinds
        checker = PathChecker(self.match, lookup, reads_parent=True)
        checker.check_match(diagnostics)
        for index, field in enumerate(self.fields):
            checker.check(field, diagnostics.at("fields", index))
        self.is_about_a_change = bool(self.fields)
        self.extra_requests = self.match.subresource_rules
        self.message = spec.message.strip()
        allow = spec.allow or AllowModel()
        self._allowed_users, self._allowed_groups = Globs(allow.users), Globs(allow.groups)

    def may_read(self, field: FieldPath) -> bool:
        return True

    def watching(self, exemptions: Sequence[Criteria]) -> "AccessPolicy":
        wider = copy.copy(self)
        wider.match = copy.copy(self.match)
        wider.match.watch(exemptions)
        wider.extra_requests = wider.match.subresource_rules
        return self if wider.match.entrances == self.match.entrances else wider

    def allows(self, user: UserInfo) -> bool:
        return user.username in self._allowed_users or any(
            name in self._allowed_groups for name in user.groups
        )


def _parse_fields(spec: AccessSpecModel, diagnostics: Diagnostics) -> list[Path]:
    fields = []
    for index, text in enumerate(spec.fields or ()):
        with diagnostics.at(index).catching():
            path = parse_path(text, has_item=False)
            if path.root not in _OBJECT_ROOTS:
                raise InvalidValue(
                    f"a field starts at `object` or `containers`; test `{path.root}` in `match.where`"
                )
            fields.append(path)
    subresources = spec.match.subresources
    if fields and subresources and {ANY, *SUBRESOURCES}.isdisjoint(subresources):
        diagnostics.add(
            f"{', '.join(subresources)} changes no field, so nothing would be refused; remove `fields`"
        )
    return fields
