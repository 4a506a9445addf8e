import json
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubegraft.authz.abac import Resource, parse_abac
from kubegraft.core.errors import InputError
from kubegraft.kube.request import UserInfo
from tests.authz import generated
from tests.harness.objects import ABAC_HEADER, abac_line

ANN = UserInfo(username="ann", groups=["dev", "system:authenticated"])
PODS = Resource("shop", "", "pods")
DEPLOYMENTS = Resource("shop", "apps", "deployments")
NODES = Resource("", "", "nodes")


def deciding_line(text, verb="create", target=PODS, user=ANN):
    line = parse_abac(text.encode(), "policy").granting_line(user, verb, target)
    return line and line.number


@pytest.mark.parametrize(
    ("line", "verb", "target", "allowed"),
    [
        (abac_line(user="ann", namespace="shop", resource="pods"), "create", PODS, True),
        (abac_line(user="ann", namespace="shop", resource="*"), "create", DEPLOYMENTS, False),
        (abac_line(user="ann", namespace="shop", resource="*", apiGroup="*"), "create", DEPLOYMENTS, True),
        (abac_line(user="ann", resource="*"), "create", PODS, False),
        (abac_line(user="ann", resource="*"), "create", NODES, True),
        (abac_line(user="ann", namespace="sh*", resource="*"), "create", PODS, False),
        (abac_line(user="ann", group="ops", namespace="*", resource="*"), "create", PODS, False),
        (abac_line(user="ann", group="dev", namespace="*", resource="*"), "create", PODS, True),
        (abac_line(namespace="*", resource="*"), "get", PODS, False),
        (abac_line(group="dev", namespace="*", resource="*", readonly=True), "watch", PODS, True),
        (abac_line(group="dev", namespace="*", resource="*", readonly=True), "patch", PODS, False),
        (abac_line(user="ann", namespace="*", resource="*"), "get", "/version", False),
        (abac_line(user="ann", nonResourcePath="*"), "get", NODES, False),
        (abac_line(user="ann", nonResourcePath="/api/*"), "post", "/api/v1/preview", True),
        (abac_line(user="ann", nonResourcePath="/api/*"), "get", "/api", False),
        ('{"user": "ann"}', "post", "/anything", True),
        ('{"user": "ann", "namespace": "shop"}', "delete", DEPLOYMENTS, True),
        ('{"user": "ann", "namespace": "shop"}', "get", "/version", False),
        ('{"readonly": true}', "list", NODES, True),
    ],
)
def test_a_line_grants_what_it_names(line, verb, target, allowed):
    assert bool(deciding_line(line, verb, target)) == allowed


def test_a_star_leaves_out_the_anonymous():
    anonymous = UserInfo(username="system:anonymous", groups=["system:unauthenticated"])
    assert deciding_line('{"user": "*"}', user=anonymous) is None


def test_the_first_matching_line_decides():
    text = '# team\n{"user": "bob"}\n{"group": "dev", "readonly": true}\n{"user": "ann"}\n{"user": "ann"}'
    assert (deciding_line(text, "get"), deciding_line(text, "create")) == (3, 4)


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_saved_on_another_system_reads_the_same(newline):
    assert deciding_line(newline.join(["\ufeff# team", "", '  {"user": "ann"} ', ""])) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{}", "would grant everything to everyone"),
        ('{"user": "", "group": null}', "would grant everything to everyone"),
        ('{"kind": "Policy", "spec": {"user": "ann"}}', 'spec: needs "apiVersion"'),
        ('{"usr": "ann"}', 'usr: unknown field; did you mean "user"?'),
        ('{"user": "ann", "apiGroup": "apps"}', 'apiGroup: unknown field; it belongs in the "spec"'),
        (json.dumps(ABAC_HEADER | {"user": "ann"}), 'user: unknown field; it belongs in the "spec"'),
        (abac_line(user="ann", readOnly=True), 'spec.readOnly: unknown field; did you mean "readonly"?'),
        (abac_line(user="ann", verbs=["get"]), "spec.verbs: unknown field; the fields here are user, group"),
        (abac_line(user="*", group="ops"), 'remove "user" to grant this to that group only'),
        ('{"user": "ann", "group": "*"}', 'remove "group" to grant this to that user only'),
        ('{"user": "ann", "user": "bob"}', "user: given twice"),
        (abac_line(user=["ann"]), "spec.user: must be a string"),
        ('{"user": "ann", "readonly": "true"}', "readonly: must be true or false"),
        ('{"apiVersion": "v1", "kind": "Policy"}', "apiVersion: unknown version"),
        (json.dumps(ABAC_HEADER | {"kind": "Role"}), 'kind: must be "Policy"'),
        ("{", "write one whole JSON object on each line"),
        ('{"user": "ann"} # the boss', "not JSON at column 17"),
        ('[{"user": "ann"}]', "not a policy"),
        pytest.param("[" * 60_000, "not a policy", id="deep"),
        pytest.param('{"user": "%s"}' % ("a" * 65_536), "64 KiB or longer", id="long"),
    ],
)
def test_a_bad_line_fails_the_file_with_its_place_and_a_remedy(line, message):
    with pytest.raises(InputError) as raised:
        parse_abac(f'{{"user": "bob"}}\n\n{line}\n'.encode(), "policy")
    assert str(raised.value).startswith("policy:3: ")
    assert message in str(raised.value)


def test_every_bad_line_is_named():
    with pytest.raises(InputError) as raised:
        parse_abac(b'{}\n{"user": "ann"}\n{"usr": "bob"}', "policy")
    assert [problem.line for problem in raised.value.problems] == [1, 3]


def test_another_encoding_is_named():
    with pytest.raises(InputError, match="save the file as UTF-8"):
        parse_abac('{"user": "ann"}'.encode("utf-16"), "policy")


@given(st.integers(0, 300), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_file_raises_nothing_but_input_errors(start, length, junk):
    data = generated.policy_file(Random(start), 3)
    with suppress(InputError):
        assert parse_abac(data[:start] + junk + data[start + length :], "policy").source == "policy"
