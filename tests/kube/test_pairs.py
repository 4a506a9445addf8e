"""If the API server accepts an object and a fragment, it accepts what `default` and `ensure` make of them."""

import os
from pathlib import Path

import pytest

from kubegraft import manifests
from kubegraft.core.fieldpaths import spell_field
from kubegraft.kube.constraints import catalog
from kubegraft.patch import diff, pointer, schema_for, strategic_merge
from tests.kube.pairs.generator import plain
from tests.kube.pairs.sweep import Policies, Sweep, received
from tests.simulation.recorder import recording

CASES = manifests.read_paths([Path(__file__).parent / "pairs" / "cases.yaml"])[0].value
# A new Pod cannot have one. The tests of updates show it.
ELSEWHERE = {"not in an ephemeral container"}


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
def test_the_api_server_confirms_each_constraint(control_plane):
    sweep, wrong = Sweep(control_plane), []
    cases = [(case, object_of(kind, case)) for kind, of_kind in CASES.items() for case in of_kind]
    assert [(case, why) for case, obj in cases if (why := sweep.refusal(obj))] == []
    with recording(control_plane) as sent:
        cases = [(case, received(sent, obj)) for case, obj in cases]
    for case, obj in cases:
        if "$delete" not in str(case["fragment"]):
            sweep.check(obj, "default", Policies(obj, step_of("default", case)))
        policies = Policies(obj, step_of("ensure", case))
        result = sweep.check(obj, "ensure", policies)
        if (done := adjustments(policies.unconstrained(obj), result)) != case["ensure"]:
            wrong.append((case, done))
    assert not sweep.faults, sweep.report()
    assert wrong == []
    assert {each.name for each in catalog.ALL} - sweep.confirmed.keys() == ELSEWHERE


@pytest.mark.parametrize("seed", os.environ.get("PAIR_SEEDS", "1").split())
def test_generated_pairs_stay_valid(control_plane, seed):
    sweep = Sweep(control_plane)
    sweep.run(int(seed), pairs := int(os.environ.get("PAIRS", 200)))
    print(sweep.report())
    assert not sweep.faults
    assert sweep.counts["results that needed a constraint"] > pairs // 10
