"""A short, seeded run of each fuzzer, without coverage to guide it. `make fuzz` is the long form."""

import random

import pytest

from tests.reliability.fuzzing.deciding import DECIDERS, check_policy
from tests.reliability.fuzzing.parsers import PARSERS

TARGETS = PARSERS | DECIDERS
ROUNDS = 400


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_raises_nothing_but_its_own_errors(name):
    target, chance = TARGETS[name], random.Random(name)

    def splice(data):
        other, cut = chance.choice(target.seeds), chance.randint(0, len(data))
        piece = chance.choice([other[chance.randint(0, len(other)) :][:20], chance.randbytes(1), b""])
        return data[:cut] + piece + data[cut + chance.randrange(4) :]

    for _ in range(ROUNDS):
        target.check(target.mutate(chance.choice(target.seeds), chance, splice))


def test_a_fragment_for_every_kind_may_have_a_spec_that_is_no_map():
    check_policy(
        b"{apiVersion: kubegraft.io/v1alpha1, kind: PatchPolicy, metadata: {name: a},"
        b" spec: {match: {kinds: ['*']}, steps: [{ensure: {spec: 1}}]}}"
    )
