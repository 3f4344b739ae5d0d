"""An operation's parameters, from the query string or from a Parameters resource."""

from typing import Any, Self

from aiohttp import web

from clinorm.readers.fhir import Json, objects_at, parse_resource, text_at


class Parameters(dict[str, Any]):
    """By name. Asking for one that has the wrong type raises a 400."""

    @classmethod
    async def of(cls, request: web.Request) -> Self:
        given = cls(request.query)
        if request.method == "POST" and (body := await request.read()):
            try:
                resource = parse_resource(body)
            except ValueError:
                resource = {}
            if text_at(resource, "resourceType") != "Parameters":
                raise web.HTTPBadRequest(text="The body is not a FHIR Parameters resource.")
            for parameter in objects_at(resource, "parameter"):
                for kind, value in parameter.items():
                    if kind.startswith("value") or kind == "resource":
                        given[text_at(parameter, "name")] = value
        return given

    def text(self, name: str) -> str:
        if not isinstance(value := self.get(name, ""), str):
            raise web.HTTPBadRequest(text=f"`{name}` must be text.")
        return value

    def number(self, name: str, default: int) -> int:
        digits = str(self.get(name, default))
        if not digits.isdecimal() or len(digits) > 10:
            raise web.HTTPBadRequest(text=f"`{name}` must be a whole number, 0 or more.")
        return int(digits)

    def is_true(self, name: str) -> bool:
        return self.get(name) in (True, "true")

    def codings(self) -> list[dict[str, str]]:
        """What `code`, `coding` or `codeableConcept` names. A part that was not given is empty."""
        given: list[Json] = objects_at(self, "coding") + objects_at(self.get("codeableConcept"), "coding")
        if self.text("code"):
            given.append({name: self.text(name) for name in _CODING})
            given[-1]["version"] = self.text("systemVersion") or self.text("version")
        if not (given := [coding for coding in given if text_at(coding, "code")]):
            raise web.HTTPBadRequest(text="Give `code`, or a `coding` that has one.")
        return [{name: text_at(coding, name) for name in _CODING} for coding in given]


_CODING = ("system", "version", "code", "display")


def as_parameters(*parameters: Json) -> Json:
    return {"resourceType": "Parameters", "parameter": list(parameters)}
