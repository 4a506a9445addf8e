"""Brings in the cluster layer, which a server with no cluster never imports."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from kubegraft.certificates import KeyPair
from kubegraft.policy.base import Policy
from kubegraft.server.settings import Settings

if TYPE_CHECKING:
    from kubegraft.cluster.link import ClusterLink


def link(
    settings: Settings, on_policies: Callable[[list[Policy]], None], on_key_pair: Callable[[KeyPair], None]
) -> "ClusterLink":
    from kubegraft.cluster.link import ClusterLink

    assert settings.connection
    return ClusterLink(
        settings.connection,
        settings.installation,
        host=settings.public_address,
        port=settings.secure_port,
        on_policies=on_policies,
        on_key_pair=on_key_pair,
    )
