"""A search of a long list through its index gives what a walk gives."""

import re

import pytest

from kubegraft.policy.validation import joins
from tests.cli.commands import kubegraft, write
from tests.harness.docs import ROOT
from tests.harness.objects import pod

POLICY = ROOT / "examples/read-only-host-paths/policy.yaml"


@pytest.mark.parametrize("worth_an_index", [1, 1000])
def test_each_volume_finds_just_its_own_mounts(tmp_path, monkeypatch, worth_an_index):
    monkeypatch.setattr(joins, "_WORTH_AN_INDEX", worth_an_index)
    volumes = [
        {"name": f"v{n}", "hostPath" if n % 2 else "emptyDir": {"path": "/"} if n % 2 else {}}
        for n in range(20)
    ]
    mounts = [{"name": f"v{n}", "mountPath": f"/{n}", "readOnly": n not in (3, 4, 17)} for n in range(20)]
    containers = [{"name": "web", "image": "web", "volumeMounts": mounts[::-1]}]
    write(tmp_path / "pod.yaml", pod() | {"spec": {"volumes": volumes, "containers": containers}})
    result = kubegraft(f"preview -f {tmp_path}/pod.yaml --policies {POLICY}")
    assert result.exit_code == 1
    assert set(re.findall(r"\bv\d+", result.output)) == {"v3", "v17"}
