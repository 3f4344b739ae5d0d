"""Tells a thesaurus's format from its name and first bytes, and calls its reader."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.readers.fhir import Json, from_xml, parse_resource, parse_xml
from clinorm.readers.options import ReadOptions
from clinorm.readers.tables.text import read_lines
from clinorm.readers.terminologies.athena import read_athena
from clinorm.readers.terminologies.codesystem import read_codesystem
from clinorm.readers.terminologies.icd.claml import read_claml
from clinorm.readers.terminologies.icd.order_and_index import ORDER_LINE, Index, read_index, read_order_file
from clinorm.readers.terminologies.icd.tabular import read_icd10cm
from clinorm.readers.terminologies.listing import Listing
from clinorm.readers.terminologies.obo import read_obo
from clinorm.readers.terminologies.release import Release
from clinorm.readers.terminologies.rf2 import read_rf2
from clinorm.readers.terminologies.term_table import read_term_table
from clinorm.readers.terminologies.umls import read_umls

MAX_DOCUMENT = 500 * 1024**2  # bytes of XML, JSON or OBO, which are parsed whole
_RF2, _UMLS, _ATHENA = r"x?sct2_.*\.txt", r"MRCONSO.*\.RRF", r"CONCEPT\.[ct]sv"
_TABULAR, _ORDER = r"(?!.*addenda).*tabular.*\.xml", r"(?!.*addenda)icd10cm.*order.*\.txt"
_INDEX = r"(?!.*addenda).*[-_ ]d?index.*\.xml"  # and not the "eindex" of external causes


def read_listings(
    paths: Sequence[Path], language: str, options: ReadOptions
) -> Iterator[tuple[Path, Listing]]:
    """Each path's concepts: the standards first, since a site's tables add to them."""
    snomed, tables = [], []
    found: list[tuple[Path, Listing | Index]] = []
    for path in paths:
        path.stat()  # a missing file is reported as missing, whatever its name suggests
        if not _is_release(path):
            if listing := _read_file(path, language):
                found.append((path, listing))
            else:
                tables.append(path)
        elif (release := Release(path)).find(_RF2):
            snomed.append(release)
        else:
            found += [(path, listing) for listing in _read_release(release, language, options)]
    listings = [(path, listing) for path, listing in found if isinstance(listing, Listing)]
    for path, index in found:
        if isinstance(index, Index) and not any(index.add_to(listing) for _, listing in listings):
            raise InvalidFile(
                f"{path}: an index adds terms to ICD-10-CM's codes, and this one adds none; "
                "give the index of diseases, and the tabular list or the order file with it"
            )
    yield from listings
    if snomed:
        yield snomed[0].path, read_rf2(snomed, language, options)
    for path in tables:
        yield path, read_term_table(path, options)


def _is_release(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() == ".zip" or re.fullmatch(f"{_RF2}|{_UMLS}", path.name, re.I):
        return True
    return bool(re.fullmatch(_ATHENA, path.name, re.I)) and "vocabulary_id" in _start(path).lower()


def _start(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(1000).decode("utf-8-sig", "replace")


def _read_release(release: Release, language: str, options: ReadOptions) -> list[Listing | Index]:
    if release.find(_UMLS):
        return [read_umls(release, language, options)]
    if release.find(_ATHENA):
        return [read_athena(release, language, options)]
    lists, indexes = release.find(_TABULAR) or release.find(_ORDER), release.find(_INDEX)
    names = lists + indexes or release.find(r".*\.xml")  # ClaML's files have no usual name
    if not names or len(names) > max(1, bool(lists) + bool(indexes)):
        raise InvalidFile(
            f"{release.path} holds no SNOMED CT, Athena, UMLS, ICD-10-CM or ClaML release, or several"
        )
    return [
        read_order_file(release.lines(name), release.where(name))
        if name.lower().endswith(".txt")
        else _read_xml(release.read(name, MAX_DOCUMENT), release.where(name), language)
        for name in names
    ]


def _read_file(path: Path, language: str) -> Listing | Index | None:
    """None for a table."""
    suffix = path.suffix.lower()
    if suffix == ".txt" and ORDER_LINE.match(_start(path).lstrip()):
        return read_order_file(read_lines(path), str(path))
    if suffix not in (".obo", ".xml", ".claml", ".json"):
        return None
    if path.stat().st_size > MAX_DOCUMENT:
        raise InvalidFile(f"{path} is over the limit of {MAX_DOCUMENT >> 20} MB")
    if suffix == ".obo":
        return read_obo(path)
    data = path.read_bytes()
    if suffix != ".json":
        return _read_xml(data, str(path), language)
    try:
        return _code_system(parse_resource(data), str(path), language) if b'"resourceType"' in data else None
    except (ValueError, RecursionError) as error:
        raise InvalidFile(f"{path} is not a FHIR CodeSystem: {error}") from None


def _read_xml(data: bytes, where: str, language: str) -> Listing | Index:
    try:
        root = parse_xml(data)
        if root.tag == "ICD10CM.tabular":
            return read_icd10cm(root)
        if root.tag == "ICD10CM.index":
            return read_index(root)
        if root.tag.endswith("ClaML"):
            return read_claml(root, language)
        return _code_system(from_xml(root), where, language)
    except (ValueError, RecursionError) as error:
        raise InvalidFile(
            f"{where} cannot be read as ClaML, ICD-10-CM or a FHIR CodeSystem: {error}"
        ) from None


def _code_system(resource: Json, where: str, language: str) -> Listing:
    if resource["resourceType"] != "CodeSystem":
        raise InvalidFile(f"{where} is a FHIR {resource['resourceType'][:40]}, not a CodeSystem")
    return read_codesystem(resource, language)
