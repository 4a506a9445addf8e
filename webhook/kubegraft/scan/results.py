"""What a scan finds, and what it could not see. All of it is names and paths, and never a value."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import msgspec

from kubegraft.core.findings import Mode, Source
from kubegraft.manifests.inputs import Identity


class Verdict(StrEnum):
    CHANGE = "change"  # an update would change it
    RESTART = "restart"  # only a new object would get the change
    REFUSED = "refused"
    FAILED = "failed"
    UPCOMING = "upcoming"  # it has no Pods now, and its next one would be changed
    HELD = "held"  # not even a new object would get the change
    EXEMPT = "exempt"  # would be changed or refused, but for an Exemption

    @property
    def needs_attention(self) -> bool:
        return self not in (Verdict.UPCOMING, Verdict.HELD, Verdict.EXEMPT)


class ScanFinding(msgspec.Struct, frozen=True, omit_defaults=True):
    result: Verdict
    source: Source
    policy: str
    mode: Mode
    paths: tuple[str, ...] = ()
    message: str = ""
    exemption: str = ""
    rules: tuple[str, ...] = ()
    next: str = ""  # a kind, if the finding is about the next object that this workload would make

    @property
    def lines(self) -> list[tuple[str, str]]:
        """The reasons, each with its rule if it has one."""
        text = self.message or ", ".join(self.paths)
        return [(rule_of(line, self.rules), line) for line in text.split("\n")]

    def covers(self, other: "ScanFinding") -> bool:
        """Whether `other` adds nothing to it."""
        is_alike = (self.result, self.source, self.policy) == (other.result, other.source, other.policy)
        return is_alike and self.exemption == other.exemption and {*self.rules} >= {*other.rules}


def rule_of(line: str, rules: Iterable[str]) -> str:
    """Each line of a ValidationPolicy's message starts with `rule: ` or `rule (check): `."""
    return next((rule for rule in rules if line.startswith((f"{rule}: ", f"{rule} ("))), "")


class Reference(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    api_version: str
    kind: str
    name: str
    uid: str = ""


class Item(msgspec.Struct, rename="camel", omit_defaults=True):
    """One object and its findings."""

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str
    findings: list[ScanFinding]
    workload: Reference | None = None  # the top one that this Pod, ReplicaSet or Job was made for
    fix: str = ""  # after --fix: "fixed", or why not

    @property
    def identity(self) -> Identity:
        return Identity(self.api_version.rpartition("/")[0], self.kind, self.namespace, self.name)

    @property
    def listed_under(self) -> Reference:
        return self.workload or Reference(self.api_version, self.kind, self.name, self.uid)


class Gap(NamedTuple):
    """A kind that could not be listed, which may be `*`. With no kind, a policy that was left out."""

    message: str
    policies: tuple[str, ...]
    group: str = ""
    kind: str = ""
    is_expected: bool = False  # and so a warning, not an error
