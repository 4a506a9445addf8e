"""Reads Kubernetes objects from files and folders, and tells which object a document is."""

from collections.abc import Sequence
from typing import NamedTuple

from kubegraft import manifests
from kubegraft.core.errors import InputError, Problem
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.manifests import Document


class Identity(NamedTuple):
    """What makes two documents the same object."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, obj: JsonObject, namespace: str = "") -> "Identity":
        """`namespace` stands in if the object names none."""
        metadata = obj.get("metadata") or {}
        name = metadata.get("name") or (
            f"{metadata['generateName']}*" if metadata.get("generateName") else ""
        )
        return cls(
            obj["apiVersion"].rpartition("/")[0], obj["kind"], metadata.get("namespace") or namespace, name
        )

    def __str__(self) -> str:
        return f"{self.kind} {'/'.join(part for part in (self.namespace, self.name) if part)}".rstrip()


def read_objects(paths: Sequence[str], *, recursive: bool = False) -> list[Document]:
    """Kubernetes objects, of which there must be at least one."""
    documents = manifests.read_paths(paths, recursive=recursive)
    if not documents:
        deeper = not recursive and manifests.files_in(paths) != manifests.files_in(paths, recursive=False)
        message = "holds no objects" + ("; add -R to read its subfolders" if deeper else "")
        raise InputError(Problem(message, ", ".join(map(manifests.source_name, paths))))
    return manifests.checked_objects(documents)


def read_crds(paths: Sequence[str]) -> list[Document]:
    """Other objects are passed over, so a project's whole install manifest will do."""
    crds = [document for document in manifests.read_paths(paths) if is_crd(document.value)]
    if paths and not crds:
        raise InputError(Problem("holds no CustomResourceDefinition", ", ".join(paths)))
    return manifests.checked_objects(crds)


def crds_at_hand(documents: Sequence[Document], paths: Sequence[str]) -> list[JsonObject]:
    """The CRDs among `documents`, and then those that `--crd` names."""
    return [each.value for each in (*documents, *read_crds(paths)) if is_crd(each.value)]


def is_crd(obj: JsonObject) -> bool:
    return obj.get("kind") == "CustomResourceDefinition"
