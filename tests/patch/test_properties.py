"""What holds for every function, whatever the input."""

import contextlib
import datetime
import json
import sys

import jsonpatch
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubegraft.core.jsonvalues import MAX_DEPTH, same
from kubegraft.patch import (
    PatchError,
    Schema,
    apply,
    create_three_way_patch,
    create_two_way_patch,
    diff,
    json_patch,
    merge_patch,
    replace,
    strategic_merge,
)
from tests.patch.generators import KINDS, Generator
from tests.patch.histories import WIDGET_CRD

OPEN = Schema.from_crd(WIDGET_CRD, "v1")
FUNCTIONS = {
    "strategic": strategic_merge,
    "strategic by CRD": lambda a, b: strategic_merge(a, b, OPEN),
    "merge": merge_patch,
    "json": json_patch,
    "two-way": create_two_way_patch,
    "three-way": lambda a, b: create_three_way_patch(a, b, a),
    "three-way, no overwrite": lambda a, b: create_three_way_patch(a, a, b, overwrite=False),
    "apply": apply,
    "replace": replace,
    "diff": diff,
}
KEYS = ["name", "a", "~/", "", "-", "0", "op", "path", "$patch", "$retainKeys", "metadata", "annotations"]
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, 2**70, "", "a", "b", "add", "/a", "replace"]),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=15,
)


def run_all(a, b):
    """Lets anything but a PatchError through, and gives the messages of those."""
    before, messages = json.dumps([a, b]), []
    for function in FUNCTIONS.values():
        try:
            function(a, b)
        except PatchError as error:
            messages.append(str(error))
    assert json.dumps([a, b]) == before
    return messages


def assert_diff_leads_there(a, b):
    assert same(json_patch(a, diff(a, b)), b)
    assert same(jsonpatch.apply_patch(json.loads(json.dumps(a)), diff(a, b)), b)


@given(VALUES, VALUES)
def test_any_values_are_left_alone_and_raise_only_patch_errors(a, b):
    run_all(a, b)
    assert_diff_leads_there(a, b)


@given(
    *[st.lists(st.sampled_from([1, True, "a", *({"name": name, "n": n} for name in "abc" for n in (1, 2))]))]
    * 2
)
def test_a_diff_of_two_lists_leads_from_one_to_the_other(a, b):
    assert_diff_leads_there(a, b)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind[1])
def test_objects_and_patches_are_left_alone_and_no_error_quotes_a_value(kind):
    def marked(value):
        return json.loads(json.dumps(value).replace(': "a"', ': "SECRET"'))

    messages = []
    for seed in range(25):
        generator = Generator(seed)
        obj = marked(generator.object(*kind))
        other = marked(generator.object(*kind))
        for second in (other, marked(generator.strategic_patch(obj)), generator.json_patch(obj)):
            messages += run_all(obj, second)
        assert_diff_leads_there(obj, other)
    assert messages
    assert not [message for message in messages if "SECRET" in message]


def nested(depth, leaf):
    for _ in range(depth):
        leaf = {"a": leaf}
    return leaf


@pytest.mark.parametrize("name", sorted(FUNCTIONS.keys() - {"strategic", "json"}))
def test_the_products_nesting_limit_is_within_reach(name):
    a, b = nested(MAX_DEPTH, 1), nested(MAX_DEPTH, 1 if "overwrite" in name else 2)
    assert FUNCTIONS[name](a, b) is not None


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    "make",
    [
        lambda leaf: nested(20_000, leaf),
        lambda leaf: {leaf: "a key that is no string", "b": 1},
        lambda leaf: {"a": [datetime.date(2020, 1, leaf), {leaf}]},
        lambda leaf: {"a": [float("nan"), 10**5000 + leaf]},
    ],
    ids=["deep", "key", "date", "number"],
)
def test_what_is_not_json_raises_nothing_but_a_patch_error(name, make):
    pod = {"apiVersion": "v1", "kind": "Pod"}
    with contextlib.suppress(PatchError):
        FUNCTIONS[name](pod | {"spec": make(1)}, pod | {"spec": make(2)})


def test_a_value_that_is_not_json_is_named():
    with pytest.raises(PatchError, match=r"^data.day: a date is not a JSON value"):
        apply(None, {"data": {"day": datetime.date(2020, 1, 2)}})


def lines_run(function, *arguments):
    """A measure of work that does not depend on the machine's load."""
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        function(*arguments)
    finally:
        sys.settrace(previous)
    return count


def long_lists(size):
    """Two Pods whose lists differ by changes, additions, removals and order."""

    def pod(numbers, value):
        env = [{"name": f"V{number}", "value": value if number % 3 else ""} for number in numbers]
        metadata = {"name": "it", "finalizers": [f"x.io/{number}" for number in numbers]}
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata,
            "spec": {"containers": [{"name": "a", "env": env}]},
        }

    return pod(range(size), "old"), pod([n * 7 % size + size // 3 for n in range(size)], "new")


@pytest.mark.parametrize("name", ["strategic", "two-way", "apply", "diff"])
def test_ten_times_the_items_is_about_ten_times_the_work(name):
    def work(size):
        old, new = long_lists(size)
        return lines_run(FUNCTIONS[name], apply(None, old), new)

    work(10)  # loads the schema
    assert work(2000) < 12 * work(200)
