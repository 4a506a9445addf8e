"""The directives in a step's values: `$from` and `$delete`."""

import re
from collections.abc import Callable

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.core.suggestions import closest, suggest
from kubegraft.patch.objects import without_nulls
from kubegraft.patch.operations import MAX_COPIED_BYTES
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.conditions import parse_path
from kubegraft.policy.expressions.context import EvalContext
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.expressions.regex import compile_pattern
from kubegraft.policy.values import as_text

_SOURCE_KEYS = ("$from", "$else", "$replace")
_STRATEGIC = re.compile(r"\$(patch|retainKeys|setElementOrder/.*|deleteFromPrimitiveList/.*)")
_GROUP = re.compile(r"\$(?:(\$)|([0-9]+)|\{(\w+)\})")

#: Stands for an `$else` that was not given, since None deletes.
NOTHING = object()

TOO_LARGE = f"policies would add more than {MAX_COPIED_BYTES >> 20} MiB to the object"


class StepFailed(Exception):
    """The text names paths, and never a value from an object."""


class Replacement:
    """A `$replace`."""

    def __init__(self, spec: Json) -> None:
        if type(spec) is not dict or set(spec) != {"pattern", "with"}:
            raise InvalidValue("takes `pattern` and `with`, and nothing else")
        if type(spec["pattern"]) is not str or type(spec["with"]) is not str:
            raise InvalidValue("`pattern` and `with` must be strings; put them in quotes")
        self._pattern = compile_pattern(spec["pattern"])
        self._parts: list[bytes | int] = []
        end = 0
        for reference in _GROUP.finditer(spec["with"]):
            self._parts += spec["with"][end : reference.start()].encode(), self._part(reference)
            end = reference.end()
        self._parts.append(spec["with"][end:].encode())

    def __call__(self, value: Json) -> Json:
        if type(value) is list:
            return [self(item) for item in value]
        if (text := as_text(value)) is None:
            raise StepFailed("`$replace` needs text, but `$from` found a map")
        data, result, end = text.encode(), bytearray(), None
        for match in self._pattern.finditer(data):
            deadline.check()
            start, stop = match.span()
            # As in Go: no empty match right after another match, nor in the middle of a character.
            if start == stop and (start == end or data[start : start + 1] in _CONTINUATION_BYTES):
                continue
            result += data[end:start]
            for part in self._parts:
                result += part if isinstance(part, bytes) else match[part] or b""
                if len(result) > MAX_COPIED_BYTES:
                    raise StepFailed(TOO_LARGE)
            end = stop
        return (result + data[end:]).decode()

    def _part(self, reference: re.Match[str]) -> bytes | int:
        if reference[1]:
            return b"$"
        name = reference[2] or reference[3]
        if not name.isdecimal():
            # `${VAR}` stays as typed, unless the pattern has a group of that name.
            group: int | None = self._pattern.groupindex.get(name.encode())
            return group or reference[0].encode()
        if len(name) > 4 or int(name) > self._pattern.groups:
            raise InvalidValue(
                f"the pattern has no group {name}; write `${{1}}0` or `$$` if that is what you meant"
            )
        return int(name)


_CONTINUATION_BYTES = frozenset(bytes([byte]) for byte in range(0x80, 0xC0))


class Copy:
    """A `$from`. `otherwise` is a template, or NOTHING."""

    def __init__(
        self, path: Path, otherwise: Json, replacement: Replacement | None, diagnostics: Diagnostics
    ) -> None:
        self.path = path
        self.otherwise = otherwise
        self.replacement = replacement
        self.diagnostics = diagnostics
        #: The schema types that its value may have, once the load checks have found out. Empty if unknown.
        self.types: frozenset[str] = frozenset()

    def read(self, context: EvalContext) -> Json:
        """None if it finds nothing. A copied null must not delete, so there is none in the result."""
        found = self.path.find(context)
        value = ([each for each in found if each is not None] or None) if self.path.has_wildcard else found[0]
        if value is not None and self.replacement:
            value = self.replacement(value)
        return without_nulls(value) if isinstance(value, dict | list) else value


class Parser:
    """Makes a template: plain JSON in which None deletes, and a Copy stands for a value."""

    def __init__(self, verb: str, *, has_item: bool) -> None:
        self._verb = verb
        self._has_item = has_item

    def parse(self, value: Json, diagnostics: Diagnostics) -> Json:
        if type(value) is list:
            return [self._item(item, diagnostics.at(index)) for index, item in enumerate(value)]
        if type(value) is not dict:
            return value
        if "$from" in value:
            return self._source(value, diagnostics)
        if "$delete" in value:
            return self._deletion(value, diagnostics.at("$delete"))
        for key in value:
            if key.startswith("$"):
                self._check_dollar_key(key, diagnostics.at(key))
        return {key: self.parse(member, diagnostics.at(key)) for key, member in value.items()}

    def _item(self, value: Json, diagnostics: Diagnostics) -> Json:
        item = self.parse(value, diagnostics)
        if item is None and self._verb in ("ensure", "default") and type(value) is not dict:
            diagnostics.add("is empty; remove it")
        elif type(value) is dict and value.keys() == {"$delete"}:
            diagnostics.add(_NOT_FOR_ITEMS)
        return item

    def _deletion(self, value: JsonObject, diagnostics: Diagnostics) -> None:
        if len(value) > 1:
            diagnostics.add(f"must stand alone, as a field's value; {_NOT_FOR_ITEMS}")
        elif value["$delete"] is not True:
            diagnostics.add("can only be true")
        elif self._verb == "json":
            diagnostics.add("does not work in a `json` step; use `op: remove`")

    def _source(self, value: JsonObject, diagnostics: Diagnostics) -> Copy | None:
        for key in value:
            if key not in _SOURCE_KEYS:
                diagnostics.at(key).add(f"cannot stand beside `$from`; {suggest(key, _SOURCE_KEYS[1:])}")
        replacement = None
        if "$replace" in value:
            with diagnostics.at("$replace").catching():
                replacement = Replacement(value["$replace"])
        otherwise = self.parse(value["$else"], diagnostics.at("$else")) if "$else" in value else NOTHING
        with diagnostics.at("$from").catching():
            if type(value["$from"]) is not str:
                raise InvalidValue("must be a path, such as `object.metadata.name`")
            path = parse_path(value["$from"], has_item=self._has_item)
            return Copy(path, otherwise, replacement, diagnostics)
        return None

    def _check_dollar_key(self, key: str, diagnostics: Diagnostics) -> None:
        """Others, such as the `$ref` of a JSON Schema, are data."""
        if key in _SOURCE_KEYS:
            diagnostics.add("needs a `$from` beside it")
        elif _STRATEGIC.fullmatch(key):
            if self._verb != "strategic":
                diagnostics.add(f"works only in a `strategic` step, not in `{self._verb}`")
        elif match := closest(key, (*_SOURCE_KEYS, "$delete"), cutoff=0.75):
            diagnostics.add(f"is not a known directive; did you mean `{match}`?")


_NOT_FOR_ITEMS = "to drop an item from a list, use `each`, `where` and `remove: true`"


def copies_in(template: Json) -> list[Copy]:
    if isinstance(template, Copy):
        return [template, *copies_in(template.otherwise)]
    members = template.values() if type(template) is dict else template if type(template) is list else ()
    return [source for member in members for source in copies_in(member)]


class Unfilled(Exception):
    """A `$from` without `$else` found nothing."""


def fill(template: Json, found: Callable[[Copy], Json]) -> Json:
    if type(template) is dict:
        return {key: fill(member, found) for key, member in template.items()}
    if type(template) is list:
        # An `$else: {$delete: true}` leaves its item out.
        filled = [(fill(item, found), item) for item in template]
        return [value for value, item in filled if value is not None or item is None]
    if not isinstance(template, Copy):
        return template
    if (value := found(template)) is not None:
        return value
    if template.otherwise is NOTHING:
        raise Unfilled
    return fill(template.otherwise, found)
