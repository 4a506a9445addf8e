"""Terms: what a JMESPath expression stands for, worked out without a request.

Kyverno evaluates an expression for each request. The converter reads it once into a term, such as "this
field, or else that constant". comparing.py turns a term into a condition, and values.py into a step's value.
"""

import msgspec

from kubegraft.convert.logic import ALWAYS, Formula, Location
from kubegraft.core.jsonvalues import Json


class Term(msgspec.Struct, frozen=True):
    pass


class Constant(Term, frozen=True):
    value: Json


class Field(Term, frozen=True):
    """With `[*]` in its path, the list of all that the path finds."""

    path: Location


class Items(Term, frozen=True):
    """Those items of these lists for which the condition holds."""

    lists: tuple[Location, ...]
    condition: Formula = ALWAYS


class Fallback(Term, frozen=True):
    """`first || otherwise`, which also falls back from false and from what is empty."""

    first: Term
    otherwise: Term
    only_from_null: bool = False


class Text(Term, frozen=True):
    parts: tuple[Term, ...]


class Replaced(Term, frozen=True):
    subject: Term
    pattern: str
    replacement: str


class Keys(Term, frozen=True):
    path: Location


class Length(Term, frozen=True):
    subject: Term


class Truth(Term, frozen=True):
    formula: Formula


class Index(Term, frozen=True):
    """The `elementIndex` of the loop at this depth."""

    depth: int


class Images(Term, frozen=True):
    """Kyverno's `images` variable, or something in it: a list, one container's image, or a part of that."""

    path: Location = ()
    part: str = ""


class Unavailable(Term, frozen=True):
    """Declines a rule only if the rule uses it."""

    reason: str
