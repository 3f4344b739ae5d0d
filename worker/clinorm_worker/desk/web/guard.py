"""Keeps other sites' pages from reading the desk, posting to it or framing it."""

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from clinorm.settings import is_loopback
from clinorm_worker.desk.settings import DeskSettings

PROBES = ("/healthz", "/readyz", "/metrics")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def same_site_only(settings: DeskSettings) -> Middleware:
    public = URL(str(settings.desk_url)).origin() if settings.desk_url else None
    exposed = not is_loopback(settings.http.host)

    def is_our_name(request: web.Request) -> bool:
        """A site can point a name of its own at this address, and its pages then count as the same origin."""
        try:
            host = URL(f"http://{request.host}").host or ""
        except ValueError:
            return False
        if is_loopback(host) or (public and host == public.host):
            return True
        # Off loopback the desk's names are not known unless given, and a foreign one gets no session cookie.
        return exposed and (public is None or request.path in PROBES)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not is_our_name(request):
            raise web.HTTPMisdirectedRequest(text="The desk does not go by this name; see CLINORM_DESK_URL.")
        origins = {f"http://{request.host}", f"https://{request.host}", str(public or "")} - {""}
        foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        if "Origin" in request.headers and request.headers["Origin"] not in origins:
            raise web.HTTPForbidden(text="The request came from another site's page.")
        if foreign and (request.method, request.path) != ("GET", "/"):  # a link to the page is harmless
            raise web.HTTPForbidden(text="The request came from another site's page.")
        # A form cannot send JSON, and a script of another origin cannot without our leave.
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send application/json.")
        return await handler(request)

    return guard
