"""The real kubectl is the judge of the reader and the writer."""

import json
import os
import random
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubegraft import manifests
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import same
from tests.harness.tools import tool

HEAD = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n"
BASE = {"apiVersion": "example.com/v1", "kind": "Sample", "metadata": {"name": "a"}}
JSON = json.dumps(BASE)


def kubectl(data, output="json"):
    return subprocess.run(
        [tool("kubectl"), "patch", "--local", "-f", "-", "--type=merge", "-p", "{}", "-o", output],
        input=data,
        capture_output=True,
        env={"KUBECONFIG": os.devnull},
    )


def read(data):
    return [document.value for document in manifests.read(data, "f")]


def generated(pieces, count):
    chance = random.Random(1)
    return sorted({"".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(count)})


NUMBER_LIKE = [
    text for text in generated("0011789_.eE+-xXoObB:aFn", 8000) if text[-1] != ":" and text.strip("-")
]
WORDS = [
    "y",
    "Y",
    "n",
    "yes",
    "Off",
    "oN",
    "TRUE",
    "tRUE",
    "=",
    "1:30",
    "2001-01-01",
    "2001-1-1t1:1:1Z",
    "1e400",
    "1234567.5",
    "1e-7",
    "-0.0",
    "1e21",
    "0b-1",
]

FILES = [
    *(
        HEAD + text
        for text in [
            "v: [~, null, Null, nULL, '', 9223372036854775807, 123456789012345678.0]",
            "v: [9223372036854775808, 18446744073709551616, -9223372036854775809]",
            "v: [!custom 12, ! 12, !!str 12, !!int '12', !!float 1, !!bool 'y', !!null '', !!binary aGk=]",
            "v: !custom {a: !!set [1]}",
            "v: !!int a",
            "v: .inf",
            "v: .NaN",
            "v: [{.inf: 1}, {1e60: 2}]",
            "v: {~: 1}",
            "v: {[a]: 1}",
            "v: 1\nv: 2",
            "a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nv: {z: 0, <<: [*a, *b], w: 3}",
            "v: {'<<': {a: 1}, b: <<}",
            "v: {<<: 1}",
            "a: &a key\nv: {*a : *a}\nb: &a again\nc: *a",
            "a: &a 1\n---\n" + HEAD + "v: *a",
            "v: |\n  no last newline",
            "v: >+\r\n  kept\r\n\r\n",
            "v: 'a\n---\nb'",
            "--- {a: 1}",
            "----\n" + HEAD,
            "...\nlost: [\n---\n" + HEAD,
            "items: [{metadata: {name: b}}, {apiVersion: v1, kind: Pod, metadata: {name: c}}]",
            "items: 1",
            "v: \udcff",
        ]
    ),
    "%YAML 1.1\n---\n" + HEAD,
    "- " + JSON,
    "{apiVersion: v1, kind: Pod}\n---\n" + HEAD,
    "{apiVersion: v1, kind: PodList, items: [{metadata: {name: a}}]}",
    JSON + JSON + "\n" + JSON,
    JSON + "\n---\n" + JSON,
    JSON + JSON + "\n---\n" + JSON,
    JSON[:-1] + ",}",
    JSON[:-1] + r', "v": [1.0, 1e3, 1E-2, -0, "\ud83d\ude00", "\ud83d", "\/"], "w": 1, "w": 2}',
    JSON[:-1] + ', "v": 1e999}',
]


def kubectl_reads(data):
    result = kubectl(data)
    return None if result.returncode else read(result.stdout)


@pytest.mark.parametrize(
    "text", FILES, ids=lambda text: ascii(text.replace(HEAD, "").replace(JSON, "{}"))[:60]
)
def test_a_file_is_read_as_kubectl_reads_it_or_refused_by_both(text):
    data = text.encode(errors="surrogateescape")
    try:
        ours = read(data)
    except InputError:
        ours = None
    assert same(ours, kubectl_reads(data)), ours


@pytest.mark.parametrize("form", ["- {}\n", "- {}: key\n"], ids=["values", "keys"])
def test_plain_scalars_are_read_as_kubectl_reads_them(form):
    data = f"{HEAD}v:\n{''.join(map(form.format, NUMBER_LIKE + WORDS))}".encode()
    assert json.dumps(read(data)[0]["v"]) == json.dumps(json.loads(kubectl(data).stdout)["v"])


def test_yaml_is_written_as_kubectl_writes_it():
    text = generated(
        ["a", "b ", " ", "\n", "\t", ": ", "#", '"', "'", "word " * 9, "-", "é", "😀", "---"], 2000
    )
    keys = dict.fromkeys(["a10", "a9", "a09", "B", "b", "_", "-", "a.b", "aB", "80", "443", "on", ""], 1)
    others = [
        1,
        -1.5,
        1e-7,
        1234567.5,
        1e21,
        True,
        None,
        {},
        [],
        [[1, [2]], {"a": [{}]}],
        keys,
        "",
        "kept\n\n",
    ]
    obj = BASE | {"v": [*NUMBER_LIKE, *(word for word in WORDS if word != "="), *text, *others]}
    expected = kubectl(json.dumps(obj).encode(), "yaml").stdout.decode()
    assert manifests.to_yaml(obj).split("\n") == expected.split("\n")


def test_json_is_written_as_kubectl_writes_it():
    obj = BASE | {"v": [1, -1.5, "é\n", None, {}, [], {"b": 1, "a": [True]}]}
    assert manifests.to_json(obj) == kubectl(json.dumps(obj).encode()).stdout.decode()


def test_kubectl_reads_back_what_is_written():
    text = generated(["a", " ", "\n", "\r", "\0", "\u2028", "\ufeff", "\xa0", "<<", "=", "...", "~"], 1000)
    obj = BASE | {"v": [{word: word} for word in text]}
    assert kubectl_reads(manifests.to_yaml(obj).encode()) == [obj]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(0.01, 0.99) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(JSON_VALUES, st.booleans())
def test_what_is_written_reads_back_the_same(value, fold):
    obj = {"v": value}
    assert same(read(manifests.to_yaml(obj, obj, fold=fold).encode()), [obj, obj])
    assert same(read(manifests.to_json(obj).encode()), [obj])
