"""The least that a document needs to be a Kubernetes object."""

from collections.abc import Iterable

from kubegraft.errors import InputError, Problem
from kubegraft.manifests.document import Document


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
    else:
        for key in ("name", "generateName", "namespace"):
            if not isinstance((metadata or {}).get(key), str | None):
                yield document.problem("must be text; put it in quotes", "metadata", key)
