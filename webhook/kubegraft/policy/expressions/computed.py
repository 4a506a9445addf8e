"""Computed values: `$from` and `$join`, for steps, patterns and conditions alike.

    if is_computed(written):
        computed = parse_computed(written, diagnostics, has_item=True)  # None after a mistake
        checker.check_computed(computed, items)  # a PathChecker: checks the paths, and fills in `types`
        value = computed.evaluate(context)  # None if it finds nothing

Evaluating raises StepFailed for a value that does not convert, and LookupFailed. Both are safe to show.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import re2

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.core.suggestions import suggest
from kubegraft.kube.schemas import TYPES
from kubegraft.patch.objects import without_nulls
from kubegraft.patch.operations import MAX_COPIED_BYTES
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.context import EvalContext, StepFailed
from kubegraft.policy.expressions.conversions import TOO_LARGE, As, Conversion, Replace, Split, Times
from kubegraft.policy.expressions.paths import Path, parse_path
from kubegraft.policy.values import as_text

#: Stands for an `$else` that was not given, since None deletes.
NOTHING = object()
#: Parses the value of an `$else` to a template: plain JSON in which a Computed may stand for a value.
ParseElse: TypeAlias = Callable[[Json, Diagnostics], Json]

_CONVERSIONS = (Replace, Split, Times, As)  # in the order that they apply
BESIDE_FROM = ("$else", *(each.key for each in _CONVERSIONS))


class Computed:
    """A node of the tree. `str()` names it for a message, and holds nothing that it found."""

    #: The schema types that its value may have, `$else` aside. Empty if unknown, and until it is checked.
    types: frozenset[str] = frozenset()

    def __init__(self, otherwise: Json, diagnostics: Diagnostics) -> None:
        #: Its `$else`: a template, or NOTHING.
        self.otherwise = otherwise
        self.diagnostics = diagnostics

    @property
    def paths(self) -> list[Path]:
        """All that it may read: in its parts, its `$else` and its `[PATH]` keys too."""
        return [path for each in nodes_in(self) if isinstance(each, Copy) for path in each.path.reads]

    @abstractmethod
    def read(self, context: EvalContext) -> Json:
        """Without its `$else`. None if it finds nothing."""

    def evaluate(self, context: EvalContext) -> Json:
        """None if it finds nothing. A path with `[*]` gives a list of all that it finds."""
        value = self.read(context)
        return (
            evaluated(self.otherwise, context) if value is None and self.otherwise is not NOTHING else value
        )

    def evaluate_regex(self, context: EvalContext) -> Json:
        """Like `evaluate`, where the result is to be a regular expression. See `Join`."""
        return self.evaluate(context)

    def index(self) -> None:
        """At load, once it is checked: prepares `evaluate_among`."""

    def evaluate_among(self, context: EvalContext, texts: Sequence[str]) -> Json:
        """Like `evaluate`, to ask which of these texts a list holds: an index may leave out the rest."""
        return self.evaluate(context)


class Copy(Computed):
    """A `$from`."""

    def __init__(
        self, path: Path, conversions: Sequence[Conversion], otherwise: Json, diagnostics: Diagnostics
    ) -> None:
        super().__init__(otherwise, diagnostics)
        self.path = path
        self.conversions = conversions

    def read(self, context: EvalContext) -> Json:
        return self._value_of(self.path.find(context))

    def index(self) -> None:
        if not self.conversions and self.otherwise is NOTHING:
            self.path.index()

    def evaluate_among(self, context: EvalContext, texts: Sequence[str]) -> Json:
        if self.path.indexed is None:
            return self.evaluate(context)
        return self._value_of(self.path.find_among(context, texts))

    def _value_of(self, found: list[Json]) -> Json:
        """A copied null must not delete, so there is none in the result."""
        value = ([each for each in found if each is not None] or None) if self.path.has_wildcard else found[0]
        if value is not None:
            for convert in self.conversions:
                value = convert(value)
        return without_nulls(value) if type(value) in (dict, list) else value

    def infer_types(self, found: Sequence[str | None]) -> None:
        """From the schema types of what its path finds."""
        types: Sequence[str | None] = ["array"] if self.path.has_wildcard else found
        for each in self.conversions:
            if types and all(given in each.refuses for given in types):
                self.diagnostics.at(each.key).add(f"cannot take `{self.path}`, which is {TYPES[types[0]][1]}")
            types = [each.gives(given) for given in types]
        self.types = frozenset() if None in types else frozenset(filter(None, types))

    def __str__(self) -> str:
        factors = (f" times {each.written}" for each in self.conversions if isinstance(each, Times))
        return f"{self.path}{''.join(factors)}"


class Join(Computed):
    """A `$join`. In a regular expression, a copied part stands for itself, unless it has a `$replace`."""

    types = frozenset({"string"})
    #: A template for the same map as plain data, if 0.1.0 could have taken it so. See `templates`.
    as_data: Json = None

    def __init__(self, parts: Sequence[str | Computed], otherwise: Json, diagnostics: Diagnostics) -> None:
        super().__init__(otherwise, diagnostics)
        self.parts = parts

    @property
    def mistake(self) -> str:
        """What is wrong with its parts' types, once they are checked."""
        for part in self.parts:
            if isinstance(part, Computed) and part.types and part.types <= {"array", "object"}:
                return f"has `{part}`, which is a list or a map, and `$join` needs text"
        return ""

    def read(self, context: EvalContext) -> Json:
        return self._join(lambda part: part.evaluate(context))

    def evaluate_regex(self, context: EvalContext) -> Json:
        def quoted(part: Computed) -> Json:
            if not isinstance(part, Copy) or any(isinstance(each, Replace) for each in part.conversions):
                return part.evaluate_regex(context)
            return value if (text := as_text(value := part.evaluate(context))) is None else re2.escape(text)

        return self.evaluate(context) if (joined := self._join(quoted)) is None else joined

    def _join(self, value_of: Callable[[Computed], Json]) -> str | None:
        texts, size = [], 0
        for part in self.parts:
            if (value := part if isinstance(part, str) else value_of(part)) is None:
                return None
            if (text := as_text(value)) is None:
                raise StepFailed(f"`$join` needs text, which `{part}` is not")
            if (size := size + len(text)) > MAX_COPIED_BYTES:
                raise StepFailed(TOO_LARGE)
            texts.append(text)
        return "".join(texts)

    def __str__(self) -> str:
        return " + ".join(f'"{part}"' if isinstance(part, str) else str(part) for part in self.parts)


def is_computed(value: Json) -> bool:
    """Whether a value in a policy is written as a computed one."""
    return type(value) is dict and ("$from" in value or "$join" in value)


def parse_computed(
    value: JsonObject, diagnostics: Diagnostics, *, has_item: bool, parse_else: ParseElse | None = None
) -> Computed | None:
    """For a value that `is_computed`. None if it is too faulty to go on with; `diagnostics` then says why."""
    form, beside = ("$from", BESIDE_FROM) if "$from" in value else ("$join", ("$else",))
    for key in value:
        if key != form and key not in beside:
            remedy = "put it beside a part's `$from`" if key in BESIDE_FROM else suggest(key, beside)
            diagnostics.at(key).add(f"cannot stand beside `{form}`; {remedy}")
    otherwise = value.get("$else", NOTHING)
    if otherwise is not NOTHING and parse_else:
        otherwise = parse_else(otherwise, diagnostics.at("$else"))
    elif otherwise is not NOTHING:
        otherwise = _parse_within(otherwise, diagnostics.at("$else"), has_item)
    with diagnostics.at(form).catching():
        if form == "$join":
            return Join(_parse_parts(value[form], diagnostics.at(form), has_item), otherwise, diagnostics)
        if type(value[form]) is not str:
            raise InvalidValue("must be a path, such as `object.metadata.name`")
        path = parse_path(value[form], has_item=has_item)
        return Copy(path, _parse_conversions(value, path, diagnostics), otherwise, diagnostics)
    return None


def _parse_conversions(value: JsonObject, path: Path, diagnostics: Diagnostics) -> list[Conversion]:
    conversions: list[Conversion] = []
    for kind in _CONVERSIONS:
        if kind.key in value:
            with diagnostics.at(kind.key).catching():
                conversions.append(each := kind(value[kind.key], path))
                if isinstance(each, Times):
                    each.is_whole = value.get("$as") == "integer"
    return conversions


def _parse_parts(parts: Json, diagnostics: Diagnostics, has_item: bool) -> list[str | Computed]:
    if type(parts) is not list or not parts:
        raise InvalidValue("must be a list of the parts, such as `[web-, {$from: request.namespace}]`")
    parsed: list[str | Computed] = []
    for index, part in enumerate(parts):
        if is_computed(part):
            parsed.append(parse_computed(part, diagnostics.at(index), has_item=has_item) or "")
        elif (text := as_text(part)) is None:
            diagnostics.at(index).add("must be text, a number, a boolean, a `$from` or a `$join`")
        else:
            parsed.append(text)
    return parsed


def _parse_within(value: Json, diagnostics: Diagnostics, has_item: bool) -> Json:
    if is_computed(value):
        return parse_computed(value, diagnostics, has_item=has_item)
    if type(value) is dict:
        return {key: _parse_within(member, diagnostics.at(key), has_item) for key, member in value.items()}
    if type(value) is list:
        return [_parse_within(item, diagnostics.at(index), has_item) for index, item in enumerate(value)]
    return value


def computed_in(template: Json, *, with_else: bool = True) -> list[Computed]:
    """Those that `fill` asks about."""
    if isinstance(template, Computed):
        return [template, *computed_in(template.otherwise)] if with_else else [template]
    members = template.values() if type(template) is dict else template if type(template) is list else ()
    return [each for member in members for each in computed_in(member, with_else=with_else)]


def nodes_in(template: Json) -> Iterator[Computed]:
    """The parts of a `$join` too, before the `$join` itself."""
    for each in computed_in(template):
        if isinstance(each, Join):
            yield from nodes_in(list(each.parts))
        yield each


class Unfilled(Exception):
    """A computed value without `$else` found nothing."""


def fill(template: Json, found: Callable[[Computed], Json]) -> Json:
    if type(template) is dict:
        return {key: fill(member, found) for key, member in template.items()}
    if type(template) is list:
        # An `$else: {$delete: true}` leaves its item out.
        filled = [(fill(item, found), item) for item in template]
        return [value for value, item in filled if value is not None or item is None]
    if not isinstance(template, Computed):
        return template
    if (value := found(template)) is not None:
        return value
    if template.otherwise is NOTHING:
        raise Unfilled
    return fill(template.otherwise, found)


def evaluated(template: Json, context: EvalContext) -> Json:
    """None if one of its computed values finds nothing."""
    try:
        return fill(template, lambda each: each.read(context))
    except Unfilled:
        return None
