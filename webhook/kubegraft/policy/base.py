"""What PatchPolicies and AccessPolicies have in common."""

from typing import ClassVar

from kubegraft.core.findings import Change, Finding, Mode, Outcome, Source
from kubegraft.manifests import Document
from kubegraft.policy.matching.criteria import Match


class Policy:
    """Compiled once, and never changed afterwards."""

    source: ClassVar[Source]

    def __init__(self, document: Document, name: str, mode: str, match: Match, priority: int = 0) -> None:
        self.document = document
        self.name = name
        self.mode = Mode(mode)
        self.match = match
        #: Policies run in this order.
        self.rank = (priority, name)

    def finding(self, outcome: Outcome, message: str = "", changes: tuple[Change, ...] = ()) -> Finding:
        return Finding(self.source, self.name, self.mode, outcome, message, changes)

    def __repr__(self) -> str:
        return f"<{self.source} {self.name}>"
