import pytest

from kubegraft.patch import diff


def named(*names):
    return [{"name": name, "image": name} for name in names]


def mounts(*paths):
    return [{"name": "data", "mountPath": path} for path in paths]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": [1, {"b": 2}]}, {"a": [1, {"b": 2}]}, []),
        ({}, {"x.io/a": 1, "a~1b": 2}, ["add /x.io~1a", "add /a~01b"]),
        ({"a": 1, "b": [1], "c": 1}, {"a": True, "b": [1.0], "c": 1}, ["replace /a", "replace /b/0"]),
        ({"a": None, "b": 1}, {"a": {}}, ["replace /a", "remove /b"]),
        (named(*"abc"), named(*"xabc"), ["add /0"]),
        (named(*"abcde"), named(*"bd"), ["remove /0", "remove /1", "remove /2"]),
        (named(*"abcd"), named(*"bcda"), ["remove /0", "add /3"]),
        (named(*"abc"), named(*"axc"), ["replace /1"]),
        (
            named("a", "b"),
            [*named("x"), {"name": "a"}, {"name": "b"}],
            ["add /0", "remove /1/image", "remove /2/image"],
        ),
        (mounts(*"abc"), mounts(*"xabcy"), ["add /0", "add /4"]),
        (["-v", "a", "-v", "b"], ["-q", "-v", "a", "-v", "b", "-w"], ["add /0", "add /5"]),
    ],
)
def test_the_patch_mentions_only_what_changed(before, after, expected):
    assert [f"{operation['op']} {operation['path']}" for operation in diff(before, after)] == expected


def test_a_shared_subtree_is_not_looked_into():
    class Untouchable(dict):
        def __eq__(self, other):
            raise AssertionError

        items = __ne__ = __iter__ = __eq__

    shared = Untouchable()
    assert diff({"a": shared, "l": [shared]}, {"a": shared, "l": [shared, 1]}) == [
        {"op": "add", "path": "/l/1", "value": 1}
    ]
