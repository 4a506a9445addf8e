"""Logs as one JSON object a line, on standard error."""

import logging
import traceback
from datetime import UTC, datetime

import msgspec
from gunicorn import glogging

_STANDARD_FIELDS = vars(logging.makeLogRecord({})).keys() | {"message"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if record.exc_info and (error := record.exc_info[1]):
            # Never the exception's text, which may quote an object.
            frames = traceback.extract_tb(error.__traceback__, limit=-20)
            entry["error"] = type(error).__name__
            entry["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return msgspec.json.encode(entry, enc_hook=str).decode()


class GunicornLogger(glogging.Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        self.error_log.propagate = True


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Libraries stay at warnings, since their debug lines hold request bodies and tokens.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("kubegraft").setLevel(level.upper())
    logging.captureWarnings(True)
