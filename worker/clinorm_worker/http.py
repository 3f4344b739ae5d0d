"""`POST /normalize`, FHIR's operations, the probes and the metrics."""

import asyncio
import hmac
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from clinorm.settings import is_loopback
from clinorm_schemas.entries import identify
from clinorm_schemas.rejected import REJECT_REASONS, InvalidMessage, RejectReason
from clinorm_schemas.results import Result
from clinorm_worker.messages import fhir_error, translate_routes
from clinorm_worker.monitoring.metrics import Metrics
from clinorm_worker.pipeline import NoModel, Pipeline
from clinorm_worker.terminology import terminology_routes

MAX_BODY_BYTES = 2**20
MAX_ENTRIES = 1000  # in one request
MAX_WAITING = 64  # requests that wait for the model at once
OPEN_PATHS = {"/healthz", "/readyz", "/metrics"}


class Api:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._metrics = Metrics(pipeline)
        self._scorer = ThreadPoolExecutor(1, "http")
        self._waiting = 0
        self.application = web.Application(middlewares=[self._guard], client_max_size=MAX_BODY_BYTES)
        self.application.add_routes(
            [
                web.post("/normalize", self._post_normalize),
                web.get("/healthz", self._healthz),
                web.get("/readyz", self._readyz),
                web.get("/metrics", self._scrape),
                *translate_routes(self._normalize),
                *terminology_routes(lambda: pipeline.follower.normalizer),
            ]
        )

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in OPEN_PATHS:
            return await handler(request)
        status = 500
        try:
            self._admit(request)
            response = await handler(request)
            response.headers["Cache-Control"] = "no-store"
            status = response.status
            return response
        except web.HTTPException as refusal:
            status = refusal.status
            return _refusal(request, status, refusal.text or refusal.reason)
        finally:
            self._metrics.requests[str(status)] += 1

    def _admit(self, request: web.Request) -> None:
        if token := self._pipeline.settings.token:
            scheme, _, given = request.headers.get("Authorization", "").partition(" ")
            right = hmac.compare_digest(given.encode(errors="replace"), token.get_secret_value().encode())
            if scheme.lower() != "bearer" or not right:
                raise web.HTTPUnauthorized(text="Send the header Authorization: Bearer TOKEN.")
        elif not _names_loopback(request):
            # A web page can point its own host name at 127.0.0.1, and would then be let read the answers.
            raise web.HTTPForbidden(text="Without a token, the worker answers only as localhost.")

    async def _post_normalize(self, request: web.Request) -> web.Response:
        try:
            body = orjson.loads(await request.read())
        except orjson.JSONDecodeError:
            raise _invalid("invalid_json") from None
        many = isinstance(body, list)
        if many and len(body) > MAX_ENTRIES:
            return _refusal(request, 413, f"Send at most {MAX_ENTRIES} entries at once.")
        results = await self._normalize(body if many else [body])
        try:
            return _json(results if many else results[0])
        except orjson.JSONEncodeError:  # metadata that is nested too deeply
            raise _invalid("invalid_field") from None

    async def _normalize(self, given: Sequence[Any]) -> list[Result]:
        """Nothing is published, so an entry needs no id: it gets its number."""
        entries = []
        for number, fields in enumerate(given, 1):
            try:
                entries.append(identify({"id": number} | fields if type(fields) is dict else fields, 0))
            except InvalidMessage as problem:
                raise _invalid(problem.reason, f"Entry {number}: ") from None
        if self._waiting >= MAX_WAITING:
            raise web.HTTPServiceUnavailable(text="Too many requests are waiting.")
        self._waiting += 1
        try:
            if not self._pipeline.decisions.ready.is_set():
                raise NoModel
            _, results = await asyncio.wrap_future(self._scorer.submit(self._pipeline.answer, entries))
        except NoModel:
            raise web.HTTPServiceUnavailable(text="The worker is not ready.") from None
        finally:
            self._waiting -= 1
        return results

    async def _healthz(self, _: web.Request) -> web.Response:
        live = self._pipeline.stalled_for < self._pipeline.settings.stall_seconds
        return _json({"status": "ok" if live else "stalled"}, 200 if live else 503)

    async def _readyz(self, _: web.Request) -> web.Response:
        normalizer, ready = self._pipeline.follower.normalizer, self._pipeline.ready
        state = {"status": "ready" if ready else "not_ready", "model": normalizer and normalizer.id}
        return _json(state, 200 if ready else 503)

    async def _scrape(self, _: web.Request) -> web.Response:
        text = generate_latest(self._metrics.registry)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})


def _names_loopback(request: web.Request) -> bool:
    try:
        return is_loopback(request.url.host or "")
    except ValueError:
        return False


def _json(content: object, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(content), status=status, content_type="application/json")


def _refusal(request: web.Request, status: int, message: str) -> web.Response:
    in_fhir = request.path.startswith(("/fhir", "/ConceptMap/"))
    response = fhir_error(status, message) if in_fhir else _json({"error": message}, status)
    if status == web.HTTPUnauthorized.status_code:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _invalid(reason: RejectReason, place: str = "") -> web.HTTPError:
    return web.HTTPBadRequest(text=f"{place}{REJECT_REASONS[reason]} ({reason})")
