"""Finds and opens what `-f` and `--policies` name: files, folders and standard input."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from kubegraft.core.errors import InputError, Problem, file_error
from kubegraft.manifests.document import Document
from kubegraft.manifests.reading import MAX_BYTES, read

STDIN = "-"

_SUFFIXES = (".yaml", ".yml", ".json")


def read_paths(paths: Iterable[str | Path], *, recursive: bool = True) -> list[Document]:
    """The objects in all the files. The error names every file that is wrong, not only the first."""
    documents: list[Document] = []
    problems: list[Problem] = []
    for path in files_in(paths, recursive=recursive):
        try:
            documents += read(read_bytes(path), source_name(path))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return documents


def files_in(paths: Iterable[str | Path], *, recursive: bool = True) -> list[Path]:
    """Each file once, in order of name.

    A folder gives its YAML and JSON files. Hidden entries are passed over: among them are editors' lock files
    and the `..data` copy in a mounted ConfigMap.
    """
    seen: set[str] = set()

    def walk(path: Path, *, named: bool) -> Iterator[Path]:
        is_folder = str(path) != STDIN and os.path.isdir(path)  # noqa: PTH112  # Path.is_dir may raise
        wanted = named or (recursive if is_folder else path.suffix.lower() in _SUFFIXES)
        if not wanted or (real := os.path.realpath(path)) in seen:
            return
        seen.add(real)
        if not is_folder:
            yield path
            return
        try:
            entries = sorted(path.iterdir())
        except OSError as error:
            raise file_error(error, source_name(path)) from None
        for entry in entries:
            if not entry.name.startswith("."):
                yield from walk(entry, named=False)

    paths = list(paths)
    if "" in paths:  # such as an unset shell variable, which Path would take for "."
        raise InputError("a file name is empty")
    return [file for path in paths for file in walk(Path(path), named=True)]


def read_bytes(path: str | Path) -> bytes:
    """Stops just past the size limit, so that `read` can refuse even an endless input."""
    try:
        if str(path) == STDIN:
            return sys.stdin.buffer.read(MAX_BYTES + 1)
        with Path(path).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise file_error(error, source_name(path)) from None


def source_name(path: str | Path) -> str:
    return "<stdin>" if str(path) == STDIN else str(path)
