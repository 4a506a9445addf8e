"""If the API server accepts an object and a fragment, it accepts what `default` and `ensure` make of them."""

import os
import random
from pathlib import Path

import pytest

from kubegraft import manifests
from kubegraft.core.fieldpaths import spell_field
from kubegraft.kube.constraints import catalog
from kubegraft.patch import diff, pointer, schema_for, strategic_merge
from tests.harness.control_plane import ControlPlane
from tests.kube.pairs.generator import plain
from tests.kube.pairs.sweep import Policies, Sweep, received, with_deletes
from tests.simulation.recorder import recording

CASES, EVERYDAY = (
    manifests.read_paths([Path(__file__).parent / "pairs" / name])[0].value
    for name in ("cases.yaml", "everyday.yaml")
)
# A new Pod cannot have one. The tests of updates show it.
ELSEWHERE = {"not in an ephemeral container"}
WITH_GATES = "PAIR_GATES" in os.environ
# With these on, the API server keeps every field of the schema.
GATES = """ClusterTrustBundle ClusterTrustBundleProjection ContainerRestartRules ContainerStopSignals
    CrossNamespaceVolumeDataSource EnvFiles HostnameOverride ImageVolume MaxUnavailableStatefulSet
    PodCertificateRequest"""


@pytest.fixture(scope="module")
def judge(request):
    if not WITH_GATES:
        yield request.getfixturevalue("control_plane")
        return
    with ControlPlane(f"--feature-gates={','.join(f'{gate}=true' for gate in GATES.split())}") as plane:
        yield plane


def partial_object(short):
    spec = {key: value for key, value in short.items() if key not in ("metadata", "web")}
    if "web" in short:
        spec["containers"] = [{"name": "web", **short["web"]}, *spec.get("containers", ())]
    return {key: value for key, value in {"metadata": short.get("metadata"), "spec": spec}.items() if value}


def object_of(kind, case):
    return strategic_merge(
        plain(kind), partial_object(case["given"]), schema_for(plain(kind)["apiVersion"], kind)
    )


def step_of(verb, case):
    return (
        {"each": case["each"], verb: case["fragment"]}
        if "each" in case
        else {verb: partial_object(case["fragment"])}
    )


def adjustments(unconstrained, result):
    """What `ensure` did beyond merging the fragment, or why it failed."""
    if failures := [finding.message for finding in result.findings if finding.refuses]:
        return failures[0].removeprefix("steps[0]: ").removesuffix(", and neither can give way")
    return {
        spell_field([int(it) if it.isdecimal() else it for it in pointer.split(change["path"])]).removeprefix(
            "spec."
        ): change.get("value")
        for change in diff(unconstrained.object, result.object)
    }


@pytest.mark.slow
def test_the_api_server_confirms_each_constraint(judge):
    sweep, wrong, gated = Sweep(judge), [], set()
    with recording(judge) as sent:
        for kind, case in [(each, case) for each in CASES for case in CASES[each]]:
            obj = object_of(kind, case)
            policies = Policies(obj, step_of("ensure", case))
            if case.get("gated") and not WITH_GATES:
                result, ended = policies.apply(obj)
                gated |= ended
            else:
                assert sweep.refusal(obj) == "", case
                obj = received(sent, obj)
                if "$delete" not in str(case["fragment"]):
                    sweep.check(obj, "default", Policies(obj, step_of("default", case)))
                result = sweep.check(obj, "ensure", policies)
            if (done := adjustments(policies.unconstrained(obj), result)) != case["ensure"]:
                wrong.append((case, done))
    assert not sweep.faults, sweep.report()
    assert wrong == []
    assert {each.name for each in catalog.ALL} - sweep.confirmed.keys() - gated == ELSEWHERE


def cross(sweep, kind, sent, share):
    """Tries that share of the pairs of the kind's everyday entries."""
    chance, cases = random.Random(kind), [it if "each" in it else {"fragment": it} for it in EVERYDAY[kind]]
    given = [it["fragment"] for it in cases if "each" not in it and "$delete" not in str(it)]
    objects = [obj for it in given if not sweep.refusal(obj := object_of(kind, {"given": it}))]
    objects = [received(sent, obj) for obj in objects]
    for case in cases:
        case = case | {"fragment": with_deletes(case["fragment"])}
        for verb in ["ensure"] if "$delete" in str(case) else ["ensure", "default"]:
            policies = Policies(plain(kind), step_of(verb, case))
            assert policies.real, case
            for obj in objects:
                if chance.random() < share:
                    sweep.counts["everyday pairs"] += verb == "ensure"
                    sweep.check(obj, verb, policies)


@pytest.mark.slow
def test_everyday_pairs_stay_valid(judge):
    sweep = Sweep(judge)
    with recording(judge) as sent:
        for kind in EVERYDAY:
            cross(sweep, kind, sent, 0.05 if kind == "Pod" and "PAIRS" not in os.environ else 1)
    print(sweep.report())
    assert not sweep.faults


@pytest.mark.parametrize("seed", os.environ.get("PAIR_SEEDS", "1").split())
def test_generated_pairs_stay_valid(judge, seed):
    sweep = Sweep(judge)
    pairs = int(os.environ.get("PAIRS", 200))
    sweep.run(int(seed), pairs, every_field=pairs > 1000)
    print(sweep.report())
    assert not sweep.faults
    assert not WITH_GATES or sweep.fields <= sweep.covered
    assert sweep.counts["results that needed a constraint"] > pairs // 10
