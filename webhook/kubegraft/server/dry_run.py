"""`kubegraft serve --dry-run`: finds what would stop a replica, or keep the API server from calling it."""

import contextlib
import ssl
from pathlib import Path

from kubegraft.core.errors import InputError
from kubegraft.server.restart_state import RestartState
from kubegraft.server.runtime import Runtime
from kubegraft.server.settings import Settings


def check(settings: Settings, tls_secret_dir: Path | None) -> None:
    """Raises InputError. Opens no port, and does not call the cluster."""
    with contextlib.closing(RestartState()) as state:
        Runtime(settings, state)
    if tls_secret_dir:
        installation = settings.installation
        host = f"{installation.service}.{installation.namespace}.svc"
        if problem := _secret_problem(tls_secret_dir, host):
            raise InputError(f'the Secret "{installation.tls_secret}" {problem}')


def _secret_problem(folder: Path, host: str) -> str:
    """Makes in memory the handshake that the API server will make."""
    certificate, key, authority = (folder / name for name in ("tls.crt", "tls.key", "ca.crt"))
    if not (certificate.exists() and key.exists()):
        return "is missing, or has no tls.crt and tls.key; create it first"
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    client.hostname_checks_common_name = False
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    try:
        server.load_cert_chain(certificate, key, password="")
        client.load_verify_locations(
            authority if authority.exists() and authority.read_bytes() else certificate
        )
        caller = client.wrap_bio(back, there, server_hostname=host)
        for side in (caller, server.wrap_bio(there, back, server_side=True)) * 2:
            with contextlib.suppress(ssl.SSLWantReadError):
                side.do_handshake()
    except ssl.SSLCertVerificationError as error:
        return f"needs a certificate for {host} that its ca.crt vouches for: {error.verify_message}"
    except ssl.SSLError:
        return "needs PEM in tls.crt, tls.key and any ca.crt, and a key that fits the certificate"
    return ""
