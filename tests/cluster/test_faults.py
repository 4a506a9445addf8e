"""An API server that stalls, restarts or has forgotten our resourceVersion."""

import base64
import json
import threading
import time

import pytest

from kubegraft.cluster import informer
from kubegraft.cluster.client import Client
from kubegraft.cluster.options import ClusterConfig
from tests.cluster.objects import config_map, labelling, named
from tests.cluster.release import Api, paused
from tests.harness.control_plane import ControlPlane
from tests.harness.helm import CHART
from tests.harness.processes import wait_until
from tests.harness.reviews import review
from tests.harness.webhook import Webhook

PRODUCTION = {"kinds": ["ConfigMap"], "namespaceSelector": {"matchLabels": {"env": "prod"}}}


@pytest.fixture(scope="module")
def plane():
    # With no watch cache and constant compaction, a resourceVersion is soon too old.
    with ControlPlane("--watch-cache=false", "--etcd-compaction-interval=500ms") as plane:
        plane.create_namespace("shop", {"env": "prod"})
        yield plane


@pytest.fixture(scope="module")
def webhook(plane):
    """Started before the CRDs exist, and with no chart."""
    with Webhook(f"--kubeconfig={plane.kubeconfig}") as webhook:
        plane.kubectl("create", "-f", CHART / "crds")
        plane.kubectl("wait", "--for=condition=Established", "-f", CHART / "crds")
        Api(plane).enforce(labelling("kept", PRODUCTION), labelling("deleted", PRODUCTION))
        yield webhook


def labels_given(webhook, namespace="shop"):
    answer = webhook.answer("/mutate", review(config_map(namespace=namespace)))
    assert answer["allowed"], answer
    return [
        key
        for step in json.loads(base64.b64decode(answer.get("patch", "W10=")))
        for key in sorted(step["value"])
    ]


def test_while_the_api_server_stalls_we_decide_from_what_we_know_and_guess_nothing(plane, webhook):
    assert "kept" in labels_given(webhook)
    with paused(plane.apiserver.popen.pid):
        age = webhook.metric("kubegraft_watch_age_seconds", resource="namespaces")
        assert "kept" in labels_given(webhook)
        unknown = webhook.answer("/mutate?timeout=1s", review(config_map(namespace="unknown")))
        assert not unknown["allowed"]
        assert webhook.get("/readyz").ok
        assert webhook.metric("kubegraft_watch_age_seconds", resource="namespaces") > age
    Api(plane).enforce(labelling("after-the-stall", "Secret"))


def test_after_a_restart_we_catch_up_and_a_newcomer_is_not_ready_before(plane, webhook):
    plane.apiserver.stop(grace=0)
    assert labels_given(webhook) == ["deleted", "kept"]
    with Webhook(f"--kubeconfig={plane.kubeconfig}", wait_for="/healthz") as newcomer:
        wait_until(lambda: "cannot reach the API server" in newcomer.process.log, "a failed list")
        assert newcomer.get("/readyz").status_code == 503
        assert newcomer.post("/mutate", review(config_map(namespace="shop"))).status_code == 503
        with paused(webhook.worker_pid):  # so that no watch sees the changes
            plane.start_apiserver()
            wait_until(lambda: newcomer.get("/readyz").ok, "the first sync")
            assert labels_given(newcomer) == ["deleted", "kept"]
            Api(plane).delete(labelling("deleted", PRODUCTION))
            Api(plane).apply(labelling("new", PRODUCTION))
    wait_until(lambda: labels_given(webhook) == ["kept", "new"], "the deletion and the addition")


@pytest.mark.slow
def test_a_look_up_serves_through_a_restart_and_then_catches_up(plane, webhook):
    api, value = Api(plane), {"$from": "lookups.all[0].metadata.name"}
    lookups = {"all": {"kind": "ConfigMap", "namespace": "kube-public"}}
    api.apply(config_map("before", "kube-public"))
    api.enforce(policy := labelling("first", "Secret", value, lookups=lookups))

    def first():
        answer = webhook.answer("/mutate", review(named("v1", "Secret")))
        assert answer["allowed"], answer
        return json.loads(base64.b64decode(answer["patch"]))[0]["value"]["first"]

    plane.apiserver.stop(grace=0)
    assert first() == "before"
    with paused(webhook.worker_pid):
        plane.start_apiserver()
        api.delete(config_map("before", "kube-public"))
        api.apply(config_map("since", "kube-public"))
    wait_until(lambda: first() == "since", "the deletion and the addition")
    api.delete(policy)


def test_a_watch_that_is_answered_with_410_lists_again_and_misses_no_deletion(plane, monkeypatch, caplog):
    monkeypatch.setattr(informer, "_WATCH_SECONDS", 1)
    caplog.set_level("INFO")
    api, held, may_go_on = Api(plane), threading.Event(), threading.Event()
    api.apply(config_map("doomed", "shop"))

    def hold_between_list_and_watch():
        held.set()
        may_go_on.wait()

    def is_forgotten():
        api.apply(config_map("churn", data={"at": str(time.time())}))
        query = f"?resourceVersion={version}&resourceVersionMatch=Exact"
        return plane.api("GET", f"/api/v1/namespaces/shop/configmaps{query}").status_code == 410

    client = Client(ClusterConfig(kubeconfig=str(plane.kubeconfig)))
    watch = informer.Informer(client, "/api/v1/namespaces/shop/configmaps", len, hold_between_list_and_watch)
    watch.start()
    try:
        held.wait()
        assert "shop/doomed" in watch.objects
        api.delete(config_map("doomed", "shop"))
        version = api.get("/api/v1/namespaces/shop/configmaps")["metadata"]["resourceVersion"]
        wait_until(is_forgotten, "compaction")
        may_go_on.set()
        wait_until(lambda: "shop/doomed" not in watch.objects, "the deletion")
        assert "fell too far behind" in caplog.text
    finally:
        may_go_on.set()
        watch.stop(wait=5)
        client.close()
