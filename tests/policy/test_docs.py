"""docs/policies.md shows only what really happens."""

import pytest

from kubegraft.policy.mutation.models import VERBS
from tests.harness.docs import blocks, page
from tests.policy.writing import after, load, resource, value

PAGE = page("docs/policies.md")
POLICY, *EXAMPLES = map(value, blocks(PAGE, "yaml"))


def test_the_first_policy_loads():
    assert [each.name for each in load(POLICY)] == ["production-defaults"]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: "-".join(example["step"]))
def test_a_step_turns_before_into_after(example):
    before, expected = (resource("v1", "Pod", example[side]) for side in ("before", "after"))
    assert after(before, example["step"]) == expected


def test_every_verb_has_an_example():
    assert {key for example in EXAMPLES for key in example["step"]} >= set(VERBS)
