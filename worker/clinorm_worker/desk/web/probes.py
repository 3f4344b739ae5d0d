"""Liveness, readiness and metrics. They need no sign-in, and hold no patient data."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from clinorm_worker.desk.coding import overview
from clinorm_worker.desk.state import Desk

# Metric: (its name in the desk's status, what it is).
METRICS = {
    "clinorm_desk_waiting_entries": ("waiting", "Entries that wait for a coder."),
    "clinorm_desk_oldest_seconds": ("oldest", "How long the first of them has waited."),
    "clinorm_desk_unsent": ("unsent", "Decisions and results that Kafka does not have yet."),
    "clinorm_desk_refused": ("refused", "Results that Kafka will not take."),
}


def routes(desk: Desk) -> list[web.RouteDef]:
    async def alive(request: web.Request) -> web.Response:
        return web.Response(text="alive\n")  # a part that fails ends the process

    async def ready(request: web.Request) -> web.Response:
        return web.Response(text=f"ready, with model {desk.normalizer.id}\n")

    async def metrics(request: web.Request) -> web.Response:
        status, registry = overview.status(desk), CollectorRegistry()
        for name, (field, meaning) in METRICS.items():
            Gauge(name, meaning, registry=registry).set(status[field])
        bounds = Gauge("clinorm_desk_precision", "95% interval, by the audit.", ["bound"], registry=registry)
        for bound in ("low", "high"):
            bounds.labels(bound).set(status["precision"][bound])
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/healthz", alive), web.get("/readyz", ready), web.get("/metrics", metrics)]
