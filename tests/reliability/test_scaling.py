"""Four times the input takes about four times the work. Calls are counted, since a clock would be flaky."""

import cProfile
import json

import pytest

from kubegraft.admission.decision import decide
from kubegraft.policy.base import Stage
from tests.harness.objects import pod
from tests.harness.reviews import request
from tests.reliability.fuzzing.deciding import LOOKUP, RULES
from tests.server.samples import policy


def with_spec(**spec):
    obj = pod(namespace="shop")
    return obj | {"spec": obj["spec"] | spec}


def with_container(**fields):
    return with_spec(containers=[{"name": "web", "image": "web", **fields}])


def items(count, **fields):
    return [{"name": f"n{number}", **fields} for number in range(count)]


def mounts(count):
    return [item | {"mountPath": f"/{item['name']}"} for item in items(count)]


def update(make):
    """From the same items in the opposite order."""
    return lambda n: request(make(items(n)), old=make(items(n)[::-1]))


def debugging(containers):
    return request(
        with_spec(ephemeralContainers=containers), old=with_spec(), subresource="ephemeralcontainers"
    )


def deployment(template):
    header = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "shop"}}
    return header | {"spec": {"replicas": 2, "template": template}}


def new_policy(*steps):
    return request(json.loads(policy("new", steps=steps)))


REQUESTS = {
    "containers": lambda n: request(with_spec(containers=items(n, image="a"))),
    "privileged": lambda n: request(with_spec(containers=items(n, securityContext={"privileged": True}))),
    "template": lambda n: request(deployment(with_spec(containers=items(n, image="a")))),
    "env": lambda n: request(with_container(env=items(n))),
    "args": lambda n: request(with_container(args=[f"--debug={number}" for number in range(n)])),
    "labels": lambda n: request(pod(namespace="shop", labels={f"k{number}": "v" for number in range(n)})),
    "groups": lambda n: request(with_spec(), groups=[f"system:g{number}" for number in range(n)]),
    "tolerations": lambda n: request(with_spec(tolerations=[{"key": f"k{number}"} for number in range(n)])),
    "removed-volumes": lambda n: request(
        with_spec(volumes=items(n, hostPath={"path": "/"}), containers=items(1, volumeMounts=mounts(n)))
    ),
    "moved-containers": update(lambda containers: with_spec(containers=containers)),
    "moved-env": update(lambda env: with_container(env=env)),
    "debuggers": lambda n: debugging(items(n, image="a")),
    "debugger-mounts": lambda n: debugging(items(1, volumeMounts=mounts(n))),
    "policy-steps": lambda n: new_policy(*[{"ensure": {"metadata": {"labels": {"a": "b"}}}}] * n),
    "policy-mistakes": lambda n: new_policy({"ensure": {"spec": {f"k{number}": 1 for number in range(n)}}}),
}


def calls_to_decide(sent):
    profile = cProfile.Profile()
    for stage in Stage:
        assert profile.runcall(decide, sent, RULES, LOOKUP, [stage]).code != 500
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("name", REQUESTS)
def test_work_grows_no_faster_than_the_request(name):
    _warming_up, few, many = (calls_to_decide(REQUESTS[name](count)) for count in (1, 60, 240))
    assert many < 4.5 * few
