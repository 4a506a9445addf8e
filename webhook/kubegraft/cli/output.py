"""Printing. click drops the colours unless the stream is a terminal."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from kubegraft import manifests
from kubegraft.core.jsonvalues import JsonObject

if TYPE_CHECKING:
    from kubegraft.simulation.diffs import Line

_COLOURS = {
    "error": "red",
    "refused": "red",
    "violated": "red",
    "warning": "yellow",
    "+": "green",
    "-": "red",
    "~": "yellow",
}
_COMMENT_COLUMN = 52
# With those that XML forbids.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def print_objects(objects: Sequence[JsonObject], output: str, *, as_list: bool) -> None:
    """As YAML documents, or as JSON: a List, or the one object."""
    if output == "yaml":
        text = manifests.to_yaml(*objects)
    elif not as_list:
        text = manifests.to_json(objects[0])
    else:
        text = manifests.to_json({"apiVersion": "v1", "kind": "List", "metadata": {}, "items": objects})
    print_data(text)


def print_data(text: str) -> None:
    """In UTF-8 whatever the locale, since another program may read it."""
    click.echo(text.encode(), nl=False)


def note(label: str, message: object, *, indent: int = 0, err: bool = False) -> None:
    """Prints `label: message`. Only a terminal gets it wrapped, so that grep finds it on one line."""
    print_notes([(label, message)], indent=indent, err=err)


def print_notes(notes: Iterable[tuple[str, object]], *, indent: int = 0, err: bool = False) -> None:
    is_terminal = (sys.stderr if err else sys.stdout).isatty()
    width = _width() - indent if is_terminal else None
    click.echo(
        "".join(_note(label, message, " " * indent, width) for label, message in notes), nl=False, err=err
    )


def _note(label: str, message: object, margin: str, width: int | None) -> str:
    import textwrap  # most runs of `patch` print no note, and every millisecond shows there

    text = printable(f"{label}: {message}" if label else str(message))
    if width is not None:
        wrapper = textwrap.TextWrapper(
            width,
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        text = "\n".join(map(wrapper.fill, text.split("\n")))
    if label in _COLOURS:
        text = click.style(f"{label}:", fg=_COLOURS[label], bold=True) + text[len(label) + 1 :]
    return textwrap.indent(text, margin) + "\n"


def _width() -> int:
    import shutil  # with three compression libraries

    return shutil.get_terminal_size().columns


def heading(title: object, aside: str = "", *, err: bool = False) -> None:
    suffix = f" ({printable(aside)})" if aside else ""
    click.echo(click.style(printable(str(title)), bold=True) + suffix, err=err)


def printable(text: str) -> str:
    """Names come from other people's files, and must not be able to send commands to the terminal."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def print_diff(lines: Sequence["Line"], *, indent: int = 0, err: bool = False) -> None:
    """An author is named beside the first of each run of its lines, or above it if there is no room."""
    width = _width() if lines else 0
    margin = " " * indent
    printed = []
    previous = ""
    for line in lines:
        text = f"{margin}{line.sign} {line.text}"
        shown = click.style(text, fg=_COLOURS[line.sign]) if line.sign in _COLOURS else text
        author = line.author
        if author and author != previous:
            comment = click.style(f"# {author}", fg="cyan")
            column = max(len(text) + 2, min(_COMMENT_COLUMN, width - len(author) - 2))
            if column + len(author) + 2 <= width:
                shown += " " * (column - len(text)) + comment
            else:
                depth = len(line.text) - len(line.text.lstrip())
                printed.append(f"{margin}  {' ' * depth}{comment}")
        previous = author
        printed.append(shown)
    if printed:
        click.echo("\n".join(printed), err=err)
