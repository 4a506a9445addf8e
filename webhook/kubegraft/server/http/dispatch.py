"""Calls a WSGI app for one request: on the event loop if it can, and on a thread if it must."""

import contextlib
import functools
import re
from collections.abc import Callable
from io import BytesIO
from time import monotonic
from typing import Any, TypeAlias
from wsgiref.types import WSGIApplication

import msgspec

from kubegraft.core import deadline
from kubegraft.kube.request import UserInfo
from kubegraft.server import limits

# Status line, headers and body.
Reply: TypeAlias = tuple[str, list[tuple[str, str]], bytes]


class _About(msgspec.Struct, rename="camel"):
    user_info: UserInfo | None = None  # in an AdmissionReview
    user: str = ""  # in a SubjectAccessReview


class _Review(msgspec.Struct):
    request: _About | None = None
    spec: _About | None = None


class Call(msgspec.Struct):
    app: WSGIApplication
    environ: dict[str, Any]
    body: bytes
    arrived_at: float
    keep_alive: bool
    on_reply: Callable[[Reply], None] | None  # None once the client has gone
    is_on_thread: bool = False
    _caller: str | None = None

    def caller(self) -> str:
        """The user whom a review is about. All other calls of one path count as one caller."""
        if self._caller is None:
            self._caller = self.environ["PATH_INFO"]
            with contextlib.suppress(ValueError, RecursionError):
                review = msgspec.json.decode(self.body, type=_Review)
                if about := review.request or review.spec:
                    self._caller = about.user_info.username if about.user_info else about.user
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
