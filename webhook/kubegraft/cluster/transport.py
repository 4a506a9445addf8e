"""The kubernetes package's credentials and connection pool, made to trust and to route as kubectl does."""

import ipaddress
import ssl
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import urllib3

from kubegraft.cluster.kubeconfig import NOT_A_KUBECONFIG, Context, chosen_context
from kubegraft.cluster.lean_imports import kubernetes_module
from kubegraft.cluster.options import ClusterConfig
from kubegraft.core.errors import InputError, Problem

if TYPE_CHECKING:
    from kubernetes.client import Configuration

REST = kubernetes_module("client.rest")
ConfigException = kubernetes_module("config.config_exception").ConfigException

_CONNECTIONS = 64  # one for each watch, and some for reviews that wait on a read


class Transport:
    """Raises InputError for a bad `connection`."""

    def __init__(self, connection: ClusterConfig) -> None:
        configuration: Configuration = kubernetes_module("client.configuration").Configuration()
        configuration.retries = False  # each caller knows better how long it may take
        configuration.keep_alive = True  # or a load balancer drops idle connections without a word
        configuration.connection_pool_maxsize = _CONNECTIONS
        self.context = Context() if connection.in_cluster else chosen_context(connection)
        try:
            if connection.in_cluster:
                _load_pod(configuration)
            else:
                _load_context(self.context, configuration)
            self.server: str = (connection.server or configuration.host).rstrip("/")
            configuration.host = self.server
            _choose_proxy(self.context, configuration)
            self._impersonation = [
                (name, value.encode().decode("latin-1"))  # so that it is sent as UTF-8
                for name, value in self.context.impersonation_headers()
            ]
            self.rest = REST.RESTClientObject(configuration)
        except (ConfigException, OSError) as error:
            raise InputError(Problem(str(error), self.context.source)) from None
        except (ValueError, TypeError, AttributeError, KeyError):  # whose text could quote a credential
            raise InputError(Problem(NOT_A_KUBECONFIG, self.context.source)) from None
        self._configuration = configuration
        _verify_as_kubectl(self.rest.pool_manager)

    def identity_headers(self) -> urllib3.HTTPHeaderDict:
        headers = urllib3.HTTPHeaderDict(self._impersonation)
        # As with kubectl, credentials never travel in the clear.
        if self.server.startswith("https:") and (authorization := self._authorization()):
            headers["Authorization"] = authorization.strip()
        return headers

    def _authorization(self) -> str | None:
        user = self.context.user
        # The file may be rotated, and comes before `token`.
        if "tokenFile" in user and ("token" not in user or Path(user["tokenFile"]).exists()):
            return f"Bearer {Path(user['tokenFile']).read_text(encoding='latin-1').strip()}"
        authorization: str | None = self._configuration.get_api_key_with_prefix("BearerToken")
        return authorization


def _load_pod(configuration: "Configuration") -> None:
    try:
        kubernetes_module("config.incluster_config").load_incluster_config(configuration)
    except ConfigException as error:
        raise InputError(f"--in-cluster works only in a Pod with a token: {error}") from None


def _load_context(context: Context, configuration: "Configuration") -> None:
    loader = kubernetes_module("config.kube_config")
    loader.load_kube_config_from_dict(context.as_kubeconfig(), None, configuration, persist_config=False)
    # The package only logs a plugin's failure, and would go on as nobody.
    if "exec" in context.user and not (configuration.api_key or configuration.cert_file):
        message = f'the exec plugin of context "{context.name}" gave no credentials; log in, and try again'
        raise InputError(Problem(message, context.source))


def _choose_proxy(context: Context, configuration: "Configuration") -> None:
    if "proxy-url" in context.cluster:
        configuration.no_proxy = ""  # NO_PROXY is about the environment's proxy alone
    elif _is_loopback(urlsplit(configuration.host).hostname or ""):
        configuration.proxy = None
    if not configuration.proxy:
        return
    proxy = urlsplit(configuration.proxy if "://" in configuration.proxy else f"http://{configuration.proxy}")
    if proxy.scheme == "socks5":
        proxy = proxy._replace(scheme="socks5h")  # the proxy resolves the server's name
    elif proxy.scheme in ("http", "https") and proxy.username:
        login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
        configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=login)
    configuration.proxy = proxy.geturl()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _verify_as_kubectl(manager: Any) -> None:
    """Chain and name are checked, and any certificate in the bundle may end the chain.

    Python 3.13's strict mode also wants extensions that older EKS and GKE certificates lack.
    """
    base = manager.pool_classes_by_scheme["https"]

    class Connection(base.ConnectionCls):  # type: ignore[misc, name-defined]
        def connect(self) -> None:
            # One for each connection, since urllib3 loads the files into it, and they may have been rotated.
            self.ssl_context = context = urllib3.util.create_urllib3_context(cert_reqs=self.cert_reqs)
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            if not self.ca_certs:
                context.load_default_certs()
            super().connect()

    pool = type(base.__name__, (base,), {"ConnectionCls": Connection})
    manager.pool_classes_by_scheme = manager.pool_classes_by_scheme | {"https": pool}
