"""Policies and objects written as short YAML, and what the one does to the other."""

import json
from textwrap import dedent

import jsonpatch

from kubegraft import manifests
from kubegraft.core.jsonvalues import same
from kubegraft.patch import diff, merge_patch
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from tests.harness import objects, reviews

LOOKUP = StaticLookup(assume_namespaces=True)


def value(text):
    """Read by kubectl's rules. Anything but text is passed through."""
    if not isinstance(text, str):
        return text
    [document] = manifests.read_values(
        f"value:\n  {dedent(text).strip().replace(chr(10), chr(10) + '  ')}".encode(), ""
    )
    return document.value["value"]


def policy(*steps, name="p", kinds=("Pod",), match=None, **spec):
    match = {"kinds": list(kinds), **value(match or {})}
    others = {key: value(member) for key, member in spec.items()}
    return objects.policy(name, match, steps=[value(step) for step in steps], **others)


def load(*policies, lookup=LOOKUP):
    return compile_policies([manifests.Document(each, "policy.yaml") for each in policies], lookup)


def pod(spec=None, **metadata):
    """With one container, `web`, unless `spec` has others."""
    return merge_patch(objects.pod(**metadata), {"spec": value(spec or {})})


def with_container(container):
    return pod({"containers": [{"name": "web", "image": "nginx", **value(container)}]})


def resource(api_version, kind, body=None, **metadata):
    return objects.manifest(api_version, kind, **{"name": "x"} | metadata) | value(body or {})


def widget(spec):
    return resource("example.com/v1", "Widget", {"spec": value(spec)})


def widget_crd(spec_schema):
    root = {"type": "object", "properties": {"spec": value(spec_schema)}}
    return objects.crd("example.com", "Widget", schema={"openAPIV3Schema": root})


def mutate(obj, *policies, lookup=LOOKUP, **request):
    """Also checks that the input stays, the patch applies, and the result is a fixpoint."""
    policy_set, untouched = PolicySet(load(*policies, lookup=lookup)), json.loads(json.dumps(obj))
    mutation = policy_set.mutate(reviews.request(obj, **request), lookup)
    assert same(obj, untouched)
    if request.get("operation") != "DELETE":
        assert same(jsonpatch.apply_patch(untouched, diff(obj, mutation.object)), mutation.object)
        again = reviews.request(mutation.object, **request)
        assert policy_set.mutate(again, lookup).object is again.object
    return mutation


def patched(obj, *policies, **options):
    """The result of a mutation in which nothing may fail."""
    mutation = mutate(obj, *policies, **options)
    assert [finding for finding in mutation.findings if finding.outcome not in ("patched", "held")] == []
    return mutation.object


def after(obj, *steps, **options):
    """The result of one policy on the object's own kind."""
    return patched(obj, policy(*steps, kinds=[f"{obj['apiVersion']}/{obj['kind']}"]), **options)
