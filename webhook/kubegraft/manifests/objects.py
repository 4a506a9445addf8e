"""The least that a document needs to be a Kubernetes object."""

from collections.abc import Iterable

from kubegraft.core.errors import InputError, Problem
from kubegraft.manifests.document import Document

_NOT_TEXT = "must be a string; put it in quotes"


def checked_objects(documents: list[Document]) -> list[Document]:
    if problems := [problem for document in documents for problem in _problems(document)]:
        raise InputError(problems)
    return documents


def _problems(document: Document) -> Iterable[Problem]:
    obj = document.value
    if missing := [key for key in ("apiVersion", "kind") if not (obj.get(key) and isinstance(obj[key], str))]:
        yield document.problem(f"not a Kubernetes object: it needs {' and '.join(missing)}")
    elif not isinstance(metadata := obj.get("metadata"), dict | None):
        yield document.problem("must be a map", "metadata")
    elif metadata:
        for key in ("name", "generateName", "namespace"):
            if not isinstance(metadata.get(key), str | None):
                yield document.problem(_NOT_TEXT, "metadata", key)
        for key in ("labels", "annotations"):
            if not isinstance(entries := metadata.get(key), dict | None):
                yield document.problem("must be a map", "metadata", key)
                continue
            for name, value in (entries or {}).items():
                if not isinstance(value, str | None):
                    yield document.problem(_NOT_TEXT, "metadata", key, name)
