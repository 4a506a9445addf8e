"""Findings as the sentences that a client reads."""

from collections.abc import Iterable, Sequence
from typing import Final

from kubegraft.core.errors import Problem
from kubegraft.core.findings import Finding, Mode, Outcome, Source, some_of

# The API server cuts warnings to this length once there are many.
_MAX_WARNING = 256
_MAX_TRAPS = 10

_VERBS = {
    (Outcome.REFUSED, True): "refuses this",
    (Outcome.REFUSED, False): "would refuse this",
    (Outcome.FAILED, True): "failed",
    (Outcome.FAILED, False): "would fail",
    (Outcome.IGNORED, True): "failed and was skipped",
    (Outcome.IGNORED, False): "would fail and be skipped",
    (Outcome.PATCHED, True): "changes",
    (Outcome.PATCHED, False): "would change",
}
# The same, for before the object's name.
_HEADINGS: Final = {
    key: verb.removesuffix(" this") if key[0] is Outcome.REFUSED else f"{verb} on"
    for key, verb in _VERBS.items()
}
# Reading a member from its enum takes as long as a call.
_ENFORCE: Final = Mode.ENFORCE
_EXEMPT: Final = Outcome.EXEMPT
_IGNORED: Final = Outcome.IGNORED
_GUARD: Final = Source.GUARD
_AUTHORIZATION_MODE: Final = Source.AUTHORIZATION_MODE


def refusal(findings: Iterable[Finding]) -> str:
    return "\n".join(map(paragraph, findings))


def warnings(findings: Iterable[Finding]) -> list[str]:
    return [_one_line(line) for finding in findings if _warns(finding) for line in sentences(finding)]


def _warns(finding: Finding) -> bool:
    mode, outcome = finding.mode, finding.outcome
    return outcome is _IGNORED if mode is _ENFORCE else mode is Mode.WARN and outcome is not _EXEMPT


def trap_warnings(name: str, traps: Sequence[Problem]) -> list[str]:
    """kubectl does not say which object a warning is about, and shows equal ones only once."""
    return [_one_line(f"{name}: {trap}") for trap in traps[:_MAX_TRAPS]]


def paragraph(finding: Finding) -> str:
    """Each rule that is broken has a line of its own."""
    if not finding.subject:
        return sentence(finding)
    return f"{_heading(finding)}:\n  " + finding.message.replace("\n", "\n  ")


def sentences(finding: Finding) -> list[str]:
    """One for each rule that is broken."""
    if not finding.subject:
        return [sentence(finding)]
    return [f"{_heading(finding)}: {line}" for line in finding.message.split("\n")]


def _heading(finding: Finding) -> str:
    if (outcome := finding.outcome) is _EXEMPT:
        return f'{_subject(finding)} is waived for {finding.subject} by Exemption "{finding.exemption}"'
    return f"{_subject(finding)} {_HEADINGS[outcome, finding.mode is _ENFORCE]} {finding.subject}"


def sentence(finding: Finding) -> str:
    """On one line."""
    if finding.subject:
        return f"{_heading(finding)}: " + finding.message.replace("\n", " | ")
    if finding.source is _AUTHORIZATION_MODE and finding.refuses and finding.outcome is Outcome.REFUSED:
        return finding.message  # worded as kube-apiserver words its own
    if finding.outcome is _EXEMPT:
        return f'{_subject(finding)} is waived by Exemption "{finding.exemption}": {finding.message}'
    if finding.outcome is Outcome.HELD:
        return f"{_subject(finding)} cannot change {finding.message}"
    said = f"{_subject(finding)} {_VERBS[finding.outcome, finding.mode is _ENFORCE]}"
    if finding.outcome is not Outcome.PATCHED:
        return f"{said}: {finding.message}" if finding.message else said
    return f"{said} {some_of(finding.changed_paths)}"


def _subject(finding: Finding) -> str:
    source, name = finding.source, finding.name
    if not name:
        return f"The {source} check"
    if source is _GUARD:
        return f"The --{name} guard"
    return name if source is _AUTHORIZATION_MODE else f'{source} "{name}"'


def _one_line(text: str) -> str:
    """The API server drops a warning that holds a control character."""
    cut = text if len(text) <= _MAX_WARNING else text[: _MAX_WARNING - 3] + "..."
    return cut if cut.isprintable() else "".join(each if each.isprintable() else " " for each in cut)
