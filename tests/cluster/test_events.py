"""The limits on Events. test_policies.py has them end to end."""

import contextlib
from types import SimpleNamespace

import pytest

from kubegraft.cluster import events
from kubegraft.cluster.client import Client
from kubegraft.cluster.options import ClusterConfig, Installation
from kubegraft.cluster.stored_policies import Stored
from kubegraft.core.findings import Finding, Mode, Outcome, Source, StoredFinding
from tests.cluster.objects import config_map, named
from tests.harness.processes import wait_until
from tests.harness.reviews import request

EVENTS = "/api/v1/namespaces/default/events"
REFUSAL = StoredFinding(Source.ACCESS_POLICY, "noisy", Mode.ENFORCE, Outcome.REFUSED)


@pytest.fixture
def recorder(installed, monkeypatch):
    monkeypatch.setattr(events, "_ROUND", 0.01)
    monkeypatch.setattr(events, "_SERIES_PAUSE", 0.2)
    installed.write("DELETE", EVENTS, None)
    policies = SimpleNamespace(current={("AccessPolicy", "noisy"): Stored({"metadata": {"uid": "1"}}, None)})
    with contextlib.closing(Client(ClusterConfig(kubeconfig=str(installed.kubeconfig)))) as client:
        recorder = events.EventRecorder(client, Installation(), policies)
        recorder.writing.start()
        yield recorder
        recorder.writing.stop(wait=5)


def counts(installed):
    found = installed.get(f"{EVENTS}?fieldSelector=involvedObject.name=noisy")["items"]
    return sorted(event["count"] for event in found)


def test_a_flood_over_many_namespaces_is_counted_in_a_few_events(installed, recorder):
    for number in range(1000):
        recorder.record(request(config_map(namespace=f"team-{number % 100}")), [REFUSAL])
    wait_until(lambda: sum(counts(installed)) == 1000, "every refusal to be counted")
    assert counts(installed) == [10] * 10 + [900]


def test_an_event_that_has_expired_is_made_again(installed, recorder):
    recorder.record(request(config_map()), [REFUSAL])
    wait_until(lambda: counts(installed) == [1], "the Event")
    installed.write("DELETE", EVENTS, None)
    recorder.record(request(config_map()), [REFUSAL])
    wait_until(lambda: counts(installed) == [2], "the Event to come back")


def test_our_own_events_and_policies_from_files_make_none(installed, recorder):
    recorder.record(request(named("v1", "Event", reportingComponent="kubegraft")), [REFUSAL])
    recorder.record(
        request(config_map()), [Finding(Source.ACCESS_POLICY, "noisy", Mode.ENFORCE, Outcome.REFUSED)]
    )
    recorder.record(request(config_map()), [REFUSAL])
    wait_until(lambda: counts(installed), "the Event")
    assert [event["message"] for event in installed.get(EVENTS)["items"]] == [
        'CREATE ConfigMap default/sample: AccessPolicy "noisy" refuses this'
    ]
