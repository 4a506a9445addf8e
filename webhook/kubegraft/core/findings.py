"""What a policy, a guard or the authorization mode has to say about one request.

Findings reach logs, Events, metrics, warnings and audit annotations. So they hold names and paths, and never
a value from an object.
"""

from enum import StrEnum

import msgspec

_MAX_LISTED = 5


class Mode(StrEnum):
    ENFORCE = "Enforce"
    WARN = "Warn"
    AUDIT = "Audit"


class Source(StrEnum):
    PATCH_POLICY = "PatchPolicy"
    VALIDATION_POLICY = "ValidationPolicy"
    ACCESS_POLICY = "AccessPolicy"
    EXEMPTION = "Exemption"
    GUARD = "Guard"
    AUTHORIZATION_MODE = "AuthorizationMode"


class Outcome(StrEnum):
    """Under Warn and Audit, what would have happened."""

    PATCHED = "patched"
    REFUSED = "refused"
    FAILED = "failed"  # could not be evaluated, which refuses the request
    IGNORED = "ignored"  # could not be evaluated, and `failurePolicy: Ignore` dropped its changes
    HELD = "held"  # immutability, a controller or a conflict kept a change out
    EXEMPT = "exempt"  # would have been patched or refused, but for an Exemption


# Reading a member from its enum takes as long as a call, and each finding is asked several times.
_PATCHED, _HELD, _ENFORCE = Outcome.PATCHED, Outcome.HELD, Mode.ENFORCE
_REFUSALS = (Outcome.REFUSED, Outcome.FAILED)


class Change(msgspec.Struct, frozen=True, gc=False):
    step: int  # index into `spec.steps`
    path: str  # JSON Pointer


class Finding(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    source: Source = msgspec.field(name="author")  # its name in the `findings` audit annotation
    name: str
    mode: Mode
    outcome: Outcome
    message: str = ""
    changes: tuple[Change, ...] = ()
    code: int = 0  # the status of a refusal, where clients need another than the usual one
    exemption: str = ""  # the name of the one that made it exempt
    subject: str = ""  # such as `Deployment "web"`, if `message` has a line for each rule that it breaks

    @property
    def key(self) -> tuple[Source, bool, str]:
        """Equals the `key` of the policy that made it: kind, whether it is stored, and name."""
        return self.source, isinstance(self, StoredFinding), self.name

    @property
    def is_applied(self) -> bool:
        """Whether it is a patch that was really made."""
        return self.outcome is _PATCHED and self.mode is _ENFORCE

    @property
    def changed_paths(self) -> list[str]:
        return list(dict.fromkeys(change.path for change in self.changes))

    @property
    def refuses(self) -> bool:
        return self.mode is _ENFORCE and self.outcome in _REFUSALS


class StoredFinding(Finding, frozen=True):
    """From a policy that is stored in the cluster. Not a field, which would show in the audit annotation."""


def reported(findings: list[Finding]) -> list[Finding]:
    """Not a patch that was made, nor a change held back, which would be again at every update."""
    return [
        each
        for each in findings
        if (each.mode is not _ENFORCE if each.outcome is _PATCHED else each.outcome is not _HELD)
    ]


def some_of(names: list[str]) -> str:
    """For a message: the first few, and how many more."""
    others = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + others
