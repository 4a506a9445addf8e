import contextvars
from time import monotonic

import pytest

from kubegraft.core import deadline


def foreseeing(seconds, *, on_event_loop):
    deadline.start(monotonic() + 60, on_event_loop=on_event_loop)
    deadline.foresee(seconds)


def test_only_work_that_would_outlast_the_event_loops_time_leaves_it():
    run = contextvars.copy_context().run
    run(foreseeing, 1, on_event_loop=True)
    run(foreseeing, 100, on_event_loop=False)
    with pytest.raises(deadline.NeedsThread):
        run(foreseeing, 100, on_event_loop=True)
