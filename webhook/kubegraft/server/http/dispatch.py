"""Calls a WSGI app for one request: on the event loop if it can, and on a thread if it must."""

import functools
import re
from io import BytesIO
from time import monotonic
from typing import Any, TypeAlias
from wsgiref.types import WSGIApplication

import msgspec

from kubegraft.core import deadline
from kubegraft.server import limits

# Status line, headers and body.
Reply: TypeAlias = tuple[str, list[tuple[str, str]], bytes]


class Call(msgspec.Struct):
    app: WSGIApplication
    environ: dict[str, Any]
    body: bytes
    arrived_at: float

    @property
    def is_large(self) -> bool:
        return len(self.body) > limits.LARGE_BODY

    def on_event_loop(self) -> Reply | None:
        """None if the request needs a thread. Most do not, and are spared the hand-over."""
        if self.is_large:
            return None
        deadline.start(monotonic() + limits.EVENT_LOOP_TIME, on_event_loop=True)
        try:
            return self._run()
        except deadline.NeedsThread:
            return None

    def on_thread(self) -> Reply:
        deadline.start(self.arrived_at + _time_allowed(self.environ["QUERY_STRING"]), on_event_loop=False)
        return self._run()

    def _run(self) -> Reply:
        started: list[Any] = []
        start_response: Any = lambda *status_and_headers: started.extend(status_and_headers)  # noqa: E731
        self.environ["wsgi.input"] = BytesIO(self.body)
        body = b"".join(self.app(self.environ, start_response))
        return started[0], started[1], body


@functools.lru_cache(maxsize=64)
def _time_allowed(query: str) -> float:
    given = re.search(r"(?:^|&)timeout=([0-9]{1,4})s(?:&|$)", query)
    seconds = min(int(given[1]), limits.MAX_REVIEW_TIME) if given else limits.DEFAULT_REVIEW_TIME
    # The API server rounds its time up to whole seconds, and our answer has to get there.
    return max(seconds - 1.2, seconds / 2)
