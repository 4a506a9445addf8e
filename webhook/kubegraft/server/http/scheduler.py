"""Shares the worker's time and memory between callers.

Every review comes from the API server, so a caller is the user whom the review is about. While the worker
keeps up, calls run in the order of their arrival, and nobody asks whose they are. Once it falls behind, each
caller has a queue, and the queues take turns: first for the event loop, and then for the threads that run
what is large or slow. So one user's flood delays that user.
"""

import asyncio
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import monotonic

from kubegraft.server import limits
from kubegraft.server.http.dispatch import Call, Reply


class _Queues:
    """One for each caller, in the order of their next turns."""

    def __init__(self) -> None:
        self.by_caller: dict[str, deque[Call]] = {}

    def add(self, call: Call) -> None:
        self.by_caller.setdefault(call.caller(), deque()).append(call)

    def take(self, can_start: Callable[[Call], bool] = lambda _: True) -> Call | None:
        for caller, queue in self.by_caller.items():
            if can_start(queue[0]):
                call = queue.popleft()
                del self.by_caller[caller]
                if queue:
                    self.by_caller[caller] = queue
                return call
        return None


class Scheduler:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._threads = ThreadPoolExecutor(limits.THREADS)
        self._arrived: list[Call] = []
        self._for_loop, self._for_threads = _Queues(), _Queues()
        self._is_due = False
        # The calls on threads, and the sizes of their bodies, by caller.
        self._running: Counter[str] = Counter()
        self._running_bytes: Counter[str] = Counter()

    def submit(self, call: Call) -> None:
        self._arrived.append(call)
        self._call_soon()

    def _call_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            self._loop.call_soon(self._take_turn)

    def _take_turn(self) -> None:
        """Runs calls together and then writes their replies together, which keeps the CPU's caches warm."""
        arrived, self._arrived, self._is_due = self._arrived, [], False
        ends_at = monotonic() + limits.EVENT_LOOP_TIME
        replies: list[tuple[Call, Reply]] = []

        def run(call: Call) -> None:
            if call.on_reply is None:
                return
            if reply := call.on_event_loop():
                replies.append((call, reply))
            else:
                self._for_threads.add(call)

        for call in arrived:
            if self._for_loop.by_caller or monotonic() > ends_at:
                self._for_loop.add(call)
            else:
                run(call)
        while self._for_loop.by_caller and (waiting := self._for_loop.take()):
            run(waiting)
            if monotonic() > ends_at:
                self._call_soon()
                break
        for call, reply in replies:
            if call.on_reply:
                call.on_reply(reply)
        if self._for_threads.by_caller:
            self._start_threads()

    def _start_threads(self) -> None:
        while self._running.total() < limits.THREADS and (call := self._for_threads.take(self._has_room)):
            if call.on_reply:
                call.is_on_thread = True
                self._running[call.caller()] += 1
                self._running_bytes[call.caller()] += len(call.body)
                future = self._loop.run_in_executor(self._threads, call.on_thread)
                future.add_done_callback(partial(self._thread_finished, call))

    def _has_room(self, call: Call) -> bool:
        caller, size = call.caller(), len(call.body)
        own = self._running_bytes[caller]
        return (
            self._running[caller] < limits.THREADS_PER_CALLER
            and (not own or own + size <= limits.PARSED_BYTES_PER_CALLER)
            and self._running_bytes.total() + size <= limits.PARSED_BYTES
        )

    def _thread_finished(self, call: Call, done: "asyncio.Future[Reply]") -> None:
        self._running -= Counter({call.caller(): 1})
        self._running_bytes -= Counter({call.caller(): len(call.body)})
        self._start_threads()
        if call.on_reply:
            call.on_reply(done.result())
