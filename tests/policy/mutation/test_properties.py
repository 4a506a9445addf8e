"""What holds for any set of policies on any Pod or workload."""

import copy
import os
from unittest import mock

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from kubegraft.core.jsonvalues import dig, same
from kubegraft.patch import diff, json_patch
from kubegraft.policy.mutation import dependencies
from tests.policy.writing import mutate, policy, resource, value

POD_SPECS = {
    ("v1", "Pod"): ("spec",),
    ("apps/v1", "Deployment"): ("spec", "template", "spec"),
    ("batch/v1", "Job"): ("spec", "template", "spec"),
    ("batch/v1", "CronJob"): ("spec", "jobTemplate", "spec", "template", "spec"),
}

# Few names, so that policies meet the object and each other.
names = st.sampled_from("abc")
amounts = st.fixed_dictionaries({}, optional={"cpu": st.sampled_from(["100m", "1", "2"])})


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def keyed(key, values=names, **fields):
    item = st.fixed_dictionaries({key: values}, optional=fields)
    return st.lists(item, min_size=1, max_size=3, unique_by=lambda each: each[key])


CONTAINER_FIELDS = {
    "image": st.sampled_from(["redis", "quay.io/a/b:1"]),
    "args": st.lists(names, min_size=1, max_size=2),
    "env": keyed("name", value=names),
    "resources": some(requests=amounts) | some(limits=amounts),
    "securityContext": some(privileged=st.booleans()) | some(allowPrivilegeEscalation=st.booleans()),
    "livenessProbe": st.sampled_from([{"exec": {}}, {"tcpSocket": {"port": 1}}]),
}
SPEC_FIELDS = {
    "containers": keyed("name", **CONTAINER_FIELDS),
    "initContainers": keyed(
        "name", st.sampled_from("xz"), restartPolicy=st.just("Always"), **CONTAINER_FIELDS
    ),
    "tolerations": keyed("key", effect=st.just("NoSchedule")),
    "nodeSelector": st.dictionaries(names, names),
}
labels = st.dictionaries(names, names, max_size=2)
LABELS = "object.metadata.labels"
conditions = st.builds(
    lambda path, operator, name: [{"path": path, "operator": operator, "values": [name]}],
    st.sampled_from([f"{LABELS}.a", f"{LABELS}.b", "containers[*].name", "containers[*].env[*].value"]),
    st.sampled_from(["In", "NotIn"]),
    names,
)
COPYING = [
    f"ensure: {{metadata: {{labels: {{a: {{$from: {LABELS}.b}}}}}}}}",
    "ensure: {metadata: {labels: {b: {$from: 'containers[0].env[0].value', $else: {$delete: true}}}}}",
    "{each: containers, ensure: {env: [{name: a, value: {$from: item.name}}]}}",
    "{each: containers, where: [{path: item.args, operator: Exists}], default: {env: [{name: c}]}}",
    "images: [{from: docker.io, to: m.test}]",
]


def nested(path, inner):
    return {path[0]: nested(path[1:], inner)} if path else inner


@st.composite
def steps(draw, path):
    verb, pointer = draw(st.sampled_from(["ensure", "default"])), "/" + "/".join(path)
    step = draw(
        st.one_of(
            labels.map(lambda each: {verb: {"metadata": {"labels": each}}}),
            some(**SPEC_FIELDS).map(lambda each: {verb: nested(path, each)}),
            some(**CONTAINER_FIELDS).map(lambda each: {"each": "containers", verb: each}),
            st.sampled_from(COPYING).map(value),
            st.just(
                {"json": [{"op": "add", "path": f"{pointer}/initContainers/0", "value": {"name": "first"}}]}
            ),
        )
    )
    return step if "where" in step else step | draw(some(where=conditions))


@st.composite
def worlds(draw):
    (api_version, kind), path = draw(st.sampled_from(list(POD_SPECS.items())))
    spec = {"containers": draw(SPEC_FIELDS["containers"]), "fromTheFuture": [1, True, 2**60 + 1]}
    obj = resource(api_version, kind, nested(path, draw(some(**SPEC_FIELDS)) | spec), labels=draw(labels))
    matches = some(where=conditions, objectSelector=some(matchLabels=labels))
    policies = [
        policy(
            *draw(st.lists(steps(path), min_size=1, max_size=3)),
            name=f"p{number}",
            kinds=[kind],
            match=draw(matches),
        )
        for number in range(draw(st.integers(1, 5)))
    ]
    return obj, policies, path


def order(items, key):
    return [item[key] for item in items or ()]


def keeps_order(before, after):
    rest = iter(after)
    return all(item in rest for item in before)


def check_the_rest_stays(before, after):
    assert after["fromTheFuture"] is before["fromTheFuture"]
    for field, key in (("containers", "name"), ("initContainers", "name"), ("tolerations", "key")):
        assert keeps_order(order(before.get(field), key), order(after.get(field), key))
    for old, new in zip(before["containers"], after["containers"], strict=False):
        assert keeps_order(order(old.get("env"), "name"), order(new.get("env"), "name"))


def check_each_change_has_an_author(operations, findings):
    claimed = [f"{change.path}/" for finding in findings for change in finding.changes]
    assert bool(claimed) == bool(operations)
    for pointer in (f"{operation['path']}/" for operation in operations):
        assert any(pointer.startswith(each) or each.startswith(pointer) for each in claimed)


# Shrinking a whole set of policies takes minutes.
@settings(max_examples=int(os.environ.get("POLICY_EXAMPLES", "100")), phases=[Phase.generate])
@given(worlds())
def test_any_policies_on_any_workload(world):
    obj, policies, path = world
    mutation = mutate(obj, *policies)  # which also sends the result back, and expects no patch
    operations = diff(obj, mutation.object)
    assert same(json_patch(obj, operations), mutation.object)
    check_the_rest_stays(dig(obj, *path), dig(mutation.object, *path))
    check_each_change_has_an_author(operations, mutation.findings)

    everything = dependencies.reading([dependencies.WHOLE_OBJECT])
    with mock.patch.object(dependencies, "reading", return_value=everything):
        assert same(mutate(obj, *policies).object, mutation.object), "a step was skipped that had work to do"

    if obj["kind"] in ("Pod", "Job"):
        for stored in (obj, mutation.object):
            result = mutate(obj, *policies, old=copy.deepcopy(stored)).object
            assert dig(result, *path) == dig(stored, *path), "applying it again would be refused"
