"""The operations' addresses, and `/fhir/metadata`, which tells a client of them."""

from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import TYPE_CHECKING

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from clinorm.readers.fhir import Json
from clinorm_worker.terminology.codes import lookup, validate_code
from clinorm_worker.terminology.expand import expand, systems_of
from clinorm_worker.terminology.parameters import Parameters
from clinorm_worker.terminology.promptness import Promptness

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

Operation = Callable[[Parameters, "Normalizer"], Json]

OPERATIONS: dict[str, dict[str, Operation]] = {
    "ValueSet": {"expand": expand, "validate-code": validate_code},
    "CodeSystem": {"lookup": lookup, "validate-code": validate_code},
}
_ANNOUNCED = {**OPERATIONS, "ConceptMap": ["translate"]}  # messages/translate.py serves that one
_SOFTWARE = {"name": "clinorm", "version": version("clinorm")}


def prepare(normalizer: "Normalizer") -> None:
    """Builds, before a model is put to use, the tables that its first requests would wait for."""
    concepts = normalizer.concepts
    normalizer.prepare_search()
    concepts.children(concepts.codes[0])
    concepts.find("")


def terminology_routes(current: Callable[[], "Normalizer | None"]) -> list[web.RouteDef]:
    """They answer on the event loop: each takes about a millisecond, and so waits behind no batch."""
    promptness = Promptness()

    def handler(operation: Operation) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            promptness.renew()
            given = await Parameters.of(request)
            if (normalizer := current()) is None:
                raise web.HTTPServiceUnavailable(text="The worker is not ready.")
            body = orjson.dumps(operation(given, normalizer))
            return web.Response(body=body, content_type="application/fhir+json")

        return handle

    return [
        web.get("/fhir/metadata", handler(_capabilities)),
        *(
            route(f"/fhir/{resource}/${name}", handler(operation))
            for resource, operations in OPERATIONS.items()
            for name, operation in operations.items()
            for route in (web.get, web.post)
        ),
    ]


def _capabilities(given: Parameters, normalizer: "Normalizer") -> Json:
    statement: Json = {
        "status": "active",
        "date": datetime.now(UTC).date().isoformat(),
        "kind": "instance",
        "software": _SOFTWARE,
        "implementation": {"description": f"The thesaurus of model {normalizer.id}"},
    }
    if given.text("mode") == "terminology":
        statement["expansion"] = {"hierarchical": False, "paging": True}
        for system, versions in systems_of(normalizer).items():
            known = {"version": [{"code": code} for code in versions]} if versions else {}
            statement.setdefault("codeSystem", []).append({"uri": system, **known})
        return {"resourceType": "TerminologyCapabilities", **statement}
    resources = [
        {
            "type": resource,
            "operation": [
                {"name": name, "definition": f"http://hl7.org/fhir/OperationDefinition/{resource}-{name}"}
                for name in names
            ],
        }
        for resource, names in _ANNOUNCED.items()
    ]
    return {
        "resourceType": "CapabilityStatement",
        **statement,
        "fhirVersion": "4.0.1",
        "format": ["json"],
        "rest": [{"mode": "server", "resource": resources}],
    }
