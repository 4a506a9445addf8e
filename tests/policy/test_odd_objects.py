"""A custom kind with no schema may hold anything where a Pod has its maps and lists."""

import pytest

from tests.policy.validation.judging import broken
from tests.policy.writing import after, value, widget

ODD = [5, 1.5, True, "text", {"a": 1}, [None], [7], ["text"], [[1]], [{"name": [1]}], [{"name": {"a": 1}}]]
MOUNTED = {"name": "a", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
REMOVE = "{each: object.spec.volumes, where: [{path: item.name, operator: In, values: [v]}], remove: true}"


@pytest.mark.parametrize("odd", ODD, ids=str)
def test_a_volume_takes_its_mounts_and_nothing_else(odd):
    others = odd if type(odd) is list else []
    spec = {"containers": [MOUNTED, {"volumeMounts": odd}, odd], "initContainers": odd}
    assert after(widget(spec | {"volumes": [{"name": "v"}, *others]}), REMOVE)["spec"] == spec | {
        "containers": [{"name": "a", "volumeMounts": []}, {"volumeMounts": odd}, odd],
        "volumes": others,
    }


@pytest.mark.parametrize("odd", [each for each in ODD if type(each) is not list], ids=str)
def test_an_index_counts_only_the_containers_in_lists(odd):
    spec = {"containers": [], "initContainers": odd, "ephemeralContainers": [{"name": "a"}]}
    result = after(widget(spec), "{each: 'containers[0].args', ensure: {a: 1}}")
    assert result["spec"] == spec
    spec["ephemeralContainers"][0]["args"] = [{}]
    result = after(widget(spec), "{each: 'containers[0].args', ensure: {a: 1}}")
    assert result["spec"]["ephemeralContainers"] == [{"name": "a", "args": [{"a": 1}]}]


@pytest.mark.parametrize("length", [1, 20])
@pytest.mark.parametrize("key", [[1], {"a": 1}], ids=str)
@pytest.mark.parametrize(
    ("field", "name", "item"),
    [("env", "name", "{name: A, value: $(B)}"), ("volumeMounts", "mountPath", "{name: v, mountPath: /v}")],
)
def test_an_item_is_added_beside_keys_that_are_no_scalars(length, key, field, name, item):
    items = [{name: key}] * length
    obj = widget({"containers": [{field: items}], "volumes": [{"name": "v"}]})
    result = after(obj, f"{{each: containers, ensure: {{{field}: [{item}]}}}}")
    assert result["spec"]["containers"] == [{field: [*items, value(item)]}]


@pytest.mark.parametrize("odd", ODD, ids=str)
def test_a_rule_on_containers_judges_whatever_their_lists_hold(odd):
    rule = "{each: containers, require: {readinessProbe: {$exists: true}}}"
    obj = widget({"containers": [{"name": "a"}], "initContainers": odd, "ephemeralContainers": odd})
    assert "readinessProbe" in broken(obj, rule)
