"""Logs as one JSON object a line, on standard error."""

import logging
import sys
import traceback
from datetime import UTC, datetime

import msgspec
from gunicorn import glogging

from kubegraft.core.jsonvalues import JsonObject

_STANDARD_FIELDS = vars(logging.makeLogRecord({})).keys() | {"message"}
_encode = msgspec.json.Encoder(enc_hook=str).encode
_handler = logging.StreamHandler()


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        if record.exc_info and (error := record.exc_info[1]):
            # Never the exception's text, which may quote an object.
            frames = traceback.extract_tb(error.__traceback__, limit=-20)
            fields["error"] = type(error).__name__
            fields["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return _line(datetime.fromtimestamp(record.created, UTC), record.levelno, record.getMessage(), fields)


def write(level: int, message: str, fields: JsonObject) -> None:
    """For a line that every review may cause: `logging` takes several times as long. It checks no level."""
    line = _line(datetime.now(UTC), level, message, fields)
    _handler.acquire()
    try:
        _handler.stream.write(f"{line}\n")
        _handler.stream.flush()
    except (OSError, ValueError):
        pass  # as in `logging`: a log that is full or closed must not fail the review
    finally:
        _handler.release()


def _line(time: datetime, level: int, message: str, fields: JsonObject) -> str:
    entry = {"time": time, "level": logging.getLevelName(level).lower(), "message": message, **fields}
    return _encode(entry).decode()


class GunicornLogger(glogging.Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        self.error_log.propagate = True


def configure(level: str) -> None:
    _handler.setStream(sys.stderr)
    _handler.setFormatter(JsonFormatter())
    # Libraries stay at warnings, since their debug lines hold request bodies and tokens.
    logging.basicConfig(level=logging.WARNING, handlers=[_handler], force=True)
    logging.getLogger("kubegraft").setLevel(level.upper())
    logging.captureWarnings(True)
