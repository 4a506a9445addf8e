import copy

from hypothesis import assume, given
from hypothesis import strategies as st

from kubegraft.core.fieldpaths import EVERY, follow
from kubegraft.policy.access.changes import first_change, undone
from kubegraft.policy.values import fingerprint

scalars = st.sampled_from([0, 1, True, "a", "b"])
items = st.fixed_dictionaries({}, optional={"name": st.sampled_from("abc"), "x": scalars, "y": scalars})
specs = st.fixed_dictionaries({}, optional={"n": st.lists(items, max_size=4), "m": items})
places = st.sampled_from([("n",), ("m", "x"), ("m", EVERY), ("n", EVERY), ("n", EVERY, "x"), ("n", 0, "x")])


def values(spec, place):
    return sorted(fingerprint(value) for value in follow(spec, place) if value is not None)


@given(specs, specs, places)
def test_no_value_comes_or_goes_unnoticed(before, after, place):
    assume(values(before, place) != values(after, place))
    assert first_change(before, after, place) is not None


@given(specs, specs, places, st.booleans())
def test_undoing_brings_back_the_old_values_and_touches_neither_input(before, after, place, keep_new_items):
    inputs = copy.deepcopy((before, after))
    assert values(undone(before, after, place, keep_new_items=keep_new_items), place) == values(before, place)
    assert (before, after) == inputs
