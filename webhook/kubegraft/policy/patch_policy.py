"""A compiled PatchPolicy."""

from kubegraft.findings import Author
from kubegraft.manifests import Document
from kubegraft.policy.base import Policy
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching import Match
from kubegraft.policy.mistakes import Report
from kubegraft.policy.models import PatchPolicyModel
from kubegraft.policy.validation import validate


class PatchPolicy(Policy):
    author = Author.PATCH_POLICY

    def __init__(self, document: Document, lookup: Lookup, report: Report) -> None:
        model = validate(PatchPolicyModel, document.value, report)
        match = Match(model.spec, report.at("spec"), covers_ephemeral=True)
        super().__init__(document, model.metadata.name, model.spec.mode, match, model.spec.priority)
