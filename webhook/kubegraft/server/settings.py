"""What `kubegraft serve` was asked to do."""

import re
import socket
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from kubegraft.authz.authorizer import Authorizer
from kubegraft.authz.guards import Guards
from kubegraft.cluster.options import ClusterConfig, Installation
from kubegraft.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Fields are named for their flags."""

    address: str
    secure_port: int
    read_only_port: int
    public_address_override: str | None
    shutdown_delay: timedelta
    log_level: str

    tls_cert_file: Path | None
    tls_private_key_file: Path | None
    cert_dir: Path | None
    client_ca_file: Path | None
    token_auth_file: Path | None
    anonymous_reviews: bool

    policies: tuple[Path, ...]
    crds: tuple[Path, ...]
    annotate: bool
    authorizer: Authorizer
    guards: Guards
    authorization_policy_file: Path | None

    api_prefix: str
    event_ttl: timedelta
    enable_logs_support: bool
    decisions_socket: Path | None
    decisions_port: int
    cors_allowed_origins: tuple[re.Pattern[str], ...]

    connection: ClusterConfig | None
    installation: Installation

    def __post_init__(self) -> None:
        if bool(self.tls_cert_file) != bool(self.tls_private_key_file):
            raise InputError("give both --tls-cert-file and --tls-private-key-file, or neither")
        if sum(map(bool, (self.tls_cert_file, self.cert_dir, self.installation.tls_secret))) > 1:
            raise InputError("give only one of --tls-cert-file, --cert-dir and --tls-secret")
        if self.connection is None and (
            self.installation.tls_secret or self.installation.webhook_configuration
        ):
            raise InputError("--tls-secret and --webhook-configuration need --in-cluster or --kubeconfig")

    @property
    def public_address(self) -> str:
        listens_everywhere = self.address in ("0.0.0.0", "::")
        return self.public_address_override or (socket.gethostname() if listens_everywhere else self.address)

    @property
    def requires_credentials(self) -> bool:
        return bool(self.client_ca_file or self.token_auth_file)
