"""Logs as JSON lines on stderr. An exception gives its type and frames: its message may quote an entry."""

import asyncio
import logging
import sys
import threading
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

from clinorm.errors import ClinormError

# These quote requests and channel items when they are verbose.
_LIBRARIES = ("aiohttp", "asyncio", "faust", "mode", "numba", "redis")
_STANDARD = {*vars(logging.makeLogRecord({})), "message"}

log = logging.getLogger(__name__)


class JsonFormatter(logging.Formatter):
    """What a call passes as `extra` becomes fields of the line."""

    def format(self, record: logging.LogRecord) -> str:
        if isinstance(record.args, tuple):
            record.args = tuple(describe(a) if isinstance(a, BaseException) else a for a in record.args)
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = describe(error)
            frames = traceback.extract_tb(error.__traceback__)
            line["traceback"] = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
        return orjson.dumps(line, default=lambda value: type(value).__name__).decode()


def describe(error: BaseException) -> str:
    """Only our own errors and the system's are known to hold no entry text."""
    return str(error) if isinstance(error, ClinormError | OSError | ImportError) else type(error).__name__


def configure_logs(level: str = "info") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for library in _LIBRARIES:
        logging.getLogger(library).setLevel(max(logging.WARNING, logging.root.level))
    sys.excepthook = lambda _, error, __: log.critical("Unexpected error", exc_info=error)
    threading.excepthook = lambda hook: log.critical("Unexpected error", exc_info=hook.exc_value)


def log_loop_error(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """For `loop.set_exception_handler`: the default one prints the failed task, with its exception."""
    log.error("%s", context["message"].partition("(")[0], exc_info=context.get("exception"))
