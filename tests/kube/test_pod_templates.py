"""A custom kind's Pods are found from its CRD, wherever it keeps them."""

import pytest

from kubegraft.admission.decision import Snapshot
from kubegraft.kube.request import UserInfo
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.writes import Simulator
from tests.harness import objects
from tests.policy.writing import after, load, policy, value, widget

MIRROR = "images: [{from: docker.io, to: m.test}]"
KIND = "example.com/Widget"


def fields(**members):
    return {"type": "object", "properties": members}


def items(item):
    return {"type": "array", "items": item}


TEXT = {"type": "string"}
TEMPLATE = fields(spec=fields(containers=items(fields(name=TEXT, image=TEXT, tty={"type": "boolean"}))))
CRD = objects.crd(
    "example.com",
    "Widget",
    {
        "jobs": items(fields(template=fields(spec=fields(template=TEMPLATE)))),
        "roles": {"type": "object", "additionalProperties": fields(template=objects.OPEN_SCHEMA)},
        "storage": fields(containers=items(fields(name=TEXT))),
    },
)
LOOKUP = StaticLookup([CRD], assume_namespaces=True)


def workload(container):
    template = {"spec": {"containers": [{"name": "web"} | value(container)]}}
    jobs, storage = [{"template": {"spec": {"template": template}}}] * 2, {"containers": [{"name": "logs"}]}
    return widget({"jobs": jobs, "roles": {"head": {"template": template}}, "storage": storage})


def test_steps_reach_every_template_and_see_each_others_changes():
    mirrored = "[{path: item.image, operator: Matches, values: ['m.test/.*']}]"
    step = f"{{each: containers, where: {mirrored}, ensure: {{tty: true}}}}"
    assert after(workload("image: a/b"), MIRROR, step, lookup=LOOKUP) == workload(
        "{image: m.test/a/b, tty: true}"
    )


def simulator(*policies):
    return Simulator(Snapshot(PolicySet(load(*policies, lookup=LOOKUP))), LOOKUP, UserInfo(), "shop")


def test_a_preview_goes_on_to_the_pods():
    cluster = simulator(policy(MIRROR))
    pods = cluster.created_after(cluster.write(workload("image: a/b")))
    assert [each.admitted["spec"]["containers"][0]["image"] for each in pods] == ["m.test/a/b"] * 3


@pytest.mark.parametrize(
    "refusing",
    [
        objects.policy(
            "p", KIND, "ValidationPolicy", rules=[{"each": "containers", "forbid": {"image": "a/b"}}]
        ),
        objects.policy(
            "p",
            {
                "kinds": [KIND],
                "where": [{"path": "containers[*].image", "operator": "In", "values": ["a/b"]}],
            },
            "AccessPolicy",
        ),
    ],
)
def test_the_other_kinds_of_policy_see_them_too(refusing):
    assert simulator(refusing).write(workload("image: a/c")).decision.code == 200
    assert simulator(refusing).write(workload("image: a/b")).decision.code == 403
