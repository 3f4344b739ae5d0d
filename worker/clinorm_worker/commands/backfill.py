"""Sends old entries so that live ones wait behind them neither on the topic nor at the desk."""

import logging
import time
from collections.abc import Iterable

from clinorm.settings import Settings
from clinorm_schemas.entries import Fields
from clinorm_worker.commands.send import send_entries
from clinorm_worker.commands.status import committed_lag

log = logging.getLogger(__name__)

PORTION = 2000  # entries; the next portion goes once no more than this many wait
POLL_INTERVAL = 0.25  # seconds
NOTICE_INTERVAL = 30.0


def send_backfill(settings: Settings, entries: Iterable[Fields]) -> int:
    """Blocks until the broker has them all, which is only as fast as the workers answer them."""
    return send_entries(settings, map(_marked, entries), PORTION, lambda: _wait_for_workers(settings))


def _marked(entry: Fields) -> Fields:
    """By default a revision is the time of sending, and an old copy would then replace the live entry."""
    metadata = entry.get("metadata")
    if not isinstance(metadata, dict):
        metadata = {} if metadata is None else {"value": metadata}
    return {"revision": 0, **entry, "metadata": {**metadata, "backfill": True}}


def _wait_for_workers(settings: Settings) -> None:
    noticed = time.monotonic()
    while (waiting := sum(committed_lag(settings, [settings.entries_topic]).values())) > PORTION:
        if time.monotonic() - noticed > NOTICE_INTERVAL:
            log.warning("Waiting for the workers of group %s to answer %d entries", settings.group, waiting)
            noticed = time.monotonic()
        time.sleep(POLL_INTERVAL)
