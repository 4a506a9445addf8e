"""What every kind of policy provides, and what it may ask of the other kinds."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, Protocol, TypeAlias, TypeVar

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.findings import Finding, Mode, Source, StoredFinding
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import Request
from kubegraft.manifests import Document
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.criteria import Criteria, Match
from kubegraft.policy.stores import Query


class Stage(StrEnum):
    """Each is one webhook, served at the path of its name."""

    MUTATE = "mutate"
    VALIDATE = "validate"
    AUTHORIZE = "authorize"


class Policy:
    """Compiled once, and never changed. A file's policy and a stored one may share a kind and a name."""

    source: ClassVar[Source]
    #: The group, kind, subresource and operation of each request that it must be sent beside its `match`.
    extra_requests: Sequence[tuple[str, str, str, str]] = ()
    #: Whether it says who may set a field, so that an object which has the field is not at fault.
    is_about_a_change = False
    #: What an Exemption's `rules` can name.
    rule_names: Sequence[str] = ()

    def __init__(self, document: Document, name: str, mode: str, match: Match, priority: int = 0) -> None:
        self.document = document
        self.name = name
        self.mode = Mode(mode)
        self.match = match
        self.is_stored = not document.source  # in the cluster, and so in no file
        #: Takes the outcome, and then the other fields of a finding in their order.
        self.finding = partial(StoredFinding if self.is_stored else Finding, self.source, name, self.mode)
        self.key = (self.source, self.is_stored, name)
        #: Policies run in this order. No two of one kind have the same rank.
        self.rank = (priority, name, self.is_stored)

    @property
    def queries(self) -> dict[str, Query]:
        """What its look-ups need of the cluster, by their names."""
        return {name: each.query for name, each in self.match.lookups.items()}

    @cached_property
    def reads_managed_fields(self) -> bool:
        return self.may_read(("metadata", "managedFields"))

    def may_read(self, field: FieldPath) -> bool:
        """Whether this field of the object can bear on what it does."""
        conditions = (each for criteria in (self.match, *self.match.exclude) for each in criteria.where)
        return any(path.may_read(field) for each in conditions for path in each.paths)

    def watching(self, exemptions: Sequence[Criteria]) -> "Policy":
        """Itself, or a copy that is also sent the requests which can take an object out of these."""
        return self

    def __repr__(self) -> str:
        return f"<{self.source} {self.name}>"


class Evaluation(NamedTuple):
    #: The request's own object if nothing changed. Otherwise it shares parts with that and with the policies.
    object: JsonObject | None
    findings: list[Finding]


#: Applies all the policies of one kind to a request.
Evaluator: TypeAlias = Callable[[Request, Lookup], Evaluation]
AnyPolicy = TypeVar("AnyPolicy", bound=Policy)


class InForce(Protocol):
    """All the policies, as an evaluator sees them. It may call `mutate` only once it is evaluating."""

    def of_kind(self, kind: type[AnyPolicy]) -> list[AnyPolicy]: ...

    def mutate(self, request: Request, lookup: Lookup) -> Evaluation: ...
