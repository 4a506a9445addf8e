"""A compiled AccessPolicy."""

from collections.abc import Sequence

from kubegraft.findings import Author
from kubegraft.manifests import Document
from kubegraft.policy.access.doors import (
    LABELS,
    LEGACY_BINDINGS,
    SUBRESOURCES,
    WHOLE_OBJECT,
    Door,
    Place,
    places_of,
    side_doors,
)
from kubegraft.policy.access.models import AccessPolicyModel, AccessSpecModel, AllowModel
from kubegraft.policy.base import Policy
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.conditions import parse_path
from kubegraft.policy.matching.criteria import Match
from kubegraft.policy.matching.kinds import ANY
from kubegraft.policy.matching.path_checks import PathChecker
from kubegraft.policy.matching.paths import Path
from kubegraft.policy.matching.patterns import Globs
from kubegraft.policy.matching.scope import Target
from kubegraft.policy.mistakes import Mistake, Report
from kubegraft.policy.validation import validate
from kubegraft.request import UserInfo

_OBJECT_ROOTS = ("object", "containers")


class AccessMatch(Match):
    """Also selects every other way to the same change: side doors, and other versions of the kind."""

    def __init__(self, spec: AccessSpecModel, fields: Sequence[Path], report: Report) -> None:
        super().__init__(spec, report)
        #: The conditions that a value in the object can offend against.
        self.on_content = [each for each in self.where if each.path.root in _OBJECT_ROOTS]
        paths = fields or [each.path for each in self.on_content]
        #: Whether it refuses a request whatever that writes.
        self.is_blanket = not paths
        watched: list[Place] = [place for path in paths for place in places_of(path)] or [WHOLE_OBJECT]
        if not fields and (self.object_selector or (self.namespace_selector and self._has_namespaces())):
            watched.append(LABELS)  # a new label can bring an offence under the policy
        doors = [] if self.subresources else [*side_doors(self.kinds, self.operations, watched)]
        if "binding" in (*self.subresources, *(door.subresource for door in doors)) or (
            ANY in self.subresources and super().selects(Target("", "v1", "Pod", "binding", "CREATE"))
        ):
            doors.append(LEGACY_BINDINGS)
        self.doors = tuple(dict.fromkeys(doors))

    def selects(self, target: Target) -> bool:
        for kind in self.kinds:
            version = target.version if self.is_blanket or kind.version == ANY else kind.version
            # A kind that could not be told from its resource may be this one.
            alike = target._replace(version=version, kind=target.kind or kind.kind)
            if kind.covers(*alike[:3]) and (super().selects(alike) or self._has_door(alike)):
                return True
        return False

    def _has_door(self, target: Target) -> bool:
        return bool(target.subresource) and any(
            door.subresource == target.subresource
            and door.group in (target.group, ANY)
            and door.kind in (target.kind, ANY)
            for door in self.doors
        )

    def _has_namespaces(self) -> bool:
        return any(kind.covers("", "v1", "Namespace") for kind in self.kinds)


class AccessPolicy(Policy):
    author = Author.ACCESS_POLICY
    match: AccessMatch

    def __init__(self, document: Document, lookup: Lookup, report: Report) -> None:
        model = validate(AccessPolicyModel, document.value, report)
        spec, report = model.spec, report.at("spec")
        self.fields = _parse_fields(spec, report.at("fields"))
        super().__init__(document, model.metadata.name, spec.mode, AccessMatch(spec, self.fields, report))
        report.raise_problems()  # paths are checked by position, and against the kinds
        checker = PathChecker(self.match, lookup, reads_parent=True)
        checker.check_match(report)
        for index, field in enumerate(self.fields):
            checker.check(field, report.at("fields", index))
        self.message = spec.message.strip()
        allow = spec.allow or AllowModel()
        self._allowed_users, self._allowed_groups = Globs(allow.users), Globs(allow.groups)

    @property
    def doors(self) -> tuple[Door, ...]:
        """What the webhook has to be registered for, beside `match`."""
        return self.match.doors

    def allows(self, user: UserInfo) -> bool:
        return user.username in self._allowed_users or any(
            name in self._allowed_groups for name in user.groups
        )


def _parse_fields(spec: AccessSpecModel, report: Report) -> list[Path]:
    fields = []
    for index, text in enumerate(spec.fields or ()):
        with report.at(index).catching():
            path = parse_path(text, has_item=False)
            if path.root not in _OBJECT_ROOTS:
                raise Mistake(
                    f"a field starts at `object` or `containers`; test `{path.root}` in `match.where`"
                )
            fields.append(path)
    subresources = spec.match.subresources
    if fields and subresources and {ANY, *SUBRESOURCES}.isdisjoint(subresources):
        report.add(
            f"{', '.join(subresources)} changes no field, so nothing would be refused; remove `fields`"
        )
    return fields
