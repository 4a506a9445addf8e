"""Polls the server's files, and reports each reload in the log and the metrics."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from kubegraft.core.errors import InputError
from kubegraft.core.reloading import Contents, Reloader
from kubegraft.server import metrics
from kubegraft.server.restart_state import RestartState

logger = logging.getLogger(__name__)

_POLL_INTERVAL = 0.5
_MAX_LOGGED_PROBLEMS = 20


class WatchedFiles:
    def __init__(self, restart_state: RestartState) -> None:
        self._restart_state = restart_state
        self._reloaders: dict[str, Reloader] = {}
        self._last_complaints: dict[str, str] = {}

    def watch(self, source: str, find: Callable[[], Iterable[Path]], use: Callable[[Contents], None]) -> None:
        """Starts from the last good files of an earlier worker, or else raises InputError for bad ones."""
        self._reloaders[source] = Reloader(find, use, self._restart_state.get(source))
        self._restart_state.put(source, self._reloaders[source].in_use)
        metrics.RELOAD_FAILING.labels(source).set(0)
        for result in ("ok", "failed"):
            metrics.RELOADS.labels(source, result)

    def watch_one(self, source: str, path: Path, use: Callable[[bytes, str], None]) -> None:
        self.watch(source, lambda: [path], lambda files: use(files[str(path)], str(path)))

    def start(self) -> None:
        threading.Thread(target=self._poll_forever, name="files", daemon=True).start()

    def _poll_forever(self) -> None:
        while self._reloaders:
            time.sleep(_POLL_INTERVAL)
            for source, reloader in self._reloaders.items():
                try:
                    if reloader.poll():
                        self._restart_state.put(source, reloader.in_use)
                        self._report_success(source)
                except Exception as error:
                    self._report_failure(source, error)

    def _report_success(self, source: str) -> None:
        self._last_complaints.pop(source, None)
        logger.info("reloaded", extra={"source": source})
        metrics.RELOADS.labels(source, "ok").inc()
        metrics.RELOAD_FAILING.labels(source).set(0)

    def _report_failure(self, source: str, error: Exception) -> None:
        if self._last_complaints.get(source) == str(error):
            return
        self._last_complaints[source] = str(error)
        problems = error.problems[:_MAX_LOGGED_PROBLEMS] if isinstance(error, InputError) else []
        logger.error(
            "cannot reload; the last good files stay in force",
            extra={"source": source, "problems": list(map(str, problems))},
            exc_info=None if problems else error,
        )
        metrics.RELOADS.labels(source, "failed").inc()
        metrics.RELOAD_FAILING.labels(source).set(1)
