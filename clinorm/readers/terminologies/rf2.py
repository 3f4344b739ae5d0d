"""SNOMED CT in Release Format 2."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from clinorm.errors import InvalidFile
from clinorm.languages.pack import base_language
from clinorm.readers.codes import SNOMED, without_semantic_tag
from clinorm.readers.options import ReadOptions
from clinorm.readers.report import log
from clinorm.readers.terminologies.listing import Listing, subtree
from clinorm.readers.terminologies.release import Release
from clinorm.thesaurus import Concept

IS_A = "116680003"
FULLY_SPECIFIED_NAME = "900000000000003001"
SYNONYM = "900000000000013009"
PREFERRED = "900000000000548007"
US_ENGLISH, GB_ENGLISH = "900000000000509007", "900000000000508004"
CORE_MODULE, MODEL_MODULE = "900000000000207008", "900000000000012004"


def read_rf2(releases: Sequence[Release], language: str, options: ReadOptions) -> Listing:
    """Reads releases as one, since a translation or a national extension ships apart from the concepts."""
    where = ", ".join(str(release.path) for release in releases)
    states = dict(current(rows_of(releases, "sct2_Concept_", ["moduleId"])))
    if not states:
        raise InvalidFile(f"{where}: no concept file; add the International Edition with another --thesaurus")
    parents: dict[str, list[str]] = {code: [] for code, state in states.items() if state}
    links = rows_of(releases, "sct2_Relationship_", ["sourceId", "destinationId", "typeId"], IS_A)
    for _, link in current(links):
        if link and link[2] == IS_A and link[0] in parents:
            parents[link[0]].append(link[1])
    codes = subtree(parents, options.subtree)
    terms = _terms(releases, codes, language, where)
    if len(terms) < len(codes):
        log.warning("%s: left out %d concepts with no term in %r", where, len(codes) - len(terms), language)
    version = _version(releases, {state[0] for state in states.values() if state})
    concepts = [Concept(code, terms[code], SNOMED, version, parents[code]) for code in sorted(terms)]
    return Listing(concepts, states.keys() - parents.keys())


def _terms(
    releases: Sequence[Release], codes: Collection[str], language: str, where: str
) -> dict[str, list[str]]:
    """Each concept's preferred term, then its other synonyms, then its fully specified name."""
    wanted, languages = base_language(language), set()

    def in_language() -> Iterator[tuple[str, ...]]:
        for row in rows_of(releases, "sct2_Description_", ["conceptId", "typeId", "term", "languageCode"]):
            languages.add(row[-1])
            if row[3] in codes and row[-1].lower() == wanted:
                yield row[:-1]

    descriptions = {key: fields for key, fields in current(in_language()) if fields}
    if not descriptions:
        found = ", ".join(sorted(languages)[:10]) or "none"
        raise InvalidFile(f"{where}: no descriptions in the language {language!r} (found: {found})")
    # A national dialect, where there is one, comes before the two that every release carries.
    dialects = {US_ENGLISH: 2, GB_ENGLISH: 1 if language.lower().endswith("gb") else 3}
    members = rows_of(
        releases, r"der2_cRefset_\w*Language", ["referencedComponentId", "refsetId", "acceptabilityId"]
    )
    ranks: dict[str, int] = {}
    for _, member in current(row for row in members if row[3] in descriptions):
        if member and member[2] == PREFERRED:
            ranks[member[0]] = min(dialects.get(member[1], 0), ranks.get(member[0], 4))
    ranked = defaultdict(list)
    for key, (code, kind, term) in descriptions.items():
        if kind == SYNONYM:
            ranked[code].append((ranks.get(key, 4), term))
        elif kind == FULLY_SPECIFIED_NAME:
            ranked[code].append((5, without_semantic_tag(term)))
    return {code: [term for _, term in sorted(terms)] for code, terms in ranked.items()}


def rows_of(
    releases: Sequence[Release], kind: str, columns: list[str], holding: str = ""
) -> Iterator[tuple[str, ...]]:
    for release in releases:
        for name in release.find(rf"x?{kind}\w*Snapshot.*\.txt") or release.find(rf"x?{kind}\w*Full.*\.txt"):
            yield from release.rows(name, ["id", "effectiveTime", "active", *columns], holding)


def current(rows: Iterable[tuple[str, ...]]) -> Iterator[tuple[str, tuple[str, ...] | None]]:
    """Each component's id, and the other fields of its latest row: None if that row is inactive."""
    latest: dict[str, tuple[str, ...]] = {}
    for row in rows:
        known = latest.get(row[0])
        # A row with no date is not yet published, and so the newest.
        if known is None or (row[1] or "9") >= (known[1] or "9"):
            latest[row[0]] = row
    while latest:
        key, row = latest.popitem()
        yield key, row[3:] if row[2] == "1" else None


def _version(releases: Sequence[Release], modules: set[str]) -> str | None:
    names = " ".join(name for release in releases for name in release.find(r"x?sct2_.*\.txt"))
    dates = set(re.findall(r"_(\d{8})\.txt", names))
    date = max(dates, default=None)
    # The files don't say which of a national edition's modules names it, so that one has only its date.
    if len(dates) == len(releases) == 1 and modules <= {CORE_MODULE, MODEL_MODULE}:
        return f"{SNOMED}/{CORE_MODULE}/version/{date}"
    return date
