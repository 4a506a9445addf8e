"""Reads and writes manifests as kubectl does. Every failure is an `InputError` with file and line."""

from kubegraft.manifests.document import Document
from kubegraft.manifests.files import STDIN, files_in, read_bytes, read_paths, source_name
from kubegraft.manifests.objects import checked_objects
from kubegraft.manifests.reading import MAX_BYTES, objects_in, read, read_values
from kubegraft.manifests.writing import to_json, to_yaml

__all__ = [
    "MAX_BYTES",
    "STDIN",
    "Document",
    "checked_objects",
    "files_in",
    "objects_in",
    "read",
    "read_bytes",
    "read_paths",
    "read_values",
    "source_name",
    "to_json",
    "to_yaml",
]
