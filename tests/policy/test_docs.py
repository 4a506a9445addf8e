"""docs/policies.md shows only what really happens."""

import re
from pathlib import Path

import pytest

from kubegraft.policy.models import VERBS
from tests.policy.writing import after, load, resource, value

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "policies.md").read_text()
POLICY, *EXAMPLES = map(value, re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))


def test_the_first_policy_loads():
    assert [each.name for each in load(POLICY)] == ["production-defaults"]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: "-".join(example["step"]))
def test_a_step_turns_before_into_after(example):
    before, expected = (resource("v1", "Pod", example[side]) for side in ("before", "after"))
    assert after(before, example["step"]) == expected


def test_every_verb_has_an_example():
    assert {key for example in EXAMPLES for key in example["step"]} >= set(VERBS)


def test_links_lead_to_files():
    assert [link for link in re.findall(r"\]\(([^#:)]+)\)", PAGE) if not (DOCS / link).exists()] == []
