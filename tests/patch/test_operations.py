import json

import pytest

from kubegraft.patch import FailedTest, PatchError, json_patch
from tests.patch.kubectl import REFUSED, by_kubectl, by_kubegraft, canonical

IDENTITY = {"apiVersion": "v1", "kind": "Thing"}
THING = IDENTITY | {"list": [1, 2], "holes": [None]}


@pytest.mark.parametrize(
    ("operation", "changes"),
    [
        ({"op": "replace", "path": "/new", "value": 1}, {"new": 1}),
        ({"op": "add", "path": "/list/-1", "value": 3}, {"list": [1, 2, 3]}),
        ({"op": "remove", "path": "/list/-2"}, {"list": [2]}),
        ({"op": "remove", "path": "/list/+01"}, {"list": [1]}),
        ({"op": "add", "path": "/new"}, {"new": None}),
        ({"op": "copy", "from": "/absent", "path": "/new"}, {"new": None}),
        ({"op": "test", "path": "/absent", "value": None}, {}),
        ({"op": "add", "path": "ignored/a~b", "value": 1}, {"a~b": 1}),
        ({"op": "replace", "path": "", "value": 1}, {}),
        ({"op": "add", "path": "", "value": THING}, REFUSED),
        ({"op": "test", "path": "/holes", "value": [None]}, REFUSED),
        ({"op": "remove", "path": "/kind"}, REFUSED),
    ],
)
def test_where_kubectl_departs_from_the_rfc_so_do_we(operation, changes):
    expected = changes if changes == REFUSED else canonical(THING | changes)
    assert by_kubegraft(THING, [operation], "json") == by_kubectl(THING, [operation], "json") == expected


@pytest.mark.parametrize("suite", ["tests.json", "spec_tests.json"])
def test_the_public_suite_passes_except_where_kubectl_fails_it(shared_data, suite):
    cases = json.loads((shared_data / "json-patch-tests" / suite).read_text())
    departures = 0
    for case in cases:
        expected = REFUSED if "error" in case else canonical(case.get("expected", case["doc"]))
        if case.get("disabled") or by_kubegraft(case["doc"], case["patch"], "json") == expected:
            continue
        departures += 1
        # kubectl patches only objects, so the document goes inside one.
        obj = IDENTITY | {"doc": case["doc"]}
        patch = [
            step | {key: f"/doc{step[key]}" for key in ("path", "from") if step.get(key)}
            for step in case["patch"]
        ]
        theirs = by_kubectl(obj, patch, "json")
        theirs = theirs if theirs == REFUSED else canonical(json.loads(theirs)["doc"])
        assert by_kubegraft(case["doc"], case["patch"], "json") == theirs, case
    assert departures == {"tests.json": 9, "spec_tests.json": 0}[suite]


def test_only_the_path_that_changes_is_copied():
    obj = {"a": {"b": [{"c": 1}, {"d": 2}]}, "e": {}}
    patched = json_patch(obj, [{"op": "add", "path": "/a/b/0/c", "value": 2}])
    assert obj["a"]["b"][0] == {"c": 1}
    assert patched["e"] is obj["e"]
    assert patched["a"]["b"][1] is obj["a"]["b"][1]


def test_a_copy_and_its_source_change_separately():
    operations = [
        {"op": "add", "path": "/a/x", "value": 1},
        {"op": "copy", "from": "/a", "path": "/b"},
        {"op": "add", "path": "/b/y", "value": 2},
    ]
    assert json_patch({"a": {}}, operations) == {"a": {"x": 1}, "b": {"x": 1, "y": 2}}


def test_copies_cannot_double_an_object_without_end():
    with pytest.raises(PatchError, match="more than 3 MiB"):
        json_patch({"a": ["x" * 1000]}, [{"op": "copy", "from": "/a", "path": "/a/-"}] * 60)


@pytest.mark.parametrize("path", ["/list/0", "/list/7", "/absent/a"])
def test_a_test_that_does_not_hold_has_its_own_error(path):
    with pytest.raises(FailedTest):
        json_patch(THING, [{"op": "test", "path": path, "value": True}])


def test_an_error_names_the_field_and_the_operation():
    with pytest.raises(PatchError) as caught:
        json_patch(
            THING, [{"op": "add", "path": "/a", "value": {}}, {"op": "add", "path": "/a/b/c", "value": 1}]
        )
    assert str(caught.value) == "a.b: does not exist, and JSON Patch creates no parents (operation 2)"
