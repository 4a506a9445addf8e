"""Kyverno policies and Gatekeeper mutators written as short YAML, and what they do once they are imported."""

from kubegraft import manifests
from kubegraft.convert.conversion import convert
from kubegraft.convert.layout import as_yaml
from tests.policy.writing import patched, value


def rule(text, kinds=("Pod",), name="r"):
    return {"name": name, "match": {"any": [{"resources": {"kinds": list(kinds)}}]}, **value(text)}


def cluster_policy(*rules, kind="ClusterPolicy", metadata=None, **spec):
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": kind,
        "metadata": {"name": "p", **(metadata or {})},
        "spec": {"rules": list(rules), **spec},
    }


def kyverno(text, kinds=("Pod",), **options):
    return cluster_policy(rule(text, kinds), **options)


def mutator(kind, location, parameters, name="m", **spec):
    applied = {"applyTo": [{"groups": [""], "versions": ["v1"], "kinds": ["Pod"]}]}
    return {
        "apiVersion": "mutations.gatekeeper.sh/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": {
            **({} if kind == "AssignMetadata" else applied),
            "location": location,
            "parameters": value(parameters),
            **{key: value(member) for key, member in spec.items()},
        },
    }


def conversion(*sources, crds=()):
    return convert([manifests.Document(source, "source.yaml") for source in sources], crds)


def imported(*sources, **options):
    """The policies, read back from what would be printed."""
    policies, left_out = conversion(*sources, **options)
    assert left_out == []
    return [document.value for document in manifests.read(as_yaml(policies).encode(), "imported.yaml")]


def after(obj, *sources, **request):
    return patched(obj, *imported(*sources), **request)


def reason(source):
    policies, [problem] = conversion(source)
    assert policies == []
    return problem.message
