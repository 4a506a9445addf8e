"""Which cluster to use, and what kubegraft's own objects in it are called."""

from collections.abc import Iterable
from datetime import timedelta
from urllib.parse import urlsplit

import msgspec

from kubegraft.core.errors import InputError

#: The warning with which /probe answers. It shows that the API server has called a replica.
PROBE_ANSWER = "kubegraft was reached"


class ClusterConfig(msgspec.Struct, frozen=True):
    in_cluster: bool = False
    kubeconfig: str | None = None
    context: str | None = None
    #: Takes the place of the address in the kubeconfig or the Pod's environment. See `server_url`.
    server: str | None = None

    def __post_init__(self) -> None:
        if self.in_cluster and (self.kubeconfig or self.context):
            raise InputError("--in-cluster uses the Pod's credentials: leave out --kubeconfig and --context")


class Installation(msgspec.Struct, frozen=True):
    """The chart sets all of this. With none of it, a server only reads policies and writes their status."""

    #: Holds the Service, the Secret, and the Leases through which the replicas agree.
    namespace: str = ""
    service_account: str = ""
    #: Without a Service, the webhooks are registered by URL.
    service: str = ""
    #: The name of both the mutating and the validating configuration.
    webhook_configuration: str = ""
    tls_secret: str = ""
    #: False if someone else, such as cert-manager, fills the Secret.
    issue_certificate: bool = True
    certificate_lifetime: timedelta = timedelta(days=365)
    #: Only for warnings: it is the webhook configurations that skip them.
    excluded_namespaces: tuple[str, ...] = ()
    pod_name: str = ""
    pod_uid: str = ""
    #: Tells the replicas of one release's settings from those of the next.
    revision: str = ""

    def __post_init__(self) -> None:
        if not self.namespace and (self.service or self.tls_secret or self.webhook_configuration):
            raise InputError("--service, --tls-secret and --webhook-configuration need --own-namespace")

    @property
    def user(self) -> str:
        """As whom the API server knows kubegraft. Empty if that was not given."""
        if not (self.namespace and self.service_account):
            return ""
        return f"system:serviceaccount:{self.namespace}:{self.service_account}"

    def warnings_for(self, namespaces: Iterable[str]) -> list[str]:
        """For a policy that matches these namespaces."""
        return [
            f"namespace {name} is never sent to kubegraft, so this policy does nothing there; "
            "see the chart's excludeNamespaces"
            for name in namespaces
            if name == self.namespace or name in self.excluded_namespaces
        ]


def server_url(address: str) -> str:
    """The base URL for a host, a host:port or a URL."""
    has_scheme = "://" in address
    try:
        parts = urlsplit(address if has_scheme else f"https://{address}")
        well_formed = parts.hostname and parts.port != 0 and parts.scheme in ("http", "https")
    except ValueError:
        well_formed = False
    if not well_formed or parts.query or parts.fragment or parts.username or address.split() != [address]:
        raise InputError("--server must be a host, a host:port or an http(s) URL, such as 127.0.0.1:6443")
    if parts.path.strip("/") and not has_scheme:
        raise InputError(f"--server can have a path only in a whole URL: write https://{address}")
    return parts.geturl().rstrip("/")
