"""Bytes to documents: YAML or JSON, several documents, and Lists."""

import codecs
import json
import re
from collections.abc import Iterator

from kubegraft.core.errors import InputError, Problem
from kubegraft.core.jsonvalues import TOO_DEEP, Json, too_deep
from kubegraft.manifests import scalars
from kubegraft.manifests.document import Document, Excerpt
from kubegraft.manifests.yaml_values import YamlReader

MAX_BYTES = 64 * 2**20

# At the start of a line. With `^` in front, the search would try every character of a file.
_SEPARATOR = re.compile(r"---(?<![^\n]---)(.*)\n")
_SPACE = re.compile(r"\s*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read(data: bytes, source: str) -> list[Document]:
    """The objects in a file, with each List replaced by its items."""
    return [item for document in read_values(data, source) for item in objects_in(document)]


def read_values(data: bytes, source: str) -> list[Document]:
    """The documents that are not empty, whatever they hold: a patch may be a list, or have `items`."""
    if len(data) > MAX_BYTES:
        raise InputError(Problem(f"larger than {MAX_BYTES >> 20} MiB, which is the limit; split it", source))
    text = decode(data).replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n") + "\n"
    documents = _json_then_yaml(text, source) if text.lstrip().startswith("{") else _yaml(text, source, 1)
    return [document for document in documents if document.value is not None]


def decode(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def objects_in(document: Document) -> Iterator[Document]:
    """The document itself or, if it is a List, its items."""
    value = document.value
    if not isinstance(value, dict):
        found = "a list" if isinstance(value, list) else "a single value"
        raise InputError(document.problem(f"expected an object with apiVersion and kind, but found {found}"))
    if "items" not in value:
        yield document
        return
    if not isinstance(value["items"], list | None):
        raise InputError(document.problem("must be a list, since it makes this object a List", "items"))
    item_kind = str(value.get("kind") or "").removesuffix("List")
    for index in range(len(value["items"] or ())):
        item = document.part("items", index)
        if isinstance(item.value, dict) and not item.value.get("kind") and not item.value.get("apiVersion"):
            item.value = item.value | {"apiVersion": value.get("apiVersion", ""), "kind": item_kind}
        yield from objects_in(item)


def _yaml(text: str, source: str, line: int) -> Iterator[Document]:
    reader = YamlReader(source, len(text))
    # Like kubectl, split on the lines first: `---` ends even a quoted string.
    pieces = _SEPARATOR.split(text)
    for piece, after_separator in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        yield Document(reader.read(piece, line), source, Excerpt(piece, line))
        line += piece.count("\n")
        if after_separator.strip()[:1] not in ("", "#"):
            message = "only a comment may follow `---`; move the rest to the next line"
            raise InputError(Problem(message, source, line))
        line += 1


def _json_then_yaml(text: str, source: str) -> Iterator[Document]:
    """Objects side by side. If the first or the second is not JSON, kubectl reads on as YAML."""
    position, line, count = 0, 1, 0
    while (start := _skip_space(text, position)) < len(text):
        first_line = line + text.count("\n", position, start)
        try:
            value, end = _json_value(text, start)
        except scalars.Unreadable as error:
            raise InputError(Problem(str(error), source, first_line)) from None
        except json.JSONDecodeError as error:
            error_line = min(error.lineno, text.count("\n"))
            not_json = InputError(Problem(f"not valid JSON: {error.msg.lower()}", source, error_line))
            if count > 1:
                raise not_json from None
            try:
                yield from _yaml(text[position:], source, line)
            except InputError:
                if re.match(r'\{\s*"', text[start:]) and not _SEPARATOR.search(text, start, error.pos + 4):
                    raise not_json from None
                raise
            return
        yield Document(value, source, Excerpt(text[start:end], first_line))
        position, line, count = end, first_line + text.count("\n", start, end), count + 1


def _skip_space(text: str, position: int) -> int:
    return _SPACE.match(text, position).end()  # type: ignore[union-attr]  # it matches nothing too


def _json_value(text: str, start: int) -> tuple[Json, int]:
    try:
        value, end = _JSON.raw_decode(text, start)
    except RecursionError:
        raise scalars.Unreadable(TOO_DEEP) from None
    if too_deep(value):
        raise scalars.Unreadable(TOO_DEEP)
    if _ESCAPED_SURROGATE.search(text, start, end):  # half a pair becomes U+FFFD, as in Go
        unescaped = json.dumps(value, ensure_ascii=False)
        value = _JSON.decode(unescaped.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    return value, end


def _json_integer(text: str) -> Json:
    return scalars.as_value(int(text) if len(text) <= 20 else float(text))


def _json_float(text: str) -> Json:
    return scalars.as_value(float(text))


_JSON = json.JSONDecoder(parse_int=_json_integer, parse_float=_json_float, parse_constant=_json_float)
