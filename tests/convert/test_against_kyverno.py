"""A seeded share of `make kyverno-sweep`, and what only the real Kyverno or a real API server can tell."""

import random
from collections import Counter

import pytest

from kubegraft.policy.linting.traps import find_traps
from tests.convert import judge, sweep
from tests.convert.sources import cluster_policy, rule
from tests.convert.test_kyverno_validations import TEAM, exception
from tests.convert.variations import received
from tests.harness.objects import deployment
from tests.policy.writing import LOOKUP, load, pod

#: Kyverno's samples that are left out. Three need an image's registry, and two the user's roles.
LEFT_OUT = {
    "block-images-with-volumes",
    "block-stale-images",
    "deny-privileged-profile",
    "disallow-default-tlsoptions",
    "disallow-empty-ingress-host",
    "enforce-resources-as-ratio",
    "only-trustworthy-registries-set-root",
    "pdb-minavailable",
    "restrict-secrets-by-label",
    "restrict-service-account",
    "restricted-exclude-capabilities",
    "topologyspreadconstraints-policy",
}


def test_validations_agree_on_variations():
    samples, tally = random.Random(1).sample(list(sweep.own_samples()), 12), Counter()
    assert list(sweep.differences(samples, 12, seed=1, tally=tally)) == []
    assert 0.2 < tally["refusals"] / tally["verdicts"] < 0.8


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_more_validations_and_mutations_agree(seed):
    generator, tally = random.Random(seed), Counter()
    assert list(sweep.differences(list(sweep.own_samples())[seed::9], 25, seed)) == []
    for sample in generator.sample(list(sweep.own_samples("mutate.yaml")), 2):
        assert list(sweep.patch_differences(sample, 25, seed, tally)) == []
    assert tally["patched"]


def test_exceptions_agree():
    policy = cluster_policy(rule(TEAM), background=False)
    is_old = [{"key": "{{ request.object.metadata.labels.age || '' }}", "operator": "Equals", "value": "old"}]
    exceptions = [
        exception(["r", "autogen-r"], "{kinds: [Pod, Deployment], namespaces: [lab], names: ['tool*']}"),
        exception(["*"], "kinds: [Pod]", conditions={"all": is_old}, background=False),
    ]
    exceptions[1]["metadata"]["name"] = "old"
    objects = [
        received(make(name=name, namespace=namespace))
        for make in (pod, deployment)
        for name in ("tool-a", "web")
        for namespace in ("lab", "shop")
    ]
    objects += [received(pod(labels={"age": age})) for age in ("old", "new")]
    results, ours = judge.kyverno_results([policy], objects, exceptions), judge.Imported(policy, *exceptions)
    refused = [judge.kyverno_refuses(results["p", number], policy) for number in range(len(objects))]
    assert list(map(ours.refuses, objects)) == refused
    assert refused.count(False) == 3


@pytest.fixture(scope="module")
def public(shared_data):
    samples = map(sweep.public_sample, sorted((shared_data / "kyverno-validate").iterdir()))
    return [(sample, judge.Imported(*sample.policies)) for sample in samples]


def test_a_public_sample_gives_its_own_verdicts_or_is_left_out(public):
    assert {sample.name for sample, ours in public if ours.left_out} == LEFT_OUT
    checked = 0
    for sample, ours in public:
        # The fixtures of a rule with look-ups give Kyverno's variables, and no objects to look up.
        if not ours.left_out and "lookups" not in ours.text:
            for name, verdicts in sample.verdicts.items():
                for obj, is_refused in verdicts:
                    assert (name in ours.broken_rules(obj)) == is_refused, (name, obj["metadata"])
                    checked += 1
    assert checked > 500


def test_what_is_imported_lints_clean(public):
    policies = [policy for _, ours in public for policy in ours.policies]
    assert list(find_traps(load(*policies), LOOKUP)) == []
