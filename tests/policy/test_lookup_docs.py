"""docs/lookups.md shows only what really happens."""

import pytest

from kubegraft.admission.decision import Snapshot, decide
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from tests.harness.docs import blocks, page
from tests.harness.reviews import request
from tests.policy.validation.test_narrowing import ingress
from tests.policy.writing import after, load, resource, value

STEP, POLICY = map(value, blocks(page("docs/lookups.md"), "yaml"))


def test_the_step_turns_before_into_after():
    before, expected = (resource("v1", "Pod", STEP[side]) for side in ("before", "after"))
    assert after(before, STEP["step"]) == expected


@pytest.mark.parametrize(
    ("host", "ingress_class", "code"),
    [("free", "public", 200), ("taken", "public", 403), ("free", "other", 403)],
)
def test_the_policy_reads_both_its_look_ups(host, ingress_class, code):
    classes = resource(
        "v1", "ConfigMap", "data: {shop: 'a, public'}", name="ingress-classes", namespace="kubegraft"
    )
    lookup = StaticLookup([classes, ingress("other", "taken")], assume_namespaces=True)
    attempt = request(ingress("web", host, ingressClassName=ingress_class))
    assert decide(attempt, Snapshot(PolicySet(load(POLICY))), lookup).code == code
