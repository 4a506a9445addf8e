"""Background threads that no failure ends."""

import logging
import random
import threading
from collections.abc import Callable

from kubegraft.cluster.client import ClusterError, Conflict

logger = logging.getLogger(__name__)

_FIRST_RETRY = 0.1
# Short, because what we know grows stale until the API server is back.
_LONGEST_RETRY = 2.0


class Loop:
    """Runs `step` again when woken, or after the seconds that it returns, or soon if it failed."""

    def __init__(self, name: str, step: Callable[[], float]) -> None:
        self._step = step
        self._woken = threading.Event()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self, wait: float = 0) -> None:
        self._stopped.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(wait)

    def _run(self) -> None:
        failure, retry = "", _FIRST_RETRY
        while not self._stopped.is_set():
            self._woken.clear()
            try:
                pause = self._step()
            except Conflict:
                self._stopped.wait(random.uniform(0, _FIRST_RETRY))  # another replica was quicker
            except Exception as error:
                failure = self._report(error, failure)
                self._stopped.wait(retry * random.uniform(0.5, 1))
                retry = min(2 * retry, _LONGEST_RETRY)
            else:
                if failure:
                    logger.info("a cluster task works again", extra={"task": self._thread.name})
                failure, retry = "", _FIRST_RETRY
                if not self._stopped.is_set():
                    self._woken.wait(pause)

    def _report(self, error: Exception, last_failure: str) -> str:
        """Logs one line for a run of like failures."""
        failure = type(error).__name__
        if failure != last_failure and not self._stopped.is_set():
            if isinstance(error, ClusterError):
                fields = {"task": self._thread.name, "reason": str(error)}
                logger.warning("a cluster task failed and will be retried", extra=fields)
            else:
                logger.exception("a cluster task hit an internal error", extra={"task": self._thread.name})
        return failure
