"""Sends what the database holds and Kafka does not. Nothing is marked as sent before the broker has it."""

import logging

import orjson

from clinorm_worker.desk.settings import DeskSettings
from clinorm_worker.desk.state import Desk, in_thread
from clinorm_worker.desk.store.entries import REFUSED, SENT
from clinorm_worker.publish import DeliveryFailed, Publisher

log = logging.getLogger(__name__)

BATCH = 200


async def send(desk: Desk, settings: DeskSettings) -> None:
    """Runs until the broker refuses a record, and can then be run again."""
    publisher = Publisher(settings)
    desk.entries.retry_refused()
    while True:
        desk.to_send.clear()
        # No result goes out ahead of the decision that it names. Nor does any go out at start-up before
        # the desk has read what happened while it was away, which may be the entry's withdrawal.
        if desk.has_decisions and (decisions := desk.journal.unsent(BATCH)):
            records = [(settings.decisions_topic, key.encode(), value, None) for key, value in decisions]
            if await in_thread(publisher.delivery.deliver, records):
                raise DeliveryFailed(f"a decision is too large for {settings.decisions_topic}")
            desk.journal.mark_sent([key for key, _ in decisions])
        elif desk.caught_up and (outgoing := desk.entries.unsent(BATCH)):
            refusals = await in_thread(publisher.offer, [orjson.loads(entry.record) for entry in outgoing])
            refused = {result["id"] for result, _ in refusals}
            desk.entries.mark([entry for entry in outgoing if entry.id not in refused], SENT)
            desk.entries.mark([entry for entry in outgoing if entry.id in refused], REFUSED)
            if refusals:
                log.error("Kafka will not take %d results (%s); they are kept", len(refusals), refusals[0][1])
        else:
            await desk.to_send.wait()
            continue
        desk.troubles.pop("sending", None)
