"""The page and its API. Every call is a POST with JSON, which also keeps entry text out of proxies' logs."""

import asyncio
import getpass
import logging
import sqlite3
from pathlib import Path
from typing import Annotated, Any

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, ValidationError

from clinorm_schemas.results import MAX_TEXT_LENGTH
from clinorm_worker.desk.coding import deciding, export, offers, options, overview, rows, undoing, views
from clinorm_worker.desk.coding.choices import MOST_AT_ONCE, Choice
from clinorm_worker.desk.refusals import Refused, SignedOut, Throttled
from clinorm_worker.desk.settings import DeskSettings
from clinorm_worker.desk.state import Desk
from clinorm_worker.desk.store.database import is_disk_fault
from clinorm_worker.desk.web import guard, languages, probes
from clinorm_worker.desk.web.sessions import PAUSE, Sessions, TooManyAttempts
from clinorm_worker.desk.web.users import LONGEST_NAME

log = logging.getLogger(__name__)

STATIC = Path(__file__).parent / "static"
COOKIE = "clinorm_desk"

Step = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class Search(BaseModel):
    text: str = Field("", max_length=MAX_TEXT_LENGTH)


class Listing(Search):
    view: views.View
    offset: int = Field(0, ge=0, le=10**9)


class Place(BaseModel):
    code: str
    inside: bool = False


class Signed(BaseModel):
    author: str = Field("", max_length=LONGEST_NAME)  # believed only where nobody signs in
    step: Step | None = None


class Choices(Signed):
    choices: list[Choice] = Field(min_length=1, max_length=MOST_AT_ONCE)
    in_bulk: bool = False


class Overruling(Signed):
    like: str
    ids: list[str] = Field(min_length=1, max_length=MOST_AT_ONCE)


class Undos(Signed):
    ids: list[str] = Field([], max_length=MOST_AT_ONCE)


class Credentials(BaseModel):
    name: str = Field(max_length=LONGEST_NAME)
    password: str = Field(max_length=1000)


def _json(value: Any, status: int = 200) -> web.Response:
    return web.Response(status=status, body=orjson.dumps(value), content_type="application/json")


@web.middleware
async def _explained(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The page puts a refusal into the coder's language."""
    try:
        return await handler(request)
    except Refused as refusal:
        return _json({"refusal": refusal.name, **refusal.details}, refusal.status)
    except ValidationError:
        return _json({"refusal": "not_understood"}, 400)
    except sqlite3.OperationalError as error:
        if not is_disk_fault(error):
            raise
        log.error("Cannot write the desk's database: %s", str(error))
        return _json({"refusal": "disk_full"}, 507)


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
        raise SignedOut("signed_out")

    async def sign_in(self, request: web.Request) -> web.Response:
        given = Credentials.model_validate_json(await request.read())
        if self._sessions is None:
            raise Refused("not_understood")
        try:
            token = await self._sessions.sign_in(given.name.strip(), given.password, request.remote or "")
        except TooManyAttempts:
            raise Throttled("too_many_attempts", seconds=PAUSE) from None
        if token is None:
            raise SignedOut("wrong_password")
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
        return _json(overview.status(self._desk) | about)

    async def rows(self, request: web.Request) -> web.Response:
        asked = Listing.model_validate_json(await request.read())
        return _json(views.listing(self._desk, asked.view, asked.text, asked.offset))

    async def search(self, request: web.Request) -> web.Response:
        asked = Search.model_validate_json(await request.read())
        return _json(options.search(asked.text, self._desk.normalizer))

    async def entries(self, request: web.Request) -> web.Response:
        return _json(rows.more_entries(self._desk, rows.Rest.model_validate_json(await request.read())))

    async def place(self, request: web.Request) -> web.Response:
        asked = Place.model_validate_json(await request.read())
        return _json(options.place(asked.code, asked.inside, self._desk.normalizer))

    async def decide(self, request: web.Request) -> web.Response:
        asked = Choices.model_validate_json(await request.read())
        author = self._author(request, asked.author)
        made = deciding.decide(self._desk, asked.choices, author, asked.step, in_bulk=asked.in_bulk)
        return _json(offers.aftermath(self._desk, asked.choices, made))

    async def overrule(self, request: web.Request) -> web.Response:
        asked = Overruling.model_validate_json(await request.read())
        made = deciding.overrule(
            self._desk, asked.ids, asked.like, self._author(request, asked.author), asked.step
        )
        return _json([rows.summary(self._desk, decision) for decision in made])

    async def undo(self, request: web.Request) -> web.Response:
        asked = Undos.model_validate_json(await request.read())
        author = self._author(request, asked.author)
        ids = undoing.standing_of_step(self._desk, asked.step, author) if asked.step else asked.ids
        return _json(
            [rows.summary(self._desk, decision) for decision in undoing.undo(self._desk, ids, author)]
        )

    async def export(self, request: web.Request) -> web.StreamResponse:
        asked = request.query.get("language", "")
        language = asked if asked in languages.SEPARATORS else "en"
        pieces = export.as_csv(self._desk, languages.phrases(language), languages.SEPARATORS[language])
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


async def _words(request: web.Request) -> web.Response:
    return _json(languages.phrases(request.match_info["language"]))


def application(desk: Desk, settings: DeskSettings) -> web.Application:
    api = Api(desk, settings)
    app = web.Application(middlewares=[guard.same_site_only(settings), _explained, api.signed_in])
    app.on_response_prepare.append(guard.add_headers)
    app.add_routes(
        [
            web.get("/", _page),
            web.static("/static", STATIC),
            web.get(f"/words/{{language:{'|'.join(languages.SEPARATORS)}}}", _words),
            web.post("/sign-in", api.sign_in),
            web.post("/sign-out", api.sign_out),
            web.post("/api/status", api.status),
            web.post("/api/rows", api.rows),
            web.post("/api/search", api.search),
            web.post("/api/decide", api.decide),
            web.post("/api/entries", api.entries),
            web.post("/api/place", api.place),
            web.post("/api/overrule", api.overrule),
            web.post("/api/undo", api.undo),
            web.get("/api/decisions.csv", api.export),
            *probes.routes(desk),
        ]
    )
    return app
