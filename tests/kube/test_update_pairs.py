"""No policy gets an update refused that an API server would have taken. `make update-pairs` tries more."""

import os

import pytest

from tests.kube.pairs.updates import UpdateSweep


@pytest.mark.parametrize("seed", os.environ.get("PAIR_SEEDS", "1").split())
def test_generated_updates_stay_valid(control_plane, seed):
    sweep = UpdateSweep(control_plane)
    sweep.run(int(seed), pairs := int(os.environ.get("PAIRS", 60)))
    print(sweep.report())
    assert not sweep.faults
    assert sweep.counts["with the outcome held"] > pairs // 10
