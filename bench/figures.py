"""What the measures report, and how they take turns."""

import statistics
import time
from dataclasses import dataclass
from typing import NamedTuple


class Plan(NamedTuple):
    rounds: int
    seconds: float  # of load, for each contender in each round


def alternate(contenders, rounds):
    """Calls each in turn, in reverse order every other round, and returns each one's results."""
    results = [[] for _ in contenders]
    for number in range(rounds):
        turns = list(zip(contenders, results, strict=True))
        for contender, own in reversed(turns) if number % 2 else turns:
            own.append(contender())
    return results


def timed(work, repeats=1):
    started_at = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - started_at) / repeats


@dataclass
class Comparison:
    """`ours` and `theirs` are seconds for one operation, in each round."""

    title: str
    peer: str
    ours: list[float]
    theirs: list[float]
    goal: float | None
    as_rate: bool = False

    @property
    def ratios(self):
        return [theirs / ours for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    @property
    def ratio(self):
        return statistics.median(self.ratios)


@dataclass
class Load:
    """How one server fared under the load of a Comparison."""

    title: str
    server: str
    p50: float
    p99: float
    cpu_per_review: float
    server_busy: float
    generator_busy: float


@dataclass
class Growth:
    """Seconds at a usual size, and at ten times that."""

    title: str
    size: int
    unit: str
    usual: float
    tenfold: float


@dataclass
class Reading:
    title: str
    value: str
    goal: str = ""
