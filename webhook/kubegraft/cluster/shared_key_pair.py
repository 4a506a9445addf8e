"""The serving certificate, which the replicas share through a Secret.

Every certificate that kubegraft issues has an authority of its own, whose key is thrown away. A replica goes
on serving the old certificate until the API server trusts the new authority too.
"""

import base64
import logging
from collections.abc import Callable
from datetime import UTC, datetime
from time import monotonic
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key

from kubegraft.cluster.client import Client, resource_path
from kubegraft.cluster.informer import Informer
from kubegraft.cluster.options import Installation
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube import certificates
from kubegraft.kube.certificates import KeyPair

logger = logging.getLogger(__name__)

# Seconds to wait after the probe has reached one API server, so that any others trust the new authority too.
_OVERLAP = 2.0


class _Credentials(NamedTuple):
    key_pair: KeyPair
    leaf: x509.Certificate
    authorities: frozenset[str]


class SharedKeyPair:
    def __init__(
        self,
        client: Client,
        installation: Installation,
        host: str,
        serve: Callable[[KeyPair], None],
        on_change: Callable[[], None],
    ) -> None:
        self._client = client
        self._installation = installation
        self._host = host
        self._serve = serve
        self._path = resource_path("v1", "secrets", installation.namespace)
        selector = {"fieldSelector": f"metadata.name={installation.tls_secret}"}
        self.informer = Informer(client, self._path, lambda obj: obj, on_change, query=selector)
        self._secret: JsonObject | None = {}
        self._metadata: JsonObject = {"name": installation.tls_secret}
        self._served: _Credentials | None = None
        self._stored: _Credentials | None = None
        self._next: _Credentials | None = None
        self._trusted_since: float | None = None

    @property
    def is_serving(self) -> bool:
        return self._served is not None

    @property
    def is_changing(self) -> bool:
        return self._next is not None

    @property
    def authorities(self) -> frozenset[str]:
        return frozenset().union(*(each.authorities for each in (self._served, self._next) if each))

    def maintain(self) -> None:
        """Takes up a new certificate in the Secret, and puts one there when that is due."""
        secret = self.informer.objects.get(f"{self._installation.namespace}/{self._installation.tls_secret}")
        if secret is not self._secret:
            self._secret = secret
            self._read_secret(secret)
        if self._installation.issue_certificate and self._is_due():
            self._read_secret(self._issue(secret))
        if self._next and (not self._served or self._served.leaf.not_valid_after_utc < datetime.now(UTC)):
            self._switch()

    def switch_when(self, trusted: bool) -> None:
        """`trusted` says that the API server has loaded all of `authorities`."""
        if self._next and trusted:
            self._trusted_since = self._trusted_since or monotonic()
            if monotonic() - self._trusted_since >= _OVERLAP:
                self._switch()

    def _switch(self) -> None:
        assert self._next
        self._serve(self._next.key_pair)
        self._served, self._next = self._next, None
        expires = str(self._served.leaf.not_valid_after_utc)
        logger.info("serving a new certificate", extra={"expires": expires})

    def _read_secret(self, secret: JsonObject | None) -> None:
        if secret:
            kept = ("name", "labels", "annotations")  # by which Helm knows it, if it has to be made again
            self._metadata = {key: secret["metadata"][key] for key in kept if key in secret["metadata"]}
        self._stored = _parse(secret)
        if not self._stored:
            if not self._installation.issue_certificate:
                logger.warning(
                    "the Secret is missing, or has no matching tls.crt and tls.key; waiting for them",
                    extra={"secret": self._installation.tls_secret},
                )
        elif self._stored == self._served:
            self._next = None
        elif self._stored != self._next:
            self._next, self._trusted_since = self._stored, None

    def _is_due(self) -> bool:
        if not self._stored or self._host not in _hosts(self._stored.leaf):
            return True
        left = self._stored.leaf.not_valid_after_utc - datetime.now(UTC)
        return left < self._installation.certificate_lifetime / 3

    def _issue(self, secret: JsonObject | None) -> JsonObject:
        """Of replicas that race, all but one get a Conflict, and then see the winner's certificate."""
        lifetime = self._installation.certificate_lifetime
        # Replicas that are registered by URL can each have a host of their own.
        hosts = sorted({self._host, *(_hosts(self._stored.leaf) if self._stored else ())})
        authority = certificates.make_authority(f"kubegraft {datetime.now(UTC):%FT%T.%f}", lifetime)
        serving = certificates.issue_serving(authority, hosts, lifetime)
        files = {"ca.crt": authority.certificate, "tls.crt": serving.certificate, "tls.key": serving.key}
        data = {name: base64.b64encode(content).decode() for name, content in files.items()}
        if secret:
            return self._client.replace(f"{self._path}/{self._metadata['name']}", secret | {"data": data})
        return self._client.create(self._path, {"metadata": self._metadata, "data": data})


def _parse(secret: JsonObject | None) -> _Credentials | None:
    files = {name: base64.b64decode(text) for name, text in ((secret or {}).get("data") or {}).items()}
    try:
        key_pair = KeyPair(files["tls.crt"], files["tls.key"])
        leaf = x509.load_pem_x509_certificates(key_pair.certificate)[0]
        if load_pem_private_key(key_pair.key, password=None).public_key() != leaf.public_key():
            return None
        authorities = x509.load_pem_x509_certificates(files.get("ca.crt") or key_pair.certificate)
    except (KeyError, ValueError, TypeError, UnsupportedAlgorithm):
        return None
    return _Credentials(
        key_pair, leaf, frozenset(ca.public_bytes(Encoding.PEM).decode() for ca in authorities)
    )


def _hosts(leaf: x509.Certificate) -> list[str]:
    extensions = [each.value for each in leaf.extensions]
    names = next((each for each in extensions if isinstance(each, x509.SubjectAlternativeName)), ())
    return [str(name.value) for name in names]
