"""The TLS context of the secure port, which is replaced whole when a certificate changes."""

import ssl
import tempfile
import threading
from datetime import timedelta
from pathlib import Path

from kubegraft.core.errors import InputError, Problem, file_error
from kubegraft.kube import certificates
from kubegraft.kube.certificates import KeyPair
from kubegraft.server import metrics

_SELF_MADE_LIFETIME = timedelta(days=3650)


class Tls:
    def __init__(self) -> None:
        self.context: ssl.SSLContext | None = None
        self._key_pair: KeyPair | None = None
        self._client_ca: bytes | None = None
        self._lock = threading.Lock()

    def use_key_pair(self, key_pair: KeyPair, source: str = "") -> None:
        with self._lock:
            try:
                self.context = _context(key_pair, self._client_ca)
            except ssl.SSLError as error:
                message = "is not a whole PEM certificate with its own, unencrypted private key"
                raise InputError(Problem(f"{message}; check both files", source)) from error
            self._key_pair = key_pair
        metrics.CERTIFICATE_EXPIRY.set(certificates.expiry(key_pair.certificate).timestamp())

    def use_client_ca(self, bundle: bytes, source: str) -> None:
        with self._lock:
            try:
                context = _context(self._key_pair, bundle)
            except ssl.SSLError as error:
                raise InputError(Problem("is not a whole list of PEM certificates", source)) from error
            self._client_ca = bundle
            if self._key_pair:
                self.context = context


def self_made(hosts: list[str]) -> KeyPair:
    """The certificate is followed by its authority's, so that clients can trust that same text."""
    authority = certificates.make_authority("kubegraft", _SELF_MADE_LIFETIME)
    serving = certificates.issue_serving(authority, hosts, _SELF_MADE_LIFETIME)
    return KeyPair(serving.certificate + authority.certificate, serving.key)


def kept_in(folder: Path, hosts: list[str]) -> tuple[Path, Path]:
    """The certificate and key files in `folder`, made first if they are not there."""
    certificate, key = folder / "tls.crt", folder / "tls.key"
    try:
        if not (certificate.exists() or key.exists()):
            key_pair = self_made(hosts)
            folder.mkdir(parents=True, exist_ok=True)
            key.touch(mode=0o600)
            key.write_bytes(key_pair.key)
            certificate.write_bytes(key_pair.certificate)
    except OSError as error:
        raise file_error(error, error.filename, "written") from error
    return certificate, key


def _context(key_pair: KeyPair | None, client_ca: bytes | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    # OpenSSL loads keys only from files, and the user's own may change again while it reads them.
    with tempfile.TemporaryDirectory() as folder:

        def saved(name: str, data: bytes) -> Path:
            Path(folder, name).write_bytes(data)
            return Path(folder, name)

        if key_pair:
            context.load_cert_chain(
                saved("crt", key_pair.certificate), saved("key", key_pair.key), password=b""
            )
        if client_ca is not None:
            context.load_verify_locations(saved("ca", client_ca))
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # an intermediate CA may be the anchor
            context.verify_mode = ssl.CERT_OPTIONAL
    return context
