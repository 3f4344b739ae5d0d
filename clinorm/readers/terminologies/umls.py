"""The UMLS Metathesaurus in Rich Release Format."""

from collections.abc import Iterator

from clinorm.errors import InvalidFile
from clinorm.languages.pack import base_language
from clinorm.readers.codes import SYSTEMS, UMLS
from clinorm.readers.options import ReadOptions
from clinorm.readers.tables.columns import name_key
from clinorm.readers.terminologies.listing import Listing
from clinorm.readers.terminologies.release import Release
from clinorm.thesaurus import Concept

LANGUAGES = {
    **{"en": "ENG", "es": "SPA", "fr": "FRE", "de": "GER", "it": "ITA"},
    **{"pt": "POR", "nl": "DUT", "eu": "BAQ", "sv": "SWE", "pl": "POL"},
}
PREFERRED_IN_SOURCE = {"PT", "MH", "HT", "PN"}  # term types
FIELDS = {"MRCONSO": 18, "MRREL": 16, "MRSAB": 25}


def read_umls(release: Release, language: str, options: ReadOptions) -> Listing:
    """Concepts by CUI or, for the sources that `--vocabulary` names, by those sources' own codes."""
    wanted = LANGUAGES.get(base_language(language), language.upper())
    sources = {name.upper() for name in options.vocabulary or ()}
    versions = _versions(release)
    concepts: dict[tuple[str, str], Concept] = {}
    by_atom: dict[str, Concept] = {}  # by the id under which MRREL names it
    named, suppressed, found = set(), set(), set()
    for row in _rows(release, "MRCONSO"):
        cui, row_language, status, _, form, _, preferred, atom, _, _, _, source, kind, code, term = row[:15]
        found.add((source, row_language))
        if row_language != wanted or (sources and source not in sources):
            continue
        key = (source, code) if sources else ("UMLS", cui)
        if row[16] != "N":
            suppressed.add(key[1])
            continue
        if (concept := concepts.get(key)) is None:
            system = SYSTEMS.get(name_key(key[0]), f"{UMLS}/{source.lower()}")
            concept = concepts[key] = Concept(key[1], [], system, versions.get(key[0]))
        by_atom[atom if sources else cui] = concept
        is_name = kind in PREFERRED_IN_SOURCE if sources else (status, form, preferred) == ("P", "PF", "Y")
        if is_name and key not in named:
            named.add(key)
            concept.terms.insert(0, term)
        else:
            concept.terms.append(term)
    if not concepts or sources - {source for source, _ in concepts}:
        listing = ", ".join(f"{source} in {name}" for source, name in sorted(found)[:30]) or "none"
        asked = " and ".join(sorted(sources)) or "any source"
        raise InvalidFile(
            f"{release.path}: no terms of {asked} in the language {language!r} (found: {listing})"
        )
    child_at, parent_at = (1, 5) if sources else (0, 4)
    for row in _rows(release, "MRREL", "|PAR|"):
        child, parent = by_atom.get(row[child_at]), by_atom.get(row[parent_at])
        if child and parent and row[3] == "PAR" and row[14] == "N":
            child.parents.append(parent.code)
    return Listing(list(concepts.values()), suppressed)


def _versions(release: Release) -> dict[str, str]:
    versions = {row[3]: row[6] for row in _rows(release, "MRSAB") if row[21] == "Y"}
    for name in release.find(r"release\.dat"):
        for line in release.lines(name):
            if line.startswith("umls.release.name="):
                versions["UMLS"] = line.partition("=")[2].strip()
    return versions


def _rows(release: Release, table: str, holding: str = "") -> Iterator[list[str]]:
    for name in release.find(rf"{table}.*\.RRF"):
        for number, line in enumerate(release.lines(name), 1):
            if holding in line and not line.isspace():
                if len(row := line.split("|")) != FIELDS[table] + 1:
                    raise release.damaged_line(name, number)
                yield row
