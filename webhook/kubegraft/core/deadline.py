"""How long the review on this thread may still take, and whether it may wait for I/O.

The server first tries each review on its event loop, where it must neither wait nor run long, and starts it
again on a thread if it has to. Outside the server there is no limit, and these calls do nothing.
"""

import math
import threading
from contextvars import ContextVar
from time import monotonic, sleep
from typing import Final

_TURN: Final = 0.01


# Both derive from BaseException, so that no `failurePolicy` can swallow them.
class NeedsThread(BaseException):
    """The review would hold up the event loop."""


class OutOfTime(BaseException):
    """The API server has stopped waiting for this review, or is about to."""


class _Limit:
    def __init__(self, ends_at: float, turn_ends_at: float, on_event_loop: bool) -> None:
        self.ends_at = ends_at
        self.turn_ends_at = turn_ends_at
        self.on_event_loop = on_event_loop


class _Turns:
    """Long reviews run one at a time, or the event loop would wait for the interpreter behind them all."""

    def __init__(self) -> None:
        self._free_at = 0.0
        self._lock = threading.Lock()

    def wait(self, ends_at: float) -> None:
        with self._lock:
            starts_at = max(self._free_at, monotonic())
            if starts_at < ends_at:
                self._free_at = starts_at + _TURN
        sleep(max(min(starts_at, ends_at) - monotonic(), 0))


_NO_LIMIT: Final = _Limit(math.inf, math.inf, False)
_limit: Final = ContextVar("limit", default=_NO_LIMIT)
_turns: Final = _Turns()


def start(ends_at: float, *, on_event_loop: bool) -> None:
    turn_ends_at = ends_at if on_event_loop else min(ends_at, monotonic() + _TURN)
    _limit.set(_Limit(ends_at, turn_ends_at, on_event_loop))


def check() -> None:
    """Call between units of work whose number depends on the input."""
    limit = _limit.get()
    if monotonic() > limit.turn_ends_at:
        leave_event_loop()
        _turns.wait(limit.ends_at)
        if monotonic() >= limit.ends_at:
            raise OutOfTime
        start(limit.ends_at, on_event_loop=False)


def leave_event_loop() -> None:
    """Call before slow work that has no place for `check`."""
    if _limit.get().on_event_loop:
        raise NeedsThread


def foresee(seconds: float) -> None:
    """Call with the time that is likely still needed, lest the event loop spend all of its own in vain."""
    if monotonic() + seconds > _limit.get().turn_ends_at:
        leave_event_loop()


def seconds_to_wait(at_most: float) -> float:
    """Call before I/O, and use the result as its time-out."""
    leave_event_loop()
    check()
    return min(at_most, _limit.get().ends_at - monotonic())
