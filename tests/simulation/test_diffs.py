import textwrap

import pytest

from kubegraft.simulation import diffs
from tests.cli.commands import parsed


def shown(before, after):
    lines = diffs.diff_lines(*diffs.without_secrets(*parsed(before), *parsed(after)))
    return "".join(f"{line.sign} {line.text}\n" for line in lines)


CASES = {
    "a type changes": (
        "{a: 1, b: 'no', same: 1}",
        "{a: true, b: no, same: 1}",
        """
        - a: 1
        + a: true
        - b: "no"
        + b: false
        """,
    ),
    "an item goes first": (
        "l: [{name: a, x: 1}, {name: b}]",
        "l: [{x: [[1, 2]], name: new}, {name: a, x: 1}, {name: b}]",
        """
          l:
        + - name: new
        +   x:
        +   - - 1
        +     - 2
          - name: a
        """,
    ),
    "an item goes, and a later one changes": (
        "l: [{name: a}, {name: b, x: 1}]",
        "l: [{name: b, x: 2}]",
        """
          l:
        - - name: a
          - name: b
        -   x: 1
        +   x: 2
        """,
    ),
    "items swap places": (
        "l: [a, b]",
        "l: [b, a]",
        """
          l:
        ~ - b  (moved)
        ~ - a  (moved)
        """,
    ),
    "an item is renamed": (
        "l: [{host: a, big: 1}]",
        "l: [{host: b, big: 1}]",
        """
          l:
        - - host: a
        + - host: b
        """,
    ),
    "an item has no name": (
        "l: [{x: 1}, {x: 2}]",
        "l: [{x: 1}, {x: 3}]",
        """
          l:
          - # [1]
        -   x: 2
        +   x: 3
        """,
    ),
    "one line of a file changes": (
        'f: "a\\nb\\nc\\n"',
        'f: "a\\nB\\nc\\n"',
        """
          f: |
        -   b
        +   B
        """,
    ),
    "a Secret changes": (
        "{kind: Secret, data: {same: hush, changed: hush}}",
        "{kind: Secret, data: {same: hush, changed: hush2}, stringData: {new: hush}}",
        """
          data:
        -   changed: '*** (before)'
        +   changed: '*** (after)'
        + stringData:
        +   new: '***'
        """,
    ),
}


@pytest.mark.parametrize(("before", "after", "expected"), CASES.values(), ids=CASES)
def test_a_diff_shows_each_change_and_the_way_to_it(before, after, expected):
    assert shown(before, after) == textwrap.dedent(expected).lstrip("\n")
