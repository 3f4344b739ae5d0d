"""The OMOP vocabulary tables, as Athena ships them."""

from collections import defaultdict
from collections.abc import Iterator

from clinorm.errors import InvalidFile
from clinorm.languages.pack import base_language
from clinorm.readers.codes import SYSTEMS, as_code
from clinorm.readers.options import ReadOptions
from clinorm.readers.report import log
from clinorm.readers.tables.columns import name_key
from clinorm.readers.terminologies.listing import Listing
from clinorm.readers.terminologies.release import Release
from clinorm.thesaurus import Concept

LANGUAGES = {"en": "4180186", "es": "4182511"}  # their OMOP concept ids
CONCEPT = [
    "concept_id",
    "vocabulary_id",
    "concept_code",
    "concept_name",
    "concept_class_id",
    "invalid_reason",
]


def read_athena(release: Release, language: str, options: ReadOptions) -> Listing:
    """Concepts under their own vocabulary's codes, not under OMOP's concept ids."""
    wanted = {name_key(name) for name in options.vocabulary or _usual_vocabulary(release)}
    versions = {
        row[0]: row[1] for row in _rows(release, "VOCABULARY", ["vocabulary_id", "vocabulary_version"])
    }
    systems: dict[str, str | None] = {}  # None for a vocabulary that is not wanted
    by_id: dict[str, Concept] = {}
    retired = set()
    for key, vocabulary, code, name, kind, invalid in _rows(release, "CONCEPT", CONCEPT):
        if vocabulary not in systems:
            known = name_key(vocabulary)
            systems[vocabulary] = SYSTEMS.get(known, f"urn:omop:{known}") if known in wanted else None
        if not (system := systems[vocabulary]):
            continue
        if invalid.strip() not in ("", "NULL"):
            retired.add(code)
            continue
        version = versions.get(vocabulary) or versions.get("None")  # the row `None` dates the download
        # The class "Hierarchy" is given to every code of three characters, even to one that is final.
        is_category = "nonbill" in kind or kind.endswith("Chapter") or ("Hierarchy" in kind and "-" in code)
        by_id[key] = Concept(as_code(code), [name], system, version, selectable=not is_category)
    subdivided = {(c.system, c.code.partition(".")[0]) for c in by_id.values() if "." in c.code}
    for concept in by_id.values():
        concept.selectable &= (concept.system, concept.code) not in subdivided
    if missing := wanted - set(map(name_key, systems)):
        found = ", ".join(sorted(systems)[:50])
        raise InvalidFile(f"{release.path} has no vocabulary {min(missing)!r} (found: {found})")
    _add_synonyms(release, by_id, base_language(language))
    columns = ["concept_id_1", "concept_id_2", "relationship_id", "invalid_reason"]
    for child, parent, kind, invalid in _rows(release, "CONCEPT_RELATIONSHIP", columns, "Is a"):
        if kind == "Is a" and not invalid and child in by_id and parent in by_id:
            by_id[child].parents.append(by_id[parent].code)
    return Listing(list(by_id.values()), retired)


def _usual_vocabulary(release: Release) -> list[str]:
    """SNOMED, or the only vocabulary with conditions: two would offer two codes for every problem."""
    found = set()
    for domain, vocabulary in _rows(release, "CONCEPT", ["domain_id", "vocabulary_id"], "Condition"):
        if domain == "Condition":
            found.add(vocabulary)
            if vocabulary == "SNOMED":
                found = {vocabulary}
                break
    if len(found) != 1:
        names = ", ".join(sorted(found)[:50]) or "none"
        raise InvalidFile(f"{release.path}: choose with --vocabulary (those with conditions: {names})")
    log.warning("%s: reading the vocabulary %s; --vocabulary chooses others", release.path, *found)
    return list(found)


def _add_synonyms(release: Release, by_id: dict[str, Concept], language: str) -> None:
    synonyms = defaultdict(list)
    columns = ["concept_id", "concept_synonym_name", "language_concept_id"]
    for key, name, language_id in _rows(release, "CONCEPT_SYNONYM", columns):
        if key in by_id and language_id == LANGUAGES.get(language):
            synonyms[key].append(name)
    for key, names in synonyms.items():
        # Concept names are English, so in another language one stays only where nothing replaces it.
        by_id[key].terms = by_id[key].terms + names if language == "en" else names


def _rows(release: Release, table: str, columns: list[str], holding: str = "") -> Iterator[tuple[str, ...]]:
    for name in release.find(rf"{table}\.[ct]sv"):
        yield from release.rows(name, columns, holding)
