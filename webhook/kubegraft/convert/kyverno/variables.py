"""The `{{ }}` in a rule's texts, and the names that they can use."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from kubegraft.convert.declining import Declined, understood
from kubegraft.convert.kyverno import lookups, models, terms
from kubegraft.convert.kyverno.comparing import is_there
from kubegraft.convert.kyverno.expressions import Reader
from kubegraft.convert.kyverno.functions import FIRST_MASK, LAST_MASK, MASK
from kubegraft.convert.kyverno.terms import Constant, Field, Index, Listed, Term, Text, Unavailable
from kubegraft.convert.kyverno.values import value_of
from kubegraft.convert.locations import ITEM, Location
from kubegraft.convert.logic import ALWAYS, Formula, all_of, reads
from kubegraft.convert.shapes import Shapes
from kubegraft.convert.steps import leaves
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.policy.values import as_text

_INNERMOST = re.compile(r"(?<!\\)\{\{((?:\{[^{}]*\}|[^{}])*)\}\}")
_REFERENCE = re.compile(r"(?<!\\)\$\([^ ]+\)")
_ESCAPE = re.compile(r"\\(?=\{\{.*?\}\}|\$\([^ ]+\))", re.DOTALL)
_LARGEST_TERM = 100_000
_BUILT_IN: dict[str, Term] = {"request": Field(("request",)), "images": terms.Images()}


class Variables:
    def __init__(self, shapes: Shapes, names: Mapping[str, Term] = _BUILT_IN, depth: int = 0) -> None:
        self.shapes = shapes
        self._names = names
        self.depth = depth
        self._masked: list[tuple[str, Term]] = []
        self._needs: list[Formula] = []

    def take_needs(self) -> Formula:
        """What must hold for Kyverno to evaluate all that was read since the last call, without an error."""
        needs = all_of(*self._needs)
        self._needs.clear()
        return needs

    def with_context(self, entries: Sequence[JsonObject]) -> "Variables":
        names = dict(self._names)
        inner = Variables(self.shapes, names, self.depth)
        for entry in entries:
            try:
                found = inner._context_entry(entry)
                term: Term = terms.Guarded(inner.take_needs(), found, is_missing=True)
                # An entry can use the previous one twice, so terms could grow exponentially.
                if len(repr(term)) > _LARGEST_TERM:
                    raise Declined("it is too large")
            except Declined as reason:
                inner.take_needs()
                term = Unavailable(f"context `{entry.get('name')}`: {reason}")
            names[str(entry.get("name"))] = term
        return inner

    def in_loop(self, items: Location) -> "Variables":
        """For a step whose `each` is that list."""
        outer = Variables(self.shapes.within(items), self._without_item(), self.depth)
        return outer.with_element(Field(ITEM))

    def with_element(self, element: Term) -> "Variables":
        own = {"element": element, "elementIndex": Index(self.depth)}
        names = {**self._names, **own, **{f"{name}{self.depth}": term for name, term in own.items()}}
        return Variables(self.shapes, names, self.depth + 1)

    def outside_loop(self, items: Location = ()) -> "Variables":
        """For a step that goes through other items than the loop's, or through none."""
        return Variables(self.shapes.within(items), self._without_item(), self.depth)

    def expression(self, text: str) -> Term:
        """The term for what stands between `{{` and `}}`."""
        with _naming(text):
            return self._reader().read(self.masked(text))

    def term(self, value: Json) -> Term:
        """A text that is one variable has that variable's type."""
        if isinstance(value, str):
            return self.unmasked(self.masked(value), typed=True)
        if isinstance(value, list) and "{{" in str(value):
            return Listed(tuple(terms.Branch((), ALWAYS, self.term(item)) for item in value))
        constant = _in_texts(value, self.value, self.key)
        if not all(isinstance(leaf, str | float | int | list | dict | None) for _, leaf in leaves(constant)):
            raise Declined("a list or a map that holds variables can only be a patch's value")
        return Constant(constant)

    def value(self, value: Json) -> Json:
        """The value as a step writes it, with a Copy or a Choice for each variable."""
        return _in_texts(value, lambda text: self._value_of_masked(self.masked(text)), self.key)

    def masked_value(self, value: Json) -> Json:
        """Like `value`, for something that was parsed from the result of `masked`."""
        return _in_texts(value, self._value_of_masked, lambda key: self._as_key(self.unmasked(key), key))

    def key(self, text: str) -> str:
        return self._as_key(self.term(text), text)

    def prose(self, text: str) -> str:
        """For a message, which shows no value from an object: a variable becomes the name of its field."""

        def named(variable: re.Match[str]) -> str:
            with suppress(Declined):
                if isinstance(term := self.expression(variable[1].strip()), Constant):
                    return str(as_text(term.value))
            field = variable[1].partition("|")[0].strip().replace('"', "")
            return f"<{re.sub(r'^request[.](object[.])?', '', field)}>"

        while (replaced := _INNERMOST.sub(named, text)) != text:
            text = replaced
        return " ".join(_ESCAPE.sub("", text).split())

    def masked(self, text: str) -> str:
        """Puts one character in the place of each variable, so that the text around them can be parsed."""
        if MASK.search(text):
            raise Declined("it holds a character for private use")
        while (replaced := _INNERMOST.sub(self._mask, text)) != text:
            text = replaced
        if reference := _REFERENCE.search(text):
            raise Declined(f"`{reference[0]}` is a reference to another part of the rule")
        return _ESCAPE.sub("", text)

    def as_text(self, mask: str) -> str:
        """A mask for the same variable, turned into text."""
        source, term = self._masked[ord(mask) - FIRST_MASK]
        return self._new_mask(source, Text((term,)))

    def unmasked(self, text: str, *, typed: bool = False) -> Term:
        pieces = filter(None, MASK.split(text))
        parts = [self._masked[ord(p) - FIRST_MASK][1] if MASK.match(p) else Constant(p) for p in pieces]
        if typed and len(parts) == 1:
            return parts[0]
        joined = Text(tuple(parts))
        return Constant(value_of(joined, self.shapes)) if all(type(p) is Constant for p in parts) else joined

    def _reader(self) -> Reader:
        return Reader(self._names, self.shapes, self.unmasked, self._needs)

    def _mask(self, variable: re.Match[str]) -> str:
        source = self._source(variable[0])
        with _naming(source):
            term = self._reader().read(variable[1].strip())
        return self._new_mask(source, term)

    def _new_mask(self, source: str, term: Term) -> str:
        if FIRST_MASK + len(self._masked) > LAST_MASK:
            raise Declined("it has too many variables")
        self._masked.append((source, term))
        return chr(FIRST_MASK + len(self._masked) - 1)

    def _source(self, masked: str) -> str:
        return MASK.sub(lambda mask: self._masked[ord(mask[0]) - FIRST_MASK][0], masked)

    def _value_of_masked(self, text: str) -> Json:
        with _naming(self._source(text)):
            return value_of(self.unmasked(text, typed=True), self.shapes)

    def _as_key(self, term: Term, text: str) -> str:
        if not isinstance(term, Constant) or not isinstance(term.value, str):
            raise Declined(f"the key `{self._source(text)}` has a variable, and `$from` gives only values")
        return term.value

    def _context_entry(self, entry: JsonObject) -> Term:
        name, read = str(entry.get("name")), self._reader().read
        if sources := sorted(entry.keys() - {"name", "variable", "configMap", "apiCall"}):
            raise Declined(f"`{sources[0]}` reads from outside the cluster's objects, which a look-up cannot")
        if "configMap" in entry:
            source = understood(models.ConfigMap, entry["configMap"])
            found = lookups.config_map(name, self.term(source.namespace), self.term(source.name), self.shapes)
            self._needs.append(self.shapes.exists(found))
            return Field(found)
        if "apiCall" in entry:
            call = understood(models.ApiCall, entry["apiCall"], "apiCall")
            response = lookups.api_call(name, self.masked(call.url_path), self.unmasked, self.shapes)
            if call.default is not None and isinstance(response, Field):
                raise Declined("the `default` of an `apiCall` has no counterpart")
            self._needs.append(is_there(response, self.shapes))
            return read(self.masked(call.jmes_path or "@"), response)
        variable = understood(models.Variable, entry.get("variable"))
        if variable.value is None:
            term = self.expression(variable.jmes_path)
        else:
            term = read(self.masked(variable.jmes_path or "@"), self.term(variable.value))
        if variable.default is None or (isinstance(term, Constant) and term.value is not None):
            self._needs.append(is_there(term, self.shapes))
            return term
        if (needs := self.take_needs()) != is_there(term, self.shapes):
            term = term if needs == ALWAYS else terms.Guarded(needs, term)
        return terms.Fallback(term, self.term(variable.default), only_from_null=True)

    def _without_item(self) -> dict[str, Term]:
        """The variables, with those that read the current loop's element made unavailable."""
        reason = Unavailable("a step can use an element only to change that same element")
        return {name: reason if reads(term, ITEM[0]) else term for name, term in self._names.items()}


def _in_texts(value: Json, convert: Callable[[str], Json], convert_key: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {convert_key(key): _in_texts(member, convert, convert_key) for key, member in value.items()}
    if isinstance(value, list):
        return [_in_texts(item, convert, convert_key) for item in value]
    return convert(value) if isinstance(value, str) else value


@contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except Declined as reason:
        raise Declined(f"`{source}`: {reason}") from None
