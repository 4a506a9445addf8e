"""Writes a scan's reports to the cluster: only those that differ, and keeping what the scan did not see."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from kubegraft.cluster.client import ApiError, Client, NotFound, resource_path
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.policy.lookup import Lookup
from kubegraft.scan import reports
from kubegraft.scan.listing import REPORTS_GROUP, Selection
from kubegraft.scan.results import Gap

_CONTENT = ("source", "configuration", "summary", "results")
_OURS = {
    "labelSelector": f"{reports.MANAGED_BY}={reports.NAME}",
    "fieldSelector": f"metadata.name={reports.NAME}",
}


def require_crds(lookup: Lookup) -> None:
    served = {it.kind for it in lookup.resources(REPORTS_GROUP) if it.api_version == reports.API_VERSION}
    if not served >= {"Report", "ClusterReport"}:
        raise InputError(
            f"this cluster does not serve {reports.API_VERSION}. Install the CRDs reports.{REPORTS_GROUP} "
            f"and clusterreports.{REPORTS_GROUP}, from the OpenReports project's reports-api"
        )


class Publisher:
    def __init__(self, client: Client, selection: Selection, gaps: Sequence[Gap]) -> None:
        #: How many reports were "created", "updated", "unchanged" and "deleted".
        self.outcomes: Counter[str] = Counter()
        self.errors: list[str] = []
        self._client = client
        self._selection = selection
        self._gaps = gaps

    def publish(self, found: Iterable[tuple[str, Iterator[JsonObject]]]) -> Iterator[JsonObject]:
        """Takes each namespace's results, and yields each report as it now stands."""
        left = self._published()
        for namespace, results in found:
            yield from self._publish(namespace, results, exists=namespace in left)
            left.discard(namespace)
        for namespace in sorted(left):
            yield from self._publish(namespace, (), exists=True)

    def _published(self) -> set[str]:
        """The namespaces with a report that this scan has a say in. The cluster's is the empty one."""
        only = self._selection.namespace
        found = {name for name in self._list("reports", only) if self._selection.has_namespace(name)}
        try:
            return found | {*self._list("clusterreports", "")}
        except ApiError as error:
            if only and error.code == 403:  # a namespace's owner may still publish there
                return found
            raise

    def _list(self, plural: str, namespace: str) -> Iterator[str]:
        path = resource_path(reports.API_VERSION, plural, namespace)
        for page in self._client.pages(path, _OURS, metadata_only=True):
            yield from (each["metadata"].get("namespace", "") for each in page.get("items") or ())

    def _publish(
        self, namespace: str, results: Iterable[JsonObject], *, exists: bool
    ) -> Iterator[JsonObject]:
        folder = resource_path(reports.API_VERSION, "reports" if namespace else "clusterreports", namespace)
        url = f"{folder}/{reports.NAME}"
        try:
            old = self._client.get(url) if exists else {}
            kept = [each for each in old.get("results", ()) if self._was_not_seen(each, namespace)]
            new = reports.report(namespace, itertools.chain(results, kept))
            if new is None:
                self._client.delete(url)
                self.outcomes["deleted"] += 1
                return
            if not old:
                self._client.create(folder, new)
                self.outcomes["created"] += 1
            elif any(old.get(field) != new[field] for field in _CONTENT):
                self._client.replace(url, new | {"metadata": old["metadata"]})
                self.outcomes["updated"] += 1
            else:
                self.outcomes["unchanged"] += 1
            yield new
        except NotFound:
            pass  # its namespace has just gone
        except ApiError as error:
            if "because it is being terminated" not in str(error):
                self.errors.append(f"cannot publish the report of {namespace or 'the cluster'}: {error}")

    def _was_not_seen(self, result: JsonObject, namespace: str) -> bool:
        kind = reports.scanned_kind(result)
        if not namespace and (resources := result.get("resources")) and kind == ("", "Namespace"):
            is_selected = self._selection.has_namespace(resources[0]["name"])
        else:
            is_selected = bool(namespace) or not self._selection.namespace
        is_gap = not kind[1]  # each scan tells of its own
        is_missed = any(
            result.get("policy") in gap.policies and (gap.group, gap.kind) in (kind, (kind[0], "*"), ("", ""))
            for gap in self._gaps
        )
        return not is_selected or (is_missed and not is_gap)
