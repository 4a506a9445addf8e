"""Kyverno's and Gatekeeper's own libraries."""

from kubegraft import manifests
from kubegraft.convert.conversion import convert
from tests.convert.judge import unordered
from tests.policy.writing import load, patched, pod

LEFT_OUT = {
    "add-capabilities",
    "add-external-secret-prefix",
    "backup-all-volumes",
    "dns-policy-and-dns-config",
    "remove-serviceaccount-token",
    "resolve-image-to-digest",
}


def objects(*paths):
    return [document.value for document in manifests.read_paths(list(map(str, paths)))]


def fixtures(folder):
    """Each object with what Kyverno makes of it."""
    [test] = objects(folder / "kyverno-test.yaml")
    inputs = {obj["metadata"]["name"]: obj for obj in objects(*(folder / name for name in test["resources"]))}
    expected = {}
    for result in test["results"]:
        for name in (each.rpartition("/")[2] for each in result["resources"]):
            if result["result"] == "pass":
                [expected[name]] = objects(
                    folder / (result.get("patchedResource") or result["patchedResources"])
                )
            elif result["result"] == "skip":
                expected.setdefault(name, inputs[name])
    return [(in_a_namespace(inputs[name]), in_a_namespace(obj)) for name, obj in expected.items()]


def in_a_namespace(obj):
    """Kyverno's test runner fills this in."""
    return obj | {"metadata": {"namespace": "default"} | obj["metadata"]}


def test_a_kyverno_sample_gives_its_own_fixtures_or_is_left_out(shared_data):
    declined = set()
    for folder in sorted((shared_data / "kyverno").iterdir()):
        imported, left_out = convert(manifests.read_paths([str(folder)]))
        if left_out:
            declined.add(folder.name)
            continue
        cases = fixtures(folder / ".kyverno-test")
        assert cases
        for obj, expected in cases:
            assert unordered(patched(obj, *(each.policy for each in imported))) == unordered(expected), folder
    assert declined == LEFT_OUT


def test_all_gatekeeper_samples_convert_and_settle_together(shared_data):
    imported, left_out = convert(manifests.read_paths([str(shared_data / "gatekeeper")]))
    policies = [each.policy for each in imported]
    assert (len(load(*policies)), left_out) == (16, [])
    spec = patched(pod("initContainers: [{name: i, securityContext: {runAsUser: 5}}]"), *policies)["spec"]
    assert spec["securityContext"] == {
        "fsGroup": 3000,
        "supplementalGroups": [3000],
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    assert spec["initContainers"][0]["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "runAsGroup": 2000,
        "runAsNonRoot": True,
        "runAsUser": 5,
    }
