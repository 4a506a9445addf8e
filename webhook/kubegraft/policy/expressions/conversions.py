"""What may stand beside a `$from`: `$replace`, `$split`, `$times` and `$as`.

Each raises InvalidValue if its argument is wrong. Given a list, each converts the items.
"""

import re
from abc import ABC, abstractmethod
from fractions import Fraction

import msgspec

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, too_deep
from kubegraft.core.suggestions import suggest
from kubegraft.kube import quantities
from kubegraft.kube.quantities import BILLION
from kubegraft.patch.operations import MAX_COPIED_BYTES
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.expressions.regex import compile_pattern
from kubegraft.policy.values import as_text

TOO_LARGE = f"policies would add more than {MAX_COPIED_BYTES >> 20} MiB to the object"

_GROUP = re.compile(r"\$(?:(\$)|([0-9]+)|\{(\w+)\})")
_CONTINUATION_BYTES = frozenset(bytes([byte]) for byte in range(0x80, 0xC0))
_INT64 = 2**63


class Conversion(ABC):
    key: str
    #: The schema types that it cannot take. For 0.1.0's `$replace`, that shows only when it runs.
    refuses: tuple[str, ...] = ("object",)

    def __init__(self, path: Path) -> None:
        self._path = path

    def __call__(self, value: Json) -> Json:
        if type(value) is not list:
            return self._convert(value)
        deadline.check()
        return [self(item) for item in value]

    def gives(self, given: str | None) -> str | None:
        """The schema type of its result, from that of its input. None is any type."""
        return given

    @abstractmethod
    def _convert(self, value: Json) -> Json: ...

    def _failure(self, needed: str) -> StepFailed:
        return StepFailed(f"`{self.key}` needs {needed}, which `{self._path}` is not")


class Replace(Conversion):
    key = "$replace"
    refuses = ()

    def __init__(self, spec: Json, path: Path) -> None:
        super().__init__(path)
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

    def gives(self, given: str | None) -> str | None:
        return given if given in (None, "array") else "string"

    def _convert(self, value: Json) -> Json:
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


class Split(Conversion):
    key = "$split"

    def __init__(self, separator: Json, path: Path) -> None:
        super().__init__(path)
        if type(separator) is not str or not separator:
            raise InvalidValue('must be the text between the parts, such as ","')
        self._separator = separator

    def __call__(self, value: Json) -> Json:
        deadline.check()
        return (
            [part for item in value for part in self(item)] if type(value) is list else self._convert(value)
        )

    def gives(self, given: str | None) -> str | None:
        return "array"

    def _convert(self, value: Json) -> Json:
        if (text := as_text(value)) is None:
            raise self._failure("text")
        # The line break that ends a YAML block starts no further part.
        return [part.strip() for part in text.strip().split(self._separator)] if text.strip() else []


class Times(Conversion):
    key = "$times"
    refuses = ("object", "boolean")

    def __init__(self, factor: Json, path: Path) -> None:
        super().__init__(path)
        if type(factor) not in (int, float) or (amount := quantities.parse(factor)) is None:
            raise InvalidValue("must be a number without quotes, such as 0.75")
        self.written = factor
        self._numerator, self._denominator = amount.numerator, amount.denominator * BILLION
        *_, parent, field = ("", "", *path.segments)
        self._is_cpu = field == "cpu"
        self._is_resource = parent in ("limits", "requests") and isinstance(field, str)
        #: Whether even a result such as half a core is rounded down to a whole number.
        self.is_whole = False

    def gives(self, given: str | None) -> str | None:
        return "integer" if given == "number" else given

    def _convert(self, value: Json) -> Json:
        if (amount := _billionths(value)) is None:
            raise self._failure("a number or a quantity")
        amount *= self._numerator
        if max(amount, -amount) >= _INT64 * self._denominator:
            raise self._failure("a smaller number")
        text = str(value).strip()
        if not self.is_whole and self._has_thousandths(value, text):
            return quantities.canonical(f"{amount * 1000 // self._denominator}m")
        whole = amount // self._denominator
        if type(value) is not str:
            return whole
        if text.endswith("i") and whole % 1024 == 0:
            return quantities.canonical(f"{whole // 1024}Ki")
        return quantities.canonical(whole) if text[-1].isalpha() and text[-1] != "i" else str(whole)

    def _has_thousandths(self, value: Json, text: str) -> bool:
        """Half of one core is 500m, but there is no half of a byte or of a GPU."""
        if self._is_cpu or self._is_resource:
            return self._is_cpu
        return type(value) is str and text[-1] in "0123456789num"


class As(Conversion):
    key = "$as"
    _TYPES = ("integer", "boolean", "string", "json")

    def __init__(self, name: Json, path: Path) -> None:
        super().__init__(path)
        if name not in self._TYPES:
            raise InvalidValue(f"is not a type; {suggest(str(name), self._TYPES)}")
        self.type: str = name
        self.refuses = {"integer": ("object", "boolean"), "json": ()}.get(name, ("object",))

    def gives(self, given: str | None) -> str | None:
        return None if self.type == "json" else given if given in (None, "array") else self.type

    def _convert(self, value: Json) -> Json:
        if self.type == "json":
            return self._parse(value) if type(value) is str else value
        if self.type == "integer":
            amount = _billionths(value)
            if amount is None or amount % BILLION or abs(amount // BILLION) >= _INT64:
                raise self._failure("a whole number or quantity")
            return amount // BILLION
        text = as_text(value)
        if self.type == "boolean":
            if (word := (text or "").strip().lower()) not in ("true", "false"):
                raise self._failure("true or false")
            return word == "true"
        if text is None:
            raise self._failure("text, a number or a boolean")
        return text

    def _parse(self, text: str) -> Json:
        try:
            if not too_deep(value := msgspec.json.decode(text)):
                return value
        except (msgspec.DecodeError, RecursionError):
            pass  # the parser's message may quote the text
        raise self._failure("JSON")


def _billionths(value: Json) -> Fraction | int | None:
    return quantities.billionths(value.strip() if type(value) is str else value)
