"""Four times the input takes about four times the work. Calls are counted, since a clock would be flaky."""

import cProfile
import json

import pytest

from kubegraft import manifests
from kubegraft.admission.decision import Snapshot, decide
from kubegraft.policy.base import Stage
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.policy_set import PolicySet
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


def calls_to_decide(sent, rules=RULES):
    profile = cProfile.Profile()
    for stage in Stage:
        assert profile.runcall(decide, sent, rules, LOOKUP, [stage]).code != 500
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("name", REQUESTS)
def test_work_grows_no_faster_than_the_request(name):
    _warming_up, few, many = (calls_to_decide(REQUESTS[name](count)) for count in (1, 60, 240))
    assert many < 4.5 * few


def in_containers(verb, **fields):
    return {"each": "containers", verb: fields}


APPENDING = {
    "env": lambda name: in_containers("ensure", env=[{"name": name, "value": "$(HOME)"}]),
    "default-env": lambda name: in_containers("default", env=[{"name": name, "value": "$(HOME)"}]),
    "envFrom": lambda name: in_containers("ensure", envFrom=[{"secretRef": {"name": name}}]),
    "finalizers": lambda name: {"ensure": {"metadata": {"finalizers": [f"example.com/{name}"]}}},
    "tolerations": lambda name: {"ensure": {"spec": {"tolerations": [{"key": name, "operator": "Exists"}]}}},
    "volumes": lambda name: {"ensure": {"spec": {"volumes": [{"name": name, "emptyDir": {}}]}}},
    "containers": lambda name: {"ensure": {"spec": {"containers": [{"name": name, "image": "a"}]}}},
}


@pytest.mark.parametrize("name", APPENDING)
def test_work_grows_no_faster_than_the_policies_that_append_to_one_list(name, tmp_path):
    def calls(count):
        names = [f"p{number}" for number in range(count)]
        file = tmp_path / "policies.yaml"
        file.write_text("---\n".join(policy(each, steps=[APPENDING[name](each)]) for each in names))
        rules = Snapshot(PolicySet(compile_policies(manifests.read_paths([file]), LOOKUP)))
        assert len(decide(request(with_spec()), rules, LOOKUP).findings) == count
        return calls_to_decide(request(with_spec()), rules)

    assert calls(60) < 4.5 * calls(15)
