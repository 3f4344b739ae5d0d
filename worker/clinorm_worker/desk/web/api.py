"""The page and its API. Every call is a POST with JSON, which also keeps entry text out of proxies' logs."""

import asyncio
import getpass
from pathlib import Path
from typing import Any

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, ValidationError

from clinorm_schemas.results import MAX_TEXT_LENGTH
from clinorm_worker.desk.coding import deciding, export, options, views
from clinorm_worker.desk.coding.deciding import MOST_AT_ONCE, Choice, Conflict, Refused
from clinorm_worker.desk.settings import DeskSettings
from clinorm_worker.desk.state import Desk, NotReady
from clinorm_worker.desk.web import guard, probes
from clinorm_worker.desk.web.sessions import PAUSE, Sessions, TooManyAttempts
from clinorm_worker.desk.web.users import LONGEST_NAME

STATIC = Path(__file__).parent / "static"
COOKIE = "clinorm_desk"


class Search(BaseModel):
    text: str = Field("", max_length=MAX_TEXT_LENGTH)


class Listing(Search):
    view: views.View
    offset: int = Field(0, ge=0, le=10**9)


class Signed(BaseModel):
    author: str = Field("", max_length=LONGEST_NAME)  # believed only where nobody signs in


class Choices(Signed):
    choices: list[Choice] = Field(min_length=1, max_length=MOST_AT_ONCE)


class Undos(Signed):
    ids: list[str] = Field(min_length=1, max_length=MOST_AT_ONCE)


class Credentials(BaseModel):
    name: str = Field(max_length=LONGEST_NAME)
    password: str = Field(max_length=1000)


def _json(value: Any) -> web.Response:
    return web.Response(body=orjson.dumps(value), content_type="application/json")


@web.middleware
async def _explained(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refused as refusal:
        return web.Response(status=409 if isinstance(refusal, Conflict) else 422, text=str(refusal))
    except NotReady as cause:
        return web.Response(status=503, text=str(cause))
    except ValidationError as error:
        problem = error.errors()[0]
        return web.Response(
            status=400, text=f"{'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg']}"
        )


def _local_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a user id that has no name
        return "coder"


class Api:
    def __init__(self, desk: Desk, settings: DeskSettings) -> None:
        self._desk = desk
        self._sessions = Sessions(settings.desk_users) if settings.desk_users else None
        self._https = settings.desk_url is not None and settings.desk_url.scheme == "https"

    @web.middleware
    async def signed_in(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path.startswith("/api/"):
            self._author(request)
        return await handler(request)

    def _author(self, request: web.Request, claimed: str = "") -> str:
        if self._sessions is None:
            return claimed.strip() or _local_name()
        if name := self._sessions.name(request.cookies.get(COOKIE, "")):
            return name
        raise web.HTTPUnauthorized(text="Sign in first.")

    async def sign_in(self, request: web.Request) -> web.Response:
        given = Credentials.model_validate_json(await request.read())
        if self._sessions is None:
            raise Refused("This desk has no list of coders.")
        try:
            token = await self._sessions.sign_in(given.name.strip(), given.password, request.remote or "")
        except TooManyAttempts:
            raise web.HTTPTooManyRequests(text=f"Too many attempts. Wait {PAUSE} seconds.") from None
        if token is None:
            raise web.HTTPUnauthorized(text="The name or the password is wrong.")
        response = _json({})
        https = self._https or request.headers.get("Origin", "").startswith("https:")
        response.set_cookie(COOKIE, token, httponly=True, samesite="Strict", secure=https)
        return response

    async def sign_out(self, request: web.Request) -> web.Response:
        if self._sessions:
            self._sessions.sign_out(request.cookies.get(COOKIE, ""))
        response = _json({})
        response.del_cookie(COOKIE)
        return response

    async def status(self, request: web.Request) -> web.Response:
        about = {"name": self._author(request), "signed_in": self._sessions is not None}
        return _json(views.status(self._desk) | about | {"model": self._desk.normalizer.id})

    async def rows(self, request: web.Request) -> web.Response:
        asked = Listing.model_validate_json(await request.read())
        return _json(views.listing(self._desk, asked.view, asked.text, asked.offset))

    async def search(self, request: web.Request) -> web.Response:
        asked = Search.model_validate_json(await request.read())
        return _json(options.search(asked.text, self._desk.normalizer))

    async def decide(self, request: web.Request) -> web.Response:
        asked = Choices.model_validate_json(await request.read())
        made = deciding.decide(self._desk, asked.choices, self._author(request, asked.author))
        return _json([views.summary(self._desk, decision) for decision in made])

    async def undo(self, request: web.Request) -> web.Response:
        asked = Undos.model_validate_json(await request.read())
        undone = deciding.undo(self._desk, asked.ids, self._author(request, asked.author))
        return _json([views.summary(self._desk, decision) for decision in undone])

    async def export(self, request: web.Request) -> web.StreamResponse:
        pieces = export.as_csv(self._desk)
        first = next(pieces)
        response = web.StreamResponse(headers={"Content-Disposition": 'attachment; filename="decisions.csv"'})
        response.content_type, response.charset = "text/csv", "utf-8"
        await response.prepare(request)
        await response.write(first)
        for piece in pieces:
            await response.write(piece)
            await asyncio.sleep(0.001)
        return response


async def _page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


def application(desk: Desk, settings: DeskSettings) -> web.Application:
    api = Api(desk, settings)
    app = web.Application(middlewares=[guard.same_site_only(settings), _explained, api.signed_in])
    app.on_response_prepare.append(guard.add_headers)
    app.add_routes(
        [
            web.get("/", _page),
            web.static("/static", STATIC),
            web.post("/sign-in", api.sign_in),
            web.post("/sign-out", api.sign_out),
            web.post("/api/status", api.status),
            web.post("/api/rows", api.rows),
            web.post("/api/search", api.search),
            web.post("/api/decide", api.decide),
            web.post("/api/undo", api.undo),
            web.get("/api/decisions.csv", api.export),
            *probes.routes(desk),
        ]
    )
    return app
