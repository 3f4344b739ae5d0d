"""What a site already knows of two dictionaries: pairs that are the same concept, and pairs that are not."""

from dataclasses import dataclass, field
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.icd.finder import CodeFinder
from clinorm.readers import ReadOptions
from clinorm.readers.options import DEFAULTS
from clinorm.readers.report import Skipped, log
from clinorm_trainer.align.dictionary import Dictionary
from clinorm_trainer.align.sssom import GENERAL, SPECIALISED, Link, from_curie, read_links

Pair = tuple[int, int]  # places in the specialised and in the general dictionary


@dataclass
class Known:
    same: dict[Pair, Link] = field(default_factory=dict)
    different: dict[Pair, Link] = field(default_factory=dict)


def read_known(
    path: Path, specialised: Dictionary, general: Dictionary, options: ReadOptions = DEFAULTS
) -> Known:
    """Every pair of a plain table is a link. Of an SSSOM file, only what a person decided counts."""
    find_subject, find_object = CodeFinder(specialised.places), CodeFinder(general.places)
    links, is_sssom = read_links(path, options)
    known, skipped, swapped = Known(), Skipped(path), False
    for number, link in links:
        subject = find_subject(from_curie(link.subject_id, SPECIALISED))
        object_ = find_object(from_curie(link.object_id, GENERAL))
        if subject is None or object_ is None:
            skipped.add(number, "an id that its dictionary lacks")
            swapped |= link.subject_id in general.places and link.object_id in specialised.places
            continue
        pair = specialised.places[subject], general.places[object_]
        if link.rules_out:
            known.different[pair] = link
        elif link.confirms or not is_sssom:
            known.same[pair] = link
    if swapped and not known.same:
        raise InvalidFile(f"{path}: its links run the other way; give the specialised dictionary first")
    skipped.report()
    for pair in known.different:
        known.same.pop(pair, None)
    if not known.same:
        log.warning("%s: holds no confirmed link between these dictionaries", path)
    return known
