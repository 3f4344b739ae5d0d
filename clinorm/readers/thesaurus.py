"""Combines thesaurus files into one set of concepts."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.icd.finder import CodeFinder
from clinorm.icd.tree import arrange
from clinorm.readers.codes import system_uri
from clinorm.readers.options import DEFAULTS, ReadOptions
from clinorm.readers.report import log
from clinorm.readers.terminologies.listing import Listing, subtree
from clinorm.thesaurus import Concept, Thesaurus
from clinorm_schemas.results import MAX_TEXT_LENGTH


def read_thesaurus(paths: Iterable[Path | str], language: str, options: ReadOptions = DEFAULTS) -> Thesaurus:
    """The active concepts of all the files. A code that is in several has the terms of each."""
    # Imported here because reading entries, which has to start quickly, needs none of their libraries.
    from clinorm.readers.terminologies.formats import read_listings
    from clinorm.readers.terminologies.maps import add_map

    system = system_uri(options.system, "--system")
    thesaurus: Thesaurus = {}
    retired: set[str] = set()
    for path, listing in read_listings(list(map(Path, paths)), language, options):
        _merge(_usable(listing, path, options.subtree or [], thesaurus), path, thesaurus, retired)
        retired.update(listing.retired)
    if missing := [root for root in options.subtree or () if root not in thesaurus]:
        raise InvalidFile(f"--subtree {missing[0]} is not an active concept of the thesaurus")
    for concept in thesaurus.values():
        concept.system = concept.system or system
        concept.version = concept.version or options.system_version
        concept.terms = list(dict.fromkeys(concept.terms))
        concept.parents = sorted({code for code in concept.parents if code in thesaurus} - {concept.code})
    arrange(thesaurus)
    for path in options.maps or ():
        add_map(Path(path), thesaurus, options)
    return thesaurus


def _usable(listing: Listing, path: Path, roots: list[str], earlier: Thesaurus) -> list[Concept]:
    parents = {concept.code: concept.parents for concept in listing.concepts}
    kept = subtree(parents, roots)
    if roots and kept and len(kept) < len(parents) and all(code in roots for code in kept):
        if not all(code in earlier for code in kept):
            raise InvalidFile(f"{path} has no concepts under --subtree {min(kept)}, or no hierarchy")
        kept = parents  # a site's own terms, one of which is for the root
    for concept in listing.concepts:
        concept.terms = [term for term in map(_tidy, concept.terms) if 0 < len(term) <= MAX_TEXT_LENGTH]
    concepts = [concept for concept in listing.concepts if concept.terms and concept.code in kept]
    if not concepts:
        raise InvalidFile(f"{path} has no active concept with a code and a term")
    return concepts


def _tidy(term: str) -> str:
    return unicodedata.normalize("NFC", " ".join(term.split()))


def _merge(concepts: list[Concept], path: Path, thesaurus: Thesaurus, retired: set[str]) -> None:
    find = CodeFinder(set(thesaurus))
    inactive, added, is_first = [], [], not thesaurus
    for concept in concepts:
        code = (None if concept.system else find(concept.code)) or concept.code
        if (known := thesaurus.get(code)) is None:
            if code in retired:
                inactive.append(code)
            else:
                thesaurus[code] = concept
                if not (is_first or concept.system):
                    added.append(code)
                    concept.origins = dict.fromkeys(concept.terms, "site")
            continue
        if known.system and concept.system and known.system != concept.system:
            raise InvalidFile(
                f"{path}: the code {code} is in both {known.system} and {concept.system}; "
                "train on one of them, and add the other with --map"
            )
        known.system, known.version = known.system or concept.system, known.version or concept.version
        known.course = concept.course or known.course
        for term in concept.terms:
            known.add(term, "list" if concept.system else "site")
        known.parents = known.parents or concept.parents
        known.selectable &= concept.selectable
    # A slip in a site's table would otherwise become a code without anybody knowing.
    for codes, what in (
        (inactive, "left out %d that are inactive"),
        (added, "added %d that no other file has"),
    ):
        if codes:
            log.warning(f"%s: of its codes, {what} (%s)", path, len(codes), ", ".join(codes[:20]))
