"""Terms: what a JMESPath expression stands for, worked out without a request.

Kyverno evaluates an expression for each request. The converter reads it once into a term, such as "this
field, or else that constant". comparing.py turns a term into a condition, and values.py into a step's value.
"""

import msgspec

from kubegraft.convert.locations import Element, Location
from kubegraft.convert.logic import Formula
from kubegraft.core.jsonvalues import Json


class Term(msgspec.Struct, frozen=True):
    pass


class Constant(Term, frozen=True):
    value: Json


class Field(Term, frozen=True):
    path: Location


class Branch(Term, frozen=True):
    """The value, for each choice of the elements for which the condition holds."""

    elements: tuple[Element, ...]
    condition: Formula
    value: Term


class Listed(Term, frozen=True):
    """A list that a projection, a filter or a function has made."""

    branches: tuple[Branch, ...]


class Guarded(Term, frozen=True):
    """Null unless the condition holds."""

    condition: Formula
    term: Term
    #: Whether that null comes of a missing key, which is an error if it is the whole result.
    is_missing: bool = False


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


class Cased(Term, frozen=True):
    subject: Term
    is_upper: bool


class Split(Term, frozen=True):
    """The parts of a text, or one of them."""

    subject: Term
    separator: str
    index: int | None = None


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
