"""Tells a thesaurus's format from its name and first bytes, and calls its reader."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.readers.fhir import from_xml, parse_resource, parse_xml
from clinorm.readers.options import ReadOptions
from clinorm.readers.terminologies.athena import read_athena
from clinorm.readers.terminologies.codesystem import read_codesystem
from clinorm.readers.terminologies.icd10cm import read_icd10cm
from clinorm.readers.terminologies.listing import Listing
from clinorm.readers.terminologies.obo import read_obo
from clinorm.readers.terminologies.release import Release
from clinorm.readers.terminologies.rf2 import read_rf2
from clinorm.readers.terminologies.term_table import read_term_table
from clinorm.readers.terminologies.umls import read_umls

MAX_DOCUMENT = 500 * 1024**2  # bytes of XML, JSON or OBO, which are parsed whole
_RF2, _UMLS, _ATHENA = r"x?sct2_.*\.txt", r"MRCONSO.*\.RRF", r"CONCEPT\.[ct]sv"
_TABULAR = r".*tabular.*\.xml"


def read_listings(
    paths: Sequence[Path], language: str, options: ReadOptions
) -> Iterator[tuple[Path, Listing]]:
    """Each path's concepts: the standards first, since a site's tables add to them."""
    snomed, tables = [], []
    for path in paths:
        path.stat()  # a missing file is reported as missing, whatever its name suggests
        if not _is_release(path):
            if source := _read_file(path, language):
                yield path, source
            else:
                tables.append(path)
        elif (release := Release(path)).find(_RF2):
            snomed.append(release)
        elif release.find(_UMLS):
            yield path, read_umls(release, language, options)
        elif release.find(_ATHENA):
            yield path, read_athena(release, language, options)
        elif len(names := release.find(_TABULAR)) == 1:
            yield path, _read_document("".join(release.lines(names[0])).encode(), path, language)
        else:
            raise InvalidFile(f"{path} holds no SNOMED CT, Athena, UMLS or ICD-10-CM release")
    if snomed:
        yield snomed[0].path, read_rf2(snomed, language, options)
    for path in tables:
        yield path, read_term_table(path, options)


def _is_release(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() == ".zip" or re.fullmatch(f"{_RF2}|{_UMLS}", path.name, re.I):
        return True
    return bool(re.fullmatch(_ATHENA, path.name, re.I)) and b"vocabulary_id" in _start(path).lower()


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)


def _read_file(path: Path, language: str) -> Listing | None:
    """None for a table."""
    suffix = path.suffix.lower()
    if suffix not in (".obo", ".xml", ".json"):
        return None
    if path.stat().st_size > MAX_DOCUMENT:
        raise InvalidFile(f"{path} is over the limit of {MAX_DOCUMENT >> 20} MB")
    if suffix == ".obo":
        return read_obo(path)
    data = path.read_bytes()
    return _read_document(data, path, language) if suffix == ".xml" or b'"resourceType"' in data else None


def _read_document(data: bytes, path: Path, language: str) -> Listing:
    try:
        if path.suffix.lower() == ".json":
            resource = parse_resource(data)
        elif (root := parse_xml(data)).tag == "ICD10CM.tabular":
            return read_icd10cm(root)
        else:
            resource = from_xml(root)
    except (ValueError, RecursionError) as error:
        raise InvalidFile(f"{path} is not a FHIR CodeSystem or the ICD-10-CM tabular list: {error}") from None
    if resource["resourceType"] != "CodeSystem":
        raise InvalidFile(f"{path} is a FHIR {resource['resourceType'][:40]}, not a CodeSystem")
    return read_codesystem(resource, language)
