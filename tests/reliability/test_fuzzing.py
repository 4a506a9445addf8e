"""A short, seeded run of each fuzzer, without coverage to guide it. `make fuzz` is the long form."""

import random

import pytest

from tests.reliability.fuzzing.deciding import DECIDERS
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
