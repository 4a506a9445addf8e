"""Look-ups, served by a replica that has only the chart's permissions and those that a test adds."""

import base64
import contextlib
import json

import pytest

from kubegraft.cluster import watches
from kubegraft.cluster.client import Client
from kubegraft.cluster.lookup import InformerLookup
from kubegraft.cluster.options import ClusterConfig
from kubegraft.policy.lookup import LookupFailed
from kubegraft.policy.stores import Query, Scope
from tests.cluster.objects import config_map, labelling, named, pod, refusing
from tests.harness.objects import crd, manifest
from tests.harness.processes import wait_until
from tests.harness.reviews import review
from tests.harness.webhook import Webhook

RBAC = "rbac.authorization.k8s.io/v1"


def copying(name, lookup, path, **spec):
    """Labels a Pod with what is at that path of the look-up, or with `none`."""
    return labelling(
        name, "Pod", {"$from": f"lookups.it{path}", "$else": "none"}, lookups={"it": lookup}, **spec
    )


@contextlib.contextmanager
def granted(release, group, resource, **rule):
    rules = [{"apiGroups": [group], "resources": [resource], "verbs": ["list", "watch"], **rule}]
    binding = manifest(RBAC, "ClusterRoleBinding", "look-up") | {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "look-up"},
        "subjects": [{"kind": "ServiceAccount", "name": "kubegraft", "namespace": "kubegraft"}],
    }
    release.apply(manifest(RBAC, "ClusterRole", "look-up") | {"rules": rules})
    release.apply(binding)
    try:
        yield
    finally:
        release.delete(binding)


def test_an_edit_to_a_config_map_in_our_namespace_changes_the_next_pod(release):
    lookup = {"kind": "ConfigMap", "namespace": "kubegraft", "name": "teams"}
    release.enforce(copying("team", lookup, ".data[request.namespace]"))
    assert release.labels_given_to(pod()) == {"team": "none"}
    for team in ("red", "blue", "green"):
        release.apply(config_map("teams", "kubegraft", data={"default": team}))
        wait_until(lambda: release.labels_given_to(pod()) == {"team": team}, "the edit")  # noqa: B023
    release.delete(config_map("teams", "kubegraft"))
    wait_until(lambda: release.labels_given_to(pod()) == {"team": "none"}, "the deletion")


def test_a_stored_condition_may_take_its_values_from_a_look_up(release):
    release.apply(config_map("banned", "kubegraft", data={"names": "bad, worse"}))
    where = [
        {
            "path": "request.name",
            "operator": "In",
            "values": {"$from": "lookups.it.data.names", "$split": ","},
        }
    ]
    lookups = {"it": {"kind": "ConfigMap", "namespace": "kubegraft", "name": "banned"}}
    release.enforce(refusing("banned", {"kinds": ["Pod"], "where": where}, lookups=lookups))
    assert [release.create(pod(name)).status_code for name in ("good", "worse")] == [201, 403]


def test_a_policy_waits_for_the_rule_that_its_status_gives(release):
    release.apply(config_map("settings", data={"tier": "gold"}))
    lookup = {"kind": "ConfigMap", "namespace": "default", "name": "settings"}
    release.apply(policy := copying("tier", lookup, ".data.tier"))
    message = release.wait_for(policy, "LookupFailed")["message"]
    rule = '{apiGroups: [""], resources: [configmaps], resourceNames: ["settings"], verbs: [list, watch]}'
    assert f"spec.lookups.it: kubegraft needs the RBAC rule {rule} in namespace default" in message
    assert "It is not in force" in message
    assert release.labels_given_to(pod()) == {}
    with granted(release, "", "configmaps", resourceNames=["settings"]):
        release.wait_for(policy, "InForce")
        assert release.labels_given_to(pod()) == {"tier": "gold"}


def test_an_edit_whose_look_up_is_not_served_leaves_the_last_good_version_in_force(release):
    release.enforce(labelling("tier", "Pod", "old"))
    release.apply(edit := copying("tier", {"kind": "Service", "name": "db"}, ".spec.type"))
    assert "last good version" in release.wait_for(edit, "LookupFailed")["message"]
    assert release.labels_given_to(pod()) == {"tier": "old"}


@pytest.mark.slow
def test_a_look_up_that_loses_its_permission_is_not_taken_for_empty_by_any_replica(release, replica):
    release.apply(config_map("settings", data={"tier": "s3cret"}))
    policy = copying("tier", {"kind": "ConfigMap", "name": "settings"}, ".data.tier")
    with granted(release, "", "configmaps"):
        release.enforce(policy)
        assert release.labels_given_to(pod()) == {"tier": "s3cret"}
    assert "It stays in force, and fails" in release.wait_for(policy, "LookupFailed")["message"]
    assert "look-up `it` cannot be served" in release.create(pod()).json()["message"]
    with release.replica() as newcomer:
        assert newcomer.metric("kubegraft_policies", kind="PatchPolicy") == 1
    release.apply(policy | {"spec": policy["spec"] | {"failurePolicy": "Ignore"}})
    wait_until(lambda: release.create(pod()).ok, "an edit that needs nothing new")
    with granted(release, "", "configmaps"):
        release.wait_for(policy, "InForce")
        assert release.labels_given_to(pod()) == {"tier": "s3cret"}
    events = json.dumps(release.get("/api/v1/events"))
    assert "s3cret" not in replica.process.log + replica.get("/metrics").text + events


@pytest.mark.slow
def test_a_look_up_follows_its_crd(release):
    definition = crd("teams.test", "Team", scope="Cluster")
    team = named("teams.test/v1", "Team", "default", "", spec={"owner": "ann"})
    policy = copying(
        "owner", {"kind": "teams.test/Team", "name": {"$from": "request.namespace"}}, ".spec.owner"
    )

    def install():
        release.apply(definition)
        wait_until(lambda: release.create(team, dry_run=False).ok, "the CRD")

    def says(text):
        wait_until(lambda: text in release.condition(policy).get("message", ""), text, 30)

    release.apply(policy)
    says("the cluster has no kind teams.test/Team")
    install()
    says("resources: [teams]")
    with granted(release, "teams.test", "teams"):
        release.wait_for(policy, "InForce")
        assert release.labels_given_to(pod()) == {"owner": "ann"}
        release.delete(definition)
        says("the cluster has no kind")
        assert "cannot be served" in release.create(pod()).json()["message"]
        install()
        release.wait_for(policy, "InForce")
        wait_until(lambda: release.labels_given_to(pod()) == {"owner": "ann"}, "the new object")
        release.delete(definition)


def test_watches_are_shared_keep_only_what_is_read_and_end_with_their_policies(release, monkeypatch):
    monkeypatch.setattr(watches, "_GRACE", 0)
    for namespace in ("default", "kubegraft"):
        twin = config_map("twin", namespace, data={"a": namespace, "b": "2", "c": "3"})
        twin["metadata"]["labels"] = {"twin": "yes"}
        release.apply(twin)
    scope = Scope("", "", "ConfigMap", label_selector="twin in (yes)")
    one, other = (Query(scope, frozenset({("data", key)})) for key in "ab")
    with contextlib.closing(Client(ClusterConfig(kubeconfig=str(release.plane.kubeconfig)))) as client:
        lookup = InformerLookup(client)
        lookup.watches.loop.start()

        def data(query):
            return [obj["data"] for _, obj in lookup.store(query).items(None)]

        try:
            lookup.watches.need("one", [one])
            wait_until(lambda: lookup.watches.serves(one), "the list")
            assert data(one) == [{"a": "default"}, {"a": "kubegraft"}]
            with pytest.raises(LookupFailed, match="still being listed"):
                lookup.store(other)
            lookup.watches.need("other", [other])
            wait_until(lambda: lookup.store(one) and lookup.watches.serves(other), "the wider list")
            assert lookup.store(one) is lookup.store(other)
            lookup.watches.need("one", [])
            wait_until(lambda: data(other) == [{"b": "2"}] * 2, "the narrower list")
            lookup.watches.need("other", [])
            wait_until(lambda: not lookup.watches.serves(other), "the end of the watch")
        finally:
            lookup.watches.stop()


def test_the_chart_grants_only_the_config_maps_in_its_own_namespace(release):
    def may_watch(resource, namespace):
        account = "--as=system:serviceaccount:kubegraft:kubegraft"
        asked = release.plane.kubectl(
            "auth", "can-i", "watch", resource, "-n", namespace, account, check=False
        )
        return asked.returncode == 0

    assert may_watch("configmaps", "kubegraft")
    assert not may_watch("configmaps", "default")
    assert not may_watch("ingresses", "kubegraft")


@pytest.mark.slow
def test_reloaded_files_wait_for_their_look_ups(release, tmp_path):
    release.apply(config_map("settings", data={"tier": "gold"}))
    file = tmp_path / "policy.yaml"
    file.write_text(json.dumps(labelling("tier", "Pod", "old")))
    with Webhook(f"--kubeconfig={release.kubeconfig}", f"--policies={file}") as webhook:

        def patch():
            return base64.b64decode(webhook.answer("/mutate", review(pod()))["patch"])

        file.write_text(json.dumps(copying("tier", {"kind": "ConfigMap", "name": "settings"}, ".data.tier")))
        wait_until(lambda: "a look-up cannot be served" in webhook.process.log, "the refused list")
        assert b"old" in patch()
        with granted(release, "", "configmaps"):
            wait_until(lambda: b"gold" in patch(), "the new file")


def test_a_kind_that_discovery_has_missed_is_asked_for_again(release):
    query = Query(Scope("apps", "", "Deployment"))
    with contextlib.closing(Client(ClusterConfig(kubeconfig=str(release.plane.kubeconfig)))) as client:
        lookup = InformerLookup(client)
        lookup.resources("apps")
        for _ in range(2):
            lookup.discovery.refresh()
        lookup.discovery._resources["apps"] = []  # as when a CRD has gone and come back between two polls
        lookup.watches.need("test", [query])
        lookup.watches.loop.start()
        try:
            wait_until(lambda: lookup.discovery.refresh() or lookup.watches.serves(query), "the kind", 10)
        finally:
            lookup.watches.stop()
