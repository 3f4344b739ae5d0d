"""`CodeSystem/$lookup` and `$validate-code`."""

from typing import TYPE_CHECKING

from aiohttp import web

from clinorm.icd.codes import as_published
from clinorm.readers.fhir import Json
from clinorm.text.fold import fold
from clinorm_worker.terminology.expand import system_asked
from clinorm_worker.terminology.parameters import Parameters, as_parameters

if TYPE_CHECKING:
    from clinorm.model.concepts import Concepts
    from clinorm.normalizer import Normalizer


def lookup(given: Parameters, normalizer: "Normalizer") -> Json:
    """A concept's display, its other terms, and its place in the classification."""
    concepts, asked = normalizer.concepts, given.codings()[0]
    if why := _why_unknown(asked, concepts):
        raise web.HTTPNotFound(text=why)
    code = concepts.find(asked["code"]) or ""
    coding = concepts.coding(code)
    about = {
        "name": coding["system"] or "thesaurus",
        "version": coding["version"],
        "display": coding["display"],
    }
    return as_parameters(
        *({"name": name, "valueString": value} for name, value in about.items() if value),
        *(
            {"name": "designation", "part": [{"name": "value", "valueString": term}]}
            for term in concepts.terms(code)[1:]
        ),
        _property("notSelectable", valueBoolean=not concepts.selectable(code)),
        *(
            _property("parent", valueCode=_published(up, concepts))
            for up in concepts.parents(code)
            if up in concepts
        ),
        *(_property("child", valueCode=_published(child, concepts)) for child in concepts.children(code)),
    )


def validate_code(given: Parameters, normalizer: "Normalizer") -> Json:
    """Whether a code may be recorded. Of a concept's several codings, one is enough."""
    concepts, system = normalizer.concepts, system_asked(given, normalizer)
    verdicts = [
        (_why_invalid(asked, concepts, system, given.is_true("abstract")), asked) for asked in given.codings()
    ]
    why, asked = min(verdicts, key=lambda verdict: bool(verdict[0]))
    parameters: list[Json] = [{"name": "result", "valueBoolean": not why}]
    if why:
        parameters.append({"name": "message", "valueString": why})
    if (code := concepts.find(asked["code"])) and not _why_unknown(asked, concepts):
        parameters.append({"name": "display", "valueString": concepts.coding(code)["display"]})
    return as_parameters(*parameters)


def _why_unknown(asked: dict[str, str], concepts: "Concepts") -> str | None:
    if not (code := concepts.find(asked["code"])):
        return "The thesaurus has no such code."
    coding = concepts.coding(code)
    if asked["system"] and asked["system"] != coding["system"]:
        return f"The thesaurus has this code in {coding['system'] or 'no named system'}."
    if asked["version"] and coding["version"] and asked["version"] != coding["version"]:
        return f"The thesaurus has version {coding['version']} of this system."
    return None


def _why_invalid(
    asked: dict[str, str], concepts: "Concepts", system: str | None, abstract: bool
) -> str | None:
    code, display = concepts.find(asked["code"]) or "", asked["display"]
    if why := _why_unknown(asked, concepts) or _why_unknown(asked | {"system": system or ""}, concepts):
        return why
    if asked["code"] not in (code, published := _published(code, concepts)):
        return f"This code is written {published}."
    if not (abstract or concepts.selectable(code)):
        return "This is a category; a more specific code is needed."
    if display and fold(display) not in map(fold, [concepts.coding(code)["display"], *concepts.terms(code)]):
        return "The display is not one of this code's terms."
    return None


def _published(code: str, concepts: "Concepts") -> str:
    return as_published(code, concepts.coding(code)["system"])


def _property(name: str, **value: object) -> Json:
    return {"name": "property", "part": [{"name": "code", "valueCode": name}, {"name": "value", **value}]}
