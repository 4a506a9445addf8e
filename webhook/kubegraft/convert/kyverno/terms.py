"""What a JMESPath expression stands for, before any request is at hand."""

from dataclasses import dataclass

from kubegraft.convert.logic import ALWAYS, Formula, Location
from kubegraft.core.jsonvalues import Json


class Term:
    pass


@dataclass(frozen=True)
class Constant(Term):
    value: Json


@dataclass(frozen=True)
class Field(Term):
    """With `[*]` in its path, the list of all that the path finds."""

    path: Location


@dataclass(frozen=True)
class Items(Term):
    """Those items of these lists for which the condition holds."""

    lists: tuple[Location, ...]
    condition: Formula = ALWAYS


@dataclass(frozen=True)
class Fallback(Term):
    """`first || otherwise`, which also falls back from false and from what is empty."""

    first: Term
    otherwise: Term
    only_from_null: bool = False


@dataclass(frozen=True)
class Text(Term):
    parts: tuple[Term, ...]


@dataclass(frozen=True)
class Replaced(Term):
    subject: Term
    pattern: str
    replacement: str


@dataclass(frozen=True)
class Keys(Term):
    path: Location


@dataclass(frozen=True)
class Length(Term):
    subject: Term


@dataclass(frozen=True)
class Truth(Term):
    formula: Formula


@dataclass(frozen=True)
class Index(Term):
    """The `elementIndex` of the loop at this depth."""

    depth: int


@dataclass(frozen=True)
class Images(Term):
    """`images`, and then as far as they have been picked: a list, a container's image, and a part of that."""

    path: Location = ()
    part: str = ""


@dataclass(frozen=True)
class Unavailable(Term):
    """Declines a rule only if the rule uses it."""

    reason: str
