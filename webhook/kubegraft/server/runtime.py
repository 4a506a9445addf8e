"""What the server knows at this moment, from its files and from the cluster."""

import logging
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from werkzeug.exceptions import ServiceUnavailable

from kubegraft import manifests
from kubegraft.admission.decision import Snapshot
from kubegraft.authz.abac import parse_abac
from kubegraft.authz.tokens import Tokens, parse_tokens
from kubegraft.core.errors import InputError, Problem
from kubegraft.core.reloading import Contents
from kubegraft.kube.certificates import KeyPair
from kubegraft.manifests.reading import decode
from kubegraft.policy.base import Policy
from kubegraft.policy.linting.traps import joins_left_as_data
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.lookup import Lookup, StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.registry import KINDS, NO_POLICY
from kubegraft.server import decisions_socket, metrics, tls
from kubegraft.server.decisions import Decisions
from kubegraft.server.files import WatchedFiles
from kubegraft.server.restart_state import RestartState
from kubegraft.server.settings import Settings

if TYPE_CHECKING:
    from kubegraft.cluster.manager import Manager

logger = logging.getLogger(__name__)


class Runtime:
    """Each worker makes its own. Raises InputError for a bad file."""

    def __init__(self, settings: Settings, restart_state: RestartState) -> None:
        self.settings = settings
        self._restart_state = restart_state
        self.snapshot = Snapshot(PolicySet([]), settings.authorizer, settings.guards)
        self.lookup: Lookup = StaticLookup([], assume_namespaces=False)
        self.tokens: Tokens | None = None
        self.tls = tls.Tls()
        self.decisions = Decisions(settings.event_ttl) if settings.enable_logs_support else None
        self.cluster: Manager | None = None
        self.is_stopping = False
        self._file_policies: list[Policy] = []
        self._next_file_policies: list[Policy] | None = None  # they wait for their look-ups
        self._cluster_policies: list[Policy] = []
        self._changing = threading.RLock()
        self._files = WatchedFiles(restart_state)
        self._watch_files()
        self._find_key_pair()

    def require_sync(self) -> None:
        if self.cluster and not self.cluster.synced:
            # The API server tries again when told how long to wait.
            raise ServiceUnavailable("kubegraft has not yet read the cluster's policies", retry_after=1)

    def start(self) -> None:
        self._files.start()
        decisions_socket.start(self.decisions, self.settings.decisions_socket, self.settings.decisions_port)
        if self.settings.connection:
            from kubegraft.cluster.manager import Manager  # a server with no cluster is spared the client

            self.cluster = Manager(
                self.settings.connection,
                self.settings.installation,
                host=self.settings.public_address,
                port=self.settings.secure_port,
                on_policies=self._use_cluster_policies,
                on_key_pair=self.tls.use_key_pair,
                on_lookups=self._take_up_file_policies,
            )
            self.lookup = self.cluster.lookup
            self._change_snapshot()
            self.cluster.start()
        where = {"address": self.settings.address, "port": self.settings.secure_port}
        logger.info("serving", extra={**where, "filePolicies": len(self._file_policies)})

    def stop(self) -> None:
        if self.cluster:
            self.cluster.stop()

    def _watch_files(self) -> None:
        settings = self.settings
        if paths := (*settings.policies, *settings.crds):
            self._files.watch("policies", lambda: manifests.files_in(paths), self._use_policy_files)
        for source, path, use in (
            ("abac", settings.authorization_policy_file, self._use_abac),
            ("tokens", settings.token_auth_file, self._use_tokens),
            ("client-ca", settings.client_ca_file, self.tls.use_client_ca),
        ):
            if path:
                self._files.watch_one(source, path, use)

    def _find_key_pair(self) -> None:
        settings = self.settings
        hosts = list(dict.fromkeys([settings.public_address, "localhost", "127.0.0.1", "::1"]))
        if settings.tls_cert_file and settings.tls_private_key_file:
            self._watch_key_pair(settings.tls_cert_file, settings.tls_private_key_file)
        elif settings.cert_dir:
            self._watch_key_pair(*tls.kept_in(settings.cert_dir, hosts))
        elif not settings.installation.tls_secret:
            key_pair = KeyPair(*(self._restart_state.get("self-made") or tls.self_made(hosts)))
            self._restart_state.put("self-made", key_pair)
            self.tls.use_key_pair(key_pair)

    def _watch_key_pair(self, certificate: Path, key: Path) -> None:
        def use(files: Contents) -> None:
            self.tls.use_key_pair(KeyPair(files[str(certificate)], files[str(key)]), str(certificate))

        self._files.watch("tls", lambda: [certificate, key], use)

    def _use_policy_files(self, files: Contents) -> None:
        for name in map(str, self.settings.policies):
            if name in files and not decode(files[name]).strip():
                raise InputError(Problem("is empty; to serve no policies, leave a comment in it", name))
        documents = [document for name, data in files.items() for document in manifests.read(data, name)]
        lookup = StaticLookup([document.value for document in documents], assume_namespaces=False)
        policies = compile_policies(documents, lookup)
        if not policies:
            _refuse_wrong_file(documents, self.settings.policies)
        for problem in joins_left_as_data(policies, lookup):
            logger.warning("a policy may not do what was meant", extra={"reason": str(problem)})
        with self._changing:
            if not self.settings.connection:
                self.lookup = lookup
            self._next_file_policies = policies
            self._take_up_file_policies()

    def _take_up_file_policies(self) -> None:
        with self._changing:
            policies = self._next_file_policies
            if policies is not None and (
                not self.cluster or self.cluster.serves(policies, self._file_policies)
            ):
                self._file_policies, self._next_file_policies = policies, None
                self._combine_policies()

    def _use_cluster_policies(self, policies: list[Policy]) -> None:
        with self._changing:
            self._cluster_policies = policies
            self._combine_policies()

    def _use_abac(self, data: bytes, source: str) -> None:
        self._change_snapshot(
            authorizer=msgspec.structs.replace(self.snapshot.authorizer, abac=parse_abac(data, source))
        )

    def _use_tokens(self, data: bytes, source: str) -> None:
        self.tokens = parse_tokens(data, source)

    def _combine_policies(self) -> None:
        policies = [*self._file_policies, *self._cluster_policies]
        self._change_snapshot(policies=PolicySet(policies))
        metrics.keep_policies({(policy.source, policy.name) for policy in policies})
        for kind in KINDS:
            metrics.POLICIES.labels(kind).set(sum(policy.source == kind for policy in policies))

    def _change_snapshot(self, **changes: Any) -> None:
        with self._changing:
            self.snapshot = msgspec.structs.replace(self.snapshot, **changes)
            if self.cluster:
                self.cluster.snapshot_changed(self.snapshot)


def _refuse_wrong_file(documents: Iterable[manifests.Document], policy_paths: Iterable[Path]) -> None:
    """A folder may be left with no policy. A file that holds something else instead was named by mistake."""
    named = set(map(str, policy_paths))
    for document in documents:
        is_context = document.value.get("kind") in ("Namespace", "CustomResourceDefinition")
        if document.source in named and not is_context:
            raise InputError(Problem(NO_POLICY, document.source))
