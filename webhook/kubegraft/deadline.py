"""How long the review on this thread may still take, and whether it may wait for I/O.

The server first tries each review on its event loop, where it must neither wait nor run long, and starts it
again on a thread if it has to. Outside the server there is no limit, and these calls do nothing.
"""

import math
import threading
from time import monotonic


# Both derive from BaseException, so that no `failurePolicy` can swallow them.
class NeedsThread(BaseException):
    """The review would hold up the event loop."""


class OutOfTime(BaseException):
    """The API server has stopped waiting for this review, or is about to."""


class _Limit(threading.local):
    ends_at = math.inf
    on_event_loop = False


_limit = _Limit()


def start(ends_at: float, *, on_event_loop: bool) -> None:
    _limit.ends_at = ends_at
    _limit.on_event_loop = on_event_loop


def check() -> None:
    """Call between units of work whose number depends on the input."""
    if monotonic() > _limit.ends_at:
        raise NeedsThread if _limit.on_event_loop else OutOfTime


def leave_event_loop() -> None:
    """Call before slow work that has no place for `check`."""
    if _limit.on_event_loop:
        raise NeedsThread


def seconds_to_wait(at_most: float) -> float:
    """Call before I/O, and use the result as its time-out."""
    leave_event_loop()
    check()
    return min(at_most, _limit.ends_at - monotonic())
