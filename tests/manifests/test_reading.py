import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubegraft import manifests
from kubegraft.core import deadline
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import MAX_DEPTH

CLEAN = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: café\ndata:\n  script: |\n    one\n    two\n"
OBJECT = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "café"},
    "data": {"script": "one\ntwo\n"},
}
SECRET = "hunter2"


def values(text):
    return [document.value for document in manifests.read(text.encode(), "f.yaml")]


def refusal(text):
    with pytest.raises(InputError) as caught:
        values(text)
    return str(caught.value)


SAVED = {
    "clean": CLEAN.encode(),
    "CRLF": f"---\n{CLEAN}---\n".replace("\n", "\r\n").encode(),
    "CR": f"---\n{CLEAN}---\n".replace("\n", "\r").encode(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "PowerShell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "no last newline": CLEAN.rstrip().encode(),
    "comments": f"# Source: a\n--- # b\n{CLEAN}# c\n".encode(),
    "empty documents": f"---\n---\nnull\n---\n{CLEAN}...\n---\n\n".encode(),
    "JSON": json.dumps(OBJECT, indent="\t").encode(),
    "JSON with a BOM": json.dumps(OBJECT).encode("utf-16"),
    "List": json.dumps({"kind": "List", "items": [{"kind": "List", "items": [OBJECT]}]}).encode(),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(data):
    assert [document.value for document in manifests.read(data, "f")] == [OBJECT]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"a: 1\n---\nb: [{SECRET}\nc: 2\n", "f.yaml:4: not valid YAML: did not find expected ',' or ']'"),
        (f"a:\n\tb: {SECRET}\n", "indent with spaces, not tabs"),
        (f"a:\xa0{SECRET}\nb: 1\n", "non-breaking spaces"),
        (f"```yaml\na: {SECRET}\n```", "Markdown fence"),
        (f"a: {{{{ .Values.{SECRET} }}}}\n", "f.yaml:1: a map or list cannot be a key"),
        (f"a: 1\n? - {SECRET}\n  - b\n: c\n", "f.yaml:2: a map or list cannot be a key"),
        (f"{{{{- if {SECRET} }}}}\na: 1\n", "render the template"),
        (f"a: 1\nb: *{SECRET}\n", "f.yaml:2: no anchor of this name"),
        (f"a: &{SECRET} [*{SECRET}]\n", "inside its own anchor"),
        (f"a: !!int {SECRET}\n", "does not fit its tag !!int"),
        (f"a: !!binary {SECRET}\n", "not base64"),
        (f"a: 1\n<<: {SECRET}\n", "f.yaml:2: `<<` takes a map"),
        (f"a: 1\n--- {SECRET}\n", "f.yaml:2: only a comment may follow `---`"),
        (f"a: 1\nb: {SECRET}\x00\n", "f.yaml:2: holds a control character"),
        (f"  a: 1\nb: {SECRET}\n", "f.yaml:2: not valid YAML"),
        (f'{{"a": "{SECRET}",\n "b": ]}}', "f.yaml:2: not valid JSON: expecting value"),
        (f"\n{SECRET}\n", "f.yaml:2: expected an object with apiVersion and kind"),
        (f"items: {SECRET}\n", "f.yaml:1: items: must be a list"),
        ("a: 1\nb: .inf\n", "f.yaml:2: JSON has no infinity"),
        ("~: 1\n", "this key is null"),
    ],
)
def test_an_error_names_the_line_and_the_cause_but_no_value(text, message):
    assert message in refusal(text)
    assert SECRET not in refusal(text)


DEEP = {
    "flow lists": lambda n: "a: " + "[" * n + "1" + "]" * n,
    "flow maps": lambda n: "a: " + "{a: " * n + "1" + "}" * n,
    "block lists": lambda n: "a:\n" + "- " * n + "1",
    "JSON": lambda n: '{"a": ' + "[" * n + "1" + "]" * n + "}",
}


@pytest.mark.parametrize("nested", DEEP.values(), ids=DEEP)
def test_nesting_is_read_and_written_up_to_the_limit_and_refused_past_it(nested):
    (document,) = manifests.read(nested(MAX_DEPTH - 1).encode(), "f")
    assert document.line(["a"]) == 1
    assert values(manifests.to_yaml(document.value)) == [document.value]
    for depth in (MAX_DEPTH, 500_000):
        assert f"nested more than {MAX_DEPTH} levels" in refusal(nested(depth))


def test_aliases_cannot_nest_past_the_limit():
    chain = "".join(f"k{n + 1}: &a{n + 1} {'[' * 100}*a{n}{']' * 100}\n" for n in range(20))
    assert "nested more than" in refusal(f"k0: &a0 1\n{chain}")


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
        "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(12)),
        f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 1000}]",
        f"a: &a {'x' * 1000}\nb: [{'*a, ' * 900}]\n---\n" * 100,
    ],
    ids=["lists", "merges", "long text", "many documents"],
)
def test_aliases_cannot_blow_a_file_up(text):
    assert "aliases add more than" in refusal(text)


def test_reading_stops_when_the_server_is_out_of_time(request):
    request.addfinalizer(lambda: deadline.start(math.inf, on_event_loop=False))
    deadline.start(0, on_event_loop=False)
    with pytest.raises(deadline.OutOfTime):
        values(CLEAN)


def test_an_alias_is_a_copy():
    (value,) = values("a: &x {b: [1]}\nc: *x\n")
    assert value["a"] == value["c"]
    assert value["a"]["b"] is not value["c"]["b"]


def test_a_file_past_the_size_limit_is_refused():
    assert "larger than 64 MiB" in refusal(" " * (manifests.MAX_BYTES + 1))


LINES = """\
first: document
---
# a comment
base: &base
  inherited: 1
kind: List
items:
  - spec:
      <<: *base
      on: 1
      "quoted": [a,
        b]
"""


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ([], 8),
        (["spec", "inherited"], 5),
        (["spec", "true"], 10),
        (["spec", "quoted", 1], 12),
        (["spec", "quoted", 7, "absent"], 11),
    ],
)
def test_a_field_knows_its_line(path, line):
    assert manifests.read(LINES.encode(), "f")[1].line(path) == line


def test_a_field_in_json_knows_its_line():
    assert manifests.read(b'{"a": 1}\n\n{\n\t"b": {\n\t\t"c": 2}}', "f")[1].line(["b", "c"]) == 5


def test_an_object_from_no_file_has_no_line():
    assert manifests.Document({"a": 1}, "cluster").line(["a"]) is None


PIECES = [
    *"{}[]:,-?&*!|>'\"#%\n\t a1.",
    "---",
    "...",
    "<<",
    "!!int ",
    "!!float ",
    "&a ",
    "*a",
    "items",
    ": ",
    "\n  ",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode) | st.binary())
def test_any_bytes_are_read_or_refused(data):
    try:
        documents = manifests.read_values(data, "f")
    except InputError as error:
        assert str(error).startswith("f:")  # noqa: PT017
    else:
        assert all(document.line(["a", 0]) for document in documents)
