"""What PatchPolicies and AccessPolicies have in common."""

from typing import ClassVar

from kubegraft.findings import Author, Change, Finding, Mode, Outcome
from kubegraft.manifests import Document
from kubegraft.policy.matching.criteria import Match


class Policy:
    """Compiled once, and never changed afterwards."""

    author: ClassVar[Author]

    def __init__(self, document: Document, name: str, mode: str, match: Match, priority: int = 0) -> None:
        self.document = document
        self.name = name
        self.mode = Mode(mode)
        self.match = match
        #: Policies run in this order.
        self.rank = (priority, name)

    def finding(self, outcome: Outcome, message: str = "", changes: tuple[Change, ...] = ()) -> Finding:
        return Finding(self.author, self.name, self.mode, outcome, message, changes)

    def __repr__(self) -> str:
        return f"<{self.author} {self.name}>"
