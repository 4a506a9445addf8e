import json

import pytest

from kubegraft.core.jsonvalues import MAX_DEPTH, dig, same, too_deep


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ('{"a": 1, "b": [null, "x"]}', '{"b": [null, "x"], "a": 1}', True),
        ("1", "1.0", False),
        ('{"a": [{"b": 1}]}', '{"a": [{"b": true}]}', False),
        ("[0]", "[false]", False),
        ("9007199254740993", "9007199254740993", True),
        ("9007199254740993", "9007199254740992", False),
        ('{"a": null}', "{}", False),
        ("[1, 2]", "[2, 1]", False),
    ],
)
def test_values_are_the_same_only_if_their_types_are(a, b, expected):
    assert same(json.loads(a), json.loads(b)) is expected


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
@pytest.mark.parametrize(("depth", "expected"), [(0, False), (MAX_DEPTH, False), (MAX_DEPTH + 1, True)])
def test_the_nesting_limit_is_exact(opening, closing, depth, expected):
    assert too_deep(json.loads(opening * depth + "1" + closing * depth)) is expected


@pytest.mark.parametrize(
    ("value", "found"), [({"a": {"b": 0}}, 0), ({"a": {}}, None), ({"a": ["b"]}, None), (None, None)]
)
def test_digging_finds_nothing_where_the_way_is_not_all_maps(value, found):
    assert dig(value, "a", "b") == found
