"""A FHIR CodeSystem."""

from collections.abc import Iterator

from clinorm.languages.pack import base_language
from clinorm.readers.codes import without_semantic_tag
from clinorm.readers.fhir import Json, objects_at, text_at
from clinorm.readers.terminologies.listing import Listing
from clinorm.readers.terminologies.rf2 import FULLY_SPECIFIED_NAME, PREFERRED, SYNONYM
from clinorm.thesaurus import Concept

# Uses of a designation that name the concept. Others may be definitions or remarks.
NAMING_USES = {"", SYNONYM, PREFERRED, FULLY_SPECIFIED_NAME, "display", "preferredForLanguage", "synonym"}


def read_codesystem(resource: Json, language: str) -> Listing:
    system = (text_at(resource, "supplements") or text_at(resource, "url")).partition("|")[0] or None
    version = None if "supplements" in resource else text_at(resource, "version") or None
    wanted = base_language(language)
    own_language = base_language(text_at(resource, "language"))
    # A code system may give the standard properties codes of its own, and say what they are by URI.
    meanings = {
        text_at(p, "code"): text_at(p, "uri").partition("#")[2] for p in objects_at(resource, "property")
    }
    concepts, retired, children = [], set(), []
    for node, parents in _walk(resource):
        code = text_at(node, "code")
        concept = Concept(code, _terms(node, wanted, own_language), system, version, parents)
        for item in objects_at(node, "property"):
            name = meanings.get(text_at(item, "code")) or text_at(item, "code")
            value = (
                text_at(item, "valueCode")
                or text_at(item, "valueString")
                or text_at(item, "valueCoding", "code")
            )
            is_true = item.get("valueBoolean") is True or value == "true"
            if (name == "inactive" and is_true) or (name == "status" and value in ("retired", "inactive")):
                retired.add(code)
            elif name in ("notSelectable", "abstract") and is_true:
                concept.selectable = False
            elif name in ("parent", "subsumedBy"):
                concept.parents.append(value)
            elif name == "child":
                children.append((value, code))
        if code and code not in retired:
            concepts.append(concept)
    by_code = {concept.code: concept for concept in concepts}
    for child, parent in children:
        if child in by_code:
            by_code[child].parents.append(parent)
    return Listing(concepts, retired)


def _walk(resource: Json) -> Iterator[tuple[Json, list[str]]]:
    pending: list[tuple[Json, list[str]]] = [(node, []) for node in objects_at(resource, "concept")]
    for node, parents in pending:
        yield node, parents
        pending += [(child, [text_at(node, "code")]) for child in objects_at(node, "concept")]


def _terms(node: Json, wanted: str, own_language: str) -> list[str]:
    """Terms in the wanted language; the display alone where there are none."""
    translated, unmarked = [], [text_at(node, "display")]
    for designation in objects_at(node, "designation"):
        use, term = text_at(designation, "use", "code"), text_at(designation, "value")
        if use in NAMING_USES:
            term = without_semantic_tag(term) if use == FULLY_SPECIFIED_NAME else term
            language = base_language(text_at(designation, "language"))
            if language == wanted:
                translated.append(term)
            elif not language:
                unmarked.append(term)
    if own_language == wanted or (not own_language and wanted == "en"):
        return unmarked + translated
    return (translated or unmarked[:1]) if own_language else translated + unmarked
