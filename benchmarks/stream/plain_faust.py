"""The peer: a plain Faust agent that only passes messages through. It needs aiokafka<0.15."""

import os
from typing import Any

import faust

app = faust.App(
    os.environ["CLINORM_GROUP"] + "-plain",
    broker=f"kafka://{os.environ['CLINORM_KAFKA']}",
    web_enabled=False,
    datadir=os.environ["CLINORM_MODELS"] + "-faust",
    topic_disable_leader=True,
)
source = app.topic(os.environ["CLINORM_ENTRIES_TOPIC"])
sink = app.topic(os.environ["CLINORM_NORMALIZED_TOPIC"])


@app.agent(source)
async def pass_through(stream: Any) -> None:
    async for key, entry in stream.items():
        await sink.send(key=key, value=entry)


faust.Worker(app, loglevel="warning").execute_from_commandline()
