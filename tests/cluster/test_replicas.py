"""Several replicas, old and new, alive and silent; and none at all."""

import contextlib
import subprocess

import pytest

from kubegraft.cluster.client import Client
from kubegraft.cluster.options import ClusterConfig, Installation
from kubegraft.cluster.replicas import Replicas
from tests.cluster.objects import ODD_GROUP, ODD_USER, config_map, labelling, named, pod, refusing
from tests.cluster.release import LEASES, path_of, paused
from tests.harness.processes import wait_until
from tests.harness.webhook import KUBEGRAFT
from tests.policy.exemptions.samples import exemption

pytestmark = pytest.mark.slow

RBAC = "rbac.authorization.k8s.io/v1"
NODE = named("v1", "Node", namespace=None)


@pytest.fixture
def release(installed):
    """With no replica running."""
    yield installed
    installed.delete_policies()


def test_ready_waits_for_a_replica_that_lags(release):
    team = labelling("team", "ConfigMap")
    with release.replica() as one, release.replica() as other:
        lagging = max(one, other, key=lambda each: each.url)  # the lesser URL is the registered one
        with paused(lagging.worker_pid):
            release.apply(team)
            assert release.wait_for(team, "Pending")["status"] == "False"
            assert "observedGeneration" not in release.get(path_of(team))["status"]
        release.wait_for(team, "InForce")
        assert [each.metric("kubegraft_policies") for each in (one, other)] == [1, 1]


def test_a_silent_replica_counts_only_while_the_service_lists_it(release):
    silent = named("coordination.k8s.io/v1", "Lease", "silent", "kubegraft")
    silent["metadata"]["labels"] = {"kubegraft.io/replica-of": "kubegraft"}
    release.apply(silent | {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})
    endpoint = {"addresses": ["10.244.0.9"], "targetRef": {"kind": "Pod", "name": "silent"}}
    listing = named("discovery.k8s.io/v1", "EndpointSlice", "listing", "kubegraft", addressType="IPv4")
    listing["metadata"]["labels"] = {"kubernetes.io/service-name": "kubegraft"}
    installation = Installation(namespace="kubegraft", service="kubegraft", webhook_configuration="kubegraft")
    with contextlib.closing(Client(ClusterConfig(kubeconfig=str(release.kubeconfig)))) as client:
        replicas = Replicas(client, installation)
        release.apply(listing | {"endpoints": [endpoint]})
        assert len(replicas.serving()) == 1
        release.delete(listing)
        assert replicas.serving() == []
    assert release.get(LEASES)["items"] == []


def test_replicas_with_different_settings_agree_on_the_rules(release):
    def generations():
        return [each.generation for each in release.configurations() if each.is_proven]

    with release.replica():
        with release.replica("--authorization-mode=AlwaysDeny", "--portal-net=127.77.0.0/16") as newer:
            wait_until(lambda: {"authorize", "validate"} < release.rules().keys(), "the new replica's rules")
            before = wait_until(lambda: len(found := generations()) == 2 and found, "the proof")
            for number in range(3):  # each makes both replicas look at the rules again
                release.enforce(labelling(f"idle-{number}", {"kinds": ["Pod"], "operations": ["DELETE"]}))
            assert generations() == before
            newer.process.stop()
            assert len(release.get(LEASES)["items"]) == 1
        release.wait_until_idle()


def test_no_rule_is_registered_while_the_api_server_cannot_call_us(release):
    team = labelling("team", "ConfigMap")
    with release.replica("--public-address-override=127.0.0.2") as unreachable:
        wait_until(lambda: "mutate" not in release.rules(), "earlier rules to be taken out")
        release.apply(team)
        assert "connection refused" in release.wait_for(team, "Unreachable")["message"]
        assert release.create(config_map()).ok
        assert "the API server cannot call kubegraft" in unreachable.process.log


def test_wait_returns_once_a_release_is_in_force_and_says_what_is_in_the_way(release):
    def wait(*arguments):
        shared = [
            flag for flag in release.flags if flag.startswith(("--kubeconfig", "--own", "--web", "--rev"))
        ]
        return subprocess.run([KUBEGRAFT, "wait", *shared, *arguments], capture_output=True, text=True)

    with release.replica():
        release.apply(labelling("team", "ConfigMap"))
        release.apply(exemption(expires="2020-01-01T00:00:00Z"))  # which must not hold up an upgrade
        assert wait("PatchPolicy/team", "Exemption/e", "--timeout=60").returncode == 0
        assert release.labels_given_to(config_map()) == {"team": "yes"}
        assert "no replica with these settings" in wait("--revision=next", "--timeout=1").stderr
        release.store_unchecked(labelling("team", "ConfigMap", exlude=[]))
        assert "PatchPolicy team does not load: spec.exlude" in wait("PatchPolicy/team").stderr


class TestWithEveryReplicaDown:
    """Under policies on every kind, and a mode that refuses all."""

    @pytest.fixture(scope="class")
    @staticmethod
    def release(installed):
        everything = {"kinds": ["*"], "operations": ["CREATE", "UPDATE", "DELETE"]}
        subjects = [{"kind": "Group", "name": "system:authenticated"}]
        role = {"kind": "ClusterRole", "name": "cluster-admin"}
        binding = named(RBAC, "ClusterRoleBinding", "everyone", None, roleRef=role, subjects=subjects)
        installed.apply(binding)
        with installed.replica("--authorization-mode=AlwaysDeny"):
            installed.enforce(labelling("all", "*"), refusing("all", everything, mode="Audit"))
        yield installed
        installed.delete_policies()
        with installed.replica():
            installed.wait_until_idle()
        installed.delete(binding)

    @pytest.mark.parametrize(
        ("obj", "user", "group", "gets_through"),
        [
            (pod(), "admin", "system:masters", False),
            (pod(), "controller", "system:serviceaccounts:kube-system", False),
            (pod(namespace="kubegraft"), "dev", "devs", True),
            (config_map(namespace="kube-system"), "admin", "system:masters", True),
            (config_map(namespace="kube-system"), "dev", "devs", False),
            (config_map(namespace="kube-system"), ODD_USER, "devs", True),
            (config_map(namespace="kube-system"), "dev", ODD_GROUP, True),
            (NODE, "system:node:sample", "system:nodes", True),
            (NODE, "system:kube-controller-manager", "none", True),
            (NODE, "admin", "system:masters", False),
            (NODE, "admin", "kubeadm:cluster-admins", False),
            (labelling("repair", "Pod"), "dev", "devs", True),
            (named("authentication.k8s.io/v1", "SelfSubjectReview", "", None), "dev", "devs", True),
        ],
    )
    def test_who_gets_through(self, release, obj, user, group, gets_through):
        headers = {"Impersonate-User": user.encode(), "Impersonate-Group": group}
        reply = release.create(obj, headers=headers)
        assert reply.ok if gets_through else "failed calling webhook" in reply.text, reply.text

    @pytest.mark.parametrize(("name", "gets_through"), [("kubegraft", True), ("view", False)])
    def test_helm_can_delete_the_releases_cluster_role(self, release, name, gets_through):
        reply = release.plane.api("DELETE", f"/apis/{RBAC}/clusterroles/{name}?dryRun=All", user="dev")
        assert reply.ok == gets_through
