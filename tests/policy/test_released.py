"""What users stored under an earlier release keeps its meaning. Never edit the files in released/."""

from pathlib import Path

import pytest

from tests.cli.commands import kubegraft


@pytest.mark.parametrize(
    "release", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda it: it.name
)
def test_the_examples_of_a_release_load_and_pass_their_own_tests(release):
    result = kubegraft(f"test {release}")
    assert result.exit_code == 0, result.output
    assert result.output.count("ok ") == len(list(release.iterdir()))
