"""docs/validation-policies.md shows only what really happens."""

import pytest

from kubegraft.policy.validation.patterns import OPERATORS
from tests.harness import reviews
from tests.harness.docs import blocks, page
from tests.harness.objects import deployment
from tests.policy.validation.judging import broken, decided
from tests.policy.writing import value, with_container

PAGE = page("docs/validation-policies.md")
POLICY, *BLOCKS = map(value, blocks(PAGE, "yaml"))
EXAMPLES = [each for block in BLOCKS if isinstance(block, list) for each in block if "refused" in each]


def test_the_first_policy_refuses_in_the_words_shown():
    cache = {"name": "cache", "image": "redis", "resources": {"limits": {"memory": "4Gi"}}}
    spec = {"hostNetwork": True, "containers": [{"name": "web", "image": "nginx"}, cache]}
    decision = decided(reviews.request(deployment(pod_spec=spec)), POLICY)
    assert (decision.code, f"{decision.message}\n") == (403, blocks(PAGE, "text")[0])


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: str(next(iter(example.values())))[:60])
def test_a_rule_admits_and_refuses_what_is_shown(example):
    rule = {"each": "containers"} | {verb: example[verb] for verb in ("require", "forbid") if verb in example}
    assert not broken(with_container(example["admitted"]), rule)
    assert broken(with_container(example["refused"]), rule)


def test_every_operator_has_an_example():
    assert [each for each in OPERATORS if f"'{each}'" not in str(EXAMPLES)] == []
