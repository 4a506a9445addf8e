"""What the commands that try policies out have in common."""

import contextlib
from collections.abc import Iterable, Iterator

from kubegraft.core.errors import InputError, Problem
from kubegraft.kube.defaulting.decoding import Undecodable, decoded
from kubegraft.kube.request import GroupVersionKind
from kubegraft.manifests import Document
from kubegraft.patch import PatchError
from kubegraft.policy.lookup import Lookup

#: The chart's default `excludeNamespaces`.
SKIPPED_NAMESPACES = ("kube-system", "kube-node-lease")


@contextlib.contextmanager
def locating_errors(document: Document) -> Iterator[None]:
    """Adds the file and the line to an error about a field of the document."""
    try:
        yield
    except (Undecodable, PatchError) as error:
        raise InputError(Problem(str(error), document.source, document.line(error.path))) from None


def require_decodable(documents: Iterable[Document], lookup: Lookup) -> None:
    for document in documents:
        with locating_errors(document):
            decoded(document.value, lookup.schema(GroupVersionKind.of(document.value)))
