"""Under the chart, a replica answers reviews only at the paths that the API server is told."""

import contextlib
import json

import pytest

from kubegraft.cluster import path_keys
from kubegraft.cluster.client import JSON_PATCH, ApiError, Client
from kubegraft.cluster.options import ClusterConfig
from tests.cluster.objects import config_map, labelling, named
from tests.cluster.release import LEASES, MUTATING, paused
from tests.harness.processes import wait_until
from tests.harness.reviews import review

PLAIN = {"/mutate", "/validate", "/authorize"}


def paths(release):
    return {path_keys.path_of(entry) for each in release.configurations() for entry in each.entries}


def mutating_path(release):
    return path_keys.path_of(release.get(MUTATING)["webhooks"][0])


def test_a_review_with_no_key_or_a_wrong_one_is_not_decided(release, replica):
    def post(path, body=None):
        return replica.post(path, body or review(config_map()), verify=str(ca))

    release.enforce(labelling("team", "ConfigMap"))
    (ca := replica.directory / "ca.crt").write_bytes(release.ca_bundle())
    counted = replica.metric("kubegraft_reviews_total", path="/mutate")
    assert {post(path + key).status_code for path in PLAIN for key in ("", f"/{'0' * 32}")} == {503}
    assert replica.metric("kubegraft_reviews_total", path="/mutate") == counted

    path = mutating_path(release)
    assert "patch" in post(path).json()["response"]
    assert post(path, b"{").status_code == 400
    wait_until(lambda: "malformed request" in replica.process.log, "the log line")
    for text in (replica.process.log, replica.get("/metrics").text, json.dumps(release.get(LEASES))):
        assert path.rpartition("/")[2] not in text


@pytest.mark.slow
def test_a_new_replica_brings_new_keys_and_no_request_suffers(release, replica):
    def are_new():
        assert release.labels_given_to(config_map()) == {"team": "yes"}
        return not paths(release) & before

    release.enforce(labelling("team", "ConfigMap"))
    before = paths(release)
    with release.replica() as newcomer:
        wait_until(are_new, "new keys")
        newcomer.process.stop()
    release.enforce(labelling("settled", "Secret"))


@pytest.mark.slow
def test_the_paths_are_plain_while_a_replica_of_the_first_release_serves(release):
    lease = named("coordination.k8s.io/v1", "Lease", "earlier", "kubegraft")
    lease["metadata"]["labels"] = {"kubegraft.io/replica-of": "kubegraft"}
    release.enforce(labelling("team", "ConfigMap"))
    release.apply(lease | {"spec": {"renewTime": "2100-01-01T00:00:00.000000Z"}})
    try:
        wait_until(lambda: paths(release) == PLAIN, "the plain paths")
        assert release.labels_given_to(config_map()) == {"team": "yes"}
    finally:
        release.delete(lease)
    wait_until(lambda: not paths(release) & PLAIN, "keys")
    assert release.labels_given_to(config_map()) == {"team": "yes"}


@pytest.mark.slow
def test_the_api_servers_error_loses_its_key_before_we_can_log_it(release, replica):
    def set_timeout(seconds):
        patch = [{"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": seconds}]
        release.write("PATCH", MUTATING, patch, content_type=JSON_PATCH)
        wait_until(lambda: release.configurations()[0].is_proven, "the API server to take up the change")

    release.enforce(labelling("team", "ConfigMap"))
    set_timeout(1)
    with (
        contextlib.closing(Client(ClusterConfig(kubeconfig=str(release.plane.kubeconfig)))) as client,
        paused(replica.worker_pid),
    ):
        assert mutating_path(release) in release.create(config_map()).text
        with pytest.raises(ApiError, match=r"failed calling webhook .*/mutate\?timeout"):
            client.create("/api/v1/namespaces/default/configmaps?dryRun=All", config_map())
    set_timeout(10)


def test_a_key_is_replaced_after_an_hour_and_then_works_for_half_a_minute(monkeypatch):
    def step(*, is_taken=True):
        nonlocal configuration
        keys.see("p", configuration)
        taken = [keys.next_digests, keys.next_digests if is_taken else frozenset()]
        configuration = keys.renewed("p", configuration, taken) or configuration
        return path_keys.path_of(configuration["webhooks"][0]).removeprefix("/mutate/")

    now, keys = 1.0, path_keys.PathKeys()
    monkeypatch.setattr(path_keys, "monotonic", lambda: now)
    configuration = {
        "metadata": {"annotations": {"kubegraft.io/path-keys": "true"}},
        "webhooks": [{"name": "mutate.kubegraft.io", "clientConfig": {"service": {}}}],
    }
    step()
    first = step()
    assert step() == first
    now += 3601
    assert step(is_taken=False) == first
    second = step()
    assert second != first
    assert keys.accepts(second)  # before the watch has brought it
    assert step() == second
    now += 29
    assert keys.accepts(first)
    now += 2
    assert [keys.accepts(each) for each in (first, second, "")] == [False, True, False]
