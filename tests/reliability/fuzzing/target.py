"""One thing to fuzz."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from kubegraft import manifests
from kubegraft.core.errors import InputError
from tests.reliability.fuzzing.mutation import Mutator

MAX_INPUT = 8192


@contextlib.contextmanager
def own_errors():
    """Lets bad input be refused, in words that can be printed."""
    try:
        yield
    except InputError as error:
        if not str(error).encode():
            raise AssertionError("refused with no reason") from error


@dataclass
class Target:
    check: Callable[[bytes], None]
    find_seeds: Callable[[], Iterable[bytes]]
    structured: float = 0.1  # the share of mutations that keep to the syntax

    @functools.cached_property
    def seeds(self):
        return [seed for seed in dict.fromkeys(self.find_seeds()) if len(seed) <= MAX_INPUT]

    def mutate(self, data, random, mutate_bytes):
        if random.random() < self.structured and (values := _values_in(data)):
            self._mutator.mutate(random.choice(values), random)
            return "\n".join(map(json.dumps, values)).encode()
        return mutate_bytes(data)

    @functools.cached_property
    def _mutator(self):
        return Mutator([{"seed": value} for seed in self.seeds for value in _values_in(seed)])


def _values_in(data):
    with contextlib.suppress(InputError):
        return [document.value for document in manifests.read_values(data, "fuzz")]
    return []
