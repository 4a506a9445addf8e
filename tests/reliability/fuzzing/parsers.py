"""What must hold for any bytes at all. A parser may raise its own error, and no other."""

import contextlib
import json
import re

from kubegraft import manifests
from kubegraft.authz.abac import Resource, parse_abac
from kubegraft.authz.tokens import parse_tokens
from kubegraft.core.errors import InputError
from kubegraft.core.fieldpaths import follow, spell
from kubegraft.core.jsonvalues import same, too_deep
from kubegraft.kube.request import UserInfo
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.expressions.paths import Path
from tests.harness.objects import pod
from tests.reliability.fuzzing import seeds
from tests.reliability.fuzzing.target import Target, own_errors


def check_manifest(data):
    with own_errors():
        for document in manifests.read_values(data, "fuzz"):
            value = document.value
            assert not too_deep(value)
            assert document.line(_last_leaf(value)) >= 1
            assert json.loads(manifests.to_json(value)) == value
            assert same(_read_back(manifests.to_yaml(value)), value)
            manifests.checked_objects(list(manifests.objects_in(document)))


def _read_back(text):
    try:
        [document] = manifests.read_values(text.encode(), "written")
    except InputError as error:
        raise AssertionError("cannot read what was written") from error
    return document.value


def _last_leaf(value):
    if not value or not isinstance(value, dict | list):
        return []
    key = next(reversed(value)) if isinstance(value, dict) else len(value) - 1
    return [key, *_last_leaf(value[key])]


def manifest_seeds():
    yield from seeds.yaml_texts()
    yield from seeds.literals("tests/manifests/*.py")
    yield from (json.dumps(value).encode() for value in seeds.documents())


def check_abac(data):
    with own_errors():
        policy = parse_abac(data, "fuzz")
        for user in (UserInfo(username="alice", groups=["system:authenticated"]), UserInfo()):
            for target in (Resource("shop", "", "pods"), "/api/v1/preview", ""):
                for verb in ("get", "create"):
                    if line := policy.granting_line(user, verb, target):
                        assert user.username, "a grant to nobody"
                        assert verb == "get" or not line.readonly
                        line.text.encode()


def abac_seeds():
    texts = [*seeds.literals("tests/authz/test_abac*.py"), *seeds.code_blocks()]
    yield from (text for text in texts if b"{" in text)
    header = {"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy"}
    for spec in (
        {"user": "alice", "namespace": "shop", "resource": "pods", "readonly": True},
        {"group": "*", "apiGroup": "*", "namespace": "*", "resource": "*", "nonResourcePath": "/api/*"},
    ):
        yield from (json.dumps(line).encode() for line in (spec, header | {"spec": spec}))


def check_tokens(data):
    with own_errors():
        tokens = parse_tokens(data, "fuzz")
        assert tokens.authenticate("") is None
        for word in re.split("[,\r\n]", data.decode(errors="replace"))[:20]:
            if user := tokens.authenticate(word):
                assert user.groups or user.username == "system:anonymous"


def token_seeds():
    return [text for text in seeds.literals("tests/authz/test_tokens.py") if b"," in text]


def check_path(data):
    with contextlib.suppress(InvalidValue):
        path = Path(data.decode(errors="replace"))
        found = follow(pod(labels={"a.b/c": "d"}), path.segments)
        assert path.has_wildcard or path.keys or len(found) == 1
        try:
            again = Path(spell(path.root, path.segments))
        except InvalidValue as mistake:
            raise AssertionError("cannot read what was spelt") from mistake
        assert (again.root, again.segments) == (path.root, path.segments)


def path_seeds():
    texts = [*seeds.yaml_texts(), *seeds.literals("tests/policy/**/*.py")]
    return re.findall(
        rb"\b(?:object|oldObject|request|namespace|item|containers)[.\[][^\s,}]+", b" ".join(texts)
    )


PARSERS = {
    "manifest": Target(check_manifest, manifest_seeds),
    "abac": Target(check_abac, abac_seeds),
    "token": Target(check_tokens, token_seeds),
    "path": Target(check_path, path_seeds),
}
