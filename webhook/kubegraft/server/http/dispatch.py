"""Calls a WSGI app for one request: on the event loop if it can, and on a thread if it must."""

import functools
import re
from collections.abc import Callable
from io import BytesIO
from time import monotonic
from typing import Any, TypeAlias
from wsgiref.types import WSGIApplication

from kubegraft.core import deadline
from kubegraft.server import limits
from kubegraft.server.http.callers import user_of

# Status line, headers and body.
Reply: TypeAlias = tuple[str, list[tuple[str, str]], bytes]


class Call:
    def __init__(
        self,
        app: WSGIApplication,
        environ: dict[str, Any],
        body: bytes,
        keep_alive: bool,
        on_reply: Callable[[Reply], None],
    ) -> None:
        self.app = app
        self.environ = environ
        self.body = body
        self.arrived_at = monotonic()
        self.keep_alive = keep_alive
        self.on_reply: Callable[[Reply], None] | None = on_reply  # None once the client has gone
        self.is_on_thread = False
        self._caller: str | None = None
        self._status = ""
        self._headers: list[tuple[str, str]] = []

    def caller(self) -> str:
        """The user whom a review is about. All other calls of one path count as one caller."""
        if self._caller is None:
            user = user_of(self.body)
            self._caller = str(self.environ["PATH_INFO"]) if user is None else user
        return self._caller

    def cancel(self) -> None:
        self.on_reply = None
        if not self.is_on_thread:
            self.body = b""
            self.environ.pop("wsgi.input", None)

    def on_event_loop(self) -> Reply | None:
        """None if the request needs a thread. Most do not, and are spared the switch."""
        if len(self.body) > limits.LARGE_BODY:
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
        self.environ["wsgi.input"] = BytesIO(self.body)
        start_response: Any = self._start_response
        body = b"".join(self.app(self.environ, start_response))
        return self._status, self._headers, body

    def _start_response(self, status: str, headers: list[tuple[str, str]]) -> None:
        self._status, self._headers = status, headers


@functools.lru_cache(maxsize=64)
def _time_allowed(query: str) -> float:
    given = re.search(r"(?:^|&)timeout=([0-9]{1,4})s(?:&|$)", query)
    seconds = min(int(given[1]), limits.MAX_REVIEW_TIME) if given else limits.DEFAULT_REVIEW_TIME
    # The API server rounds its time up to whole seconds, and our answer has to get there.
    return max(seconds - 1.2, seconds / 2)
