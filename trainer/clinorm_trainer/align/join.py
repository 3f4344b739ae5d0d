"""Adds the lay terms of an alignment to a thesaurus, so that patients' words reach the medical code."""

from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.icd.finder import CodeFinder
from clinorm.readers import ReadOptions
from clinorm.readers.codes import SYSTEMS
from clinorm.readers.options import DEFAULTS
from clinorm.readers.report import Skipped, log
from clinorm.readers.tables.columns import name_key
from clinorm.text.fold import fold
from clinorm.thesaurus import Concept, Thesaurus
from clinorm_trainer.align.dictionary import read_dictionary
from clinorm_trainer.align.sssom import GENERAL, SPECIALISED, from_curie, read_links


def add_lay_terms(
    thesaurus: Thesaurus, alignment: Path, dictionary: Path, options: ReadOptions = DEFAULTS
) -> None:
    """A confirmed link adds its general terms to `terms`, and any other exact link to `proposed_terms`.

    A pair that some row rules out adds nothing, whatever other rows say.
    """
    general = read_dictionary(dictionary, options, need_definitions=False)
    if not any(general.terms):
        raise InvalidFile(f"{dictionary}: has no terms to add; name their column with --term-column")
    find_code, find_object = CodeFinder(thesaurus), CodeFinder(general.places)
    confirmed: dict[tuple[str, int], bool] = {}
    ruled_out, skipped, rows, placed = set(), Skipped(alignment), 0, 0
    for number, link in read_links(alignment, options)[0]:
        rows += 1
        code = _code(link.subject_id, thesaurus, find_code)
        object_ = find_object(from_curie(link.object_id, GENERAL))
        if code is None or object_ is None:
            skipped.add(
                number, "an object that the dictionary lacks" if code else "a subject that is no code"
            )
            continue
        placed += 1
        pair = code, general.places[object_]
        if link.rules_out:
            ruled_out.add(pair)
        elif link.exact:
            confirmed[pair] = confirmed.get(pair, False) or link.confirms
    if rows and not placed:
        raise InvalidFile(f"{alignment}: no row links a code of the thesaurus to an id of {dictionary}")
    skipped.report()

    links = {pair: sure for pair, sure in confirmed.items() if pair not in ruled_out}
    for (code, place), sure in links.items():
        if sure:
            _extend(thesaurus[code], general.terms[place], proposed=False)
    # A guess must not cast doubt on a wording that the thesaurus already has, under any concept.
    established = {fold(term) for concept in thesaurus.values() for term in concept.terms}
    for (code, place), sure in links.items():
        if not sure:
            _extend(
                thesaurus[code],
                [t for t in general.terms[place] if fold(t) not in established],
                proposed=True,
            )
    sure_links = sum(links.values())
    log.warning(
        "%s: confirmed links: %d; links that only propose: %d", alignment, sure_links, len(links) - sure_links
    )


def _extend(concept: Concept, new: list[str], proposed: bool) -> None:
    for term in new:
        if fold(term) and fold(term) not in map(fold, concept.terms + concept.proposed_terms):
            concept.add(term, "site", proposed)


def _code(subject: str, thesaurus: Thesaurus, find_code: CodeFinder) -> str | None:
    """A prefix is dropped only where it names the concept's own system: `MESH:123` is not SNOMED's 123."""
    if code := find_code(from_curie(subject, SPECIALISED)):
        return code
    prefix, _, name = subject.partition(":")
    system, code = SYSTEMS.get(name_key(prefix)), find_code(name)
    return code if code and system and thesaurus[code].system in (None, system) else None
