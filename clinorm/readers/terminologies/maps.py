"""Maps from a thesaurus's codes to a second code system."""

import re
from collections.abc import Iterator
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.readers.codes import ICD10, ICD10CM, MANGLED, CodeFinder, as_code, is_mangled, system_uri
from clinorm.readers.fhir import objects_at, parse_resource, text_at
from clinorm.readers.options import ReadOptions
from clinorm.readers.report import Skipped
from clinorm.readers.tables.columns import CODE, Column
from clinorm.readers.tables.table import read_table
from clinorm.readers.terminologies.release import Release
from clinorm.readers.terminologies.rf2 import current
from clinorm.thesaurus import Thesaurus
from clinorm_schemas.results import Coding

COLUMNS = [
    Column(
        "source", ("source code", "origen", "código origen", "subject id"), hints=(CODE.name, *CODE.aliases)
    ),
    Column("target", ("target code", "destino", "código destino", "object id", "map target", "mapped")),
    Column("display", ("target display", "target term", "object label", "término destino"), required=False),
    Column("system", ("target system", "sistema destino"), required=False),
    Column("version", ("target version",), required=False),
    Column("predicate id", required=False),
    Column("predicate modifier", required=False),
]
# Relations, in SSSOM and FHIR, under which the target is true of whoever has the source.
SAFE_RELATIONS = {
    *("", "skos:exactMatch", "skos:broadMatch", "owl:equivalentClass", "rdfs:subClassOf"),
    *("equivalent", "equal", "wider", "subsumes", "source-is-narrower-than-target"),
}
REFSET_SYSTEMS = {"447562003": ICD10, "6011000124106": ICD10CM}
_NO_TARGET = {"-", "n/a", "#n/a", "nan", "null", "none", "sssom:notermfound"}
_ASKS_SEX_OR_AGE = re.compile(r"\b(?:248152002|248153007|445518008|424144002)\b")
_REFSET = r"x?der2_\w*Refset_\w*(?:Extended|Complex|Simple)Map\w*?{}.*\.txt"

Pairs = Iterator[tuple[str, Coding]]


def add_map(path: Path, thesaurus: Thesaurus, options: ReadOptions) -> None:
    """Gives each concept the targets that hold whoever the patient is."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".zip" or re.fullmatch(_REFSET.format(""), path.name):
        pairs = _from_refset(path)
    elif suffix in (".json", ".xml"):
        pairs = _from_concept_map(path)
    else:
        pairs = _from_table(path, options)
    find, system, used = CodeFinder(thesaurus), system_uri(options.map_system, "--map-system"), False
    for source, target in pairs:
        if target["code"] and (code := find(source)):
            target["system"] = target["system"] or system
            mapped, used = thesaurus[code].mapped, True
            if target not in mapped:
                mapped.append(target)
    if not used:
        raise InvalidFile(f"{path} maps none of the thesaurus's codes")


def _coding(code: str, system: str | None, version: str = "", display: str = "") -> Coding:
    return {"code": code, "system": system or None, "version": version or None, "display": display}


def _from_table(path: Path, options: ReadOptions) -> Pairs:
    skipped = Skipped(path)
    for row in read_table(path, COLUMNS, options):
        source, target, display, system, version, relation, modifier = map(str.strip, row.values)
        if is_mangled(source) or is_mangled(target):
            skipped.add(row.number, MANGLED)
        elif relation not in SAFE_RELATIONS or modifier:
            skipped.add(row.number, "a target that is not equal to its source or broader")
        elif target.lower() not in _NO_TARGET:
            yield as_code(source), _coding(as_code(target), system_uri(system, path), version, display)
    skipped.report()


def _from_concept_map(path: Path) -> Pairs:
    try:
        resource = parse_resource(path.read_bytes())
    except ValueError:
        raise InvalidFile(f"{path} is not a FHIR ConceptMap") from None
    for group in objects_at(resource, "group"):
        system, version = text_at(group, "target"), text_at(group, "targetVersion")
        for element in objects_at(group, "element"):
            for target in objects_at(element, "target"):
                relation = text_at(target, "equivalence") or text_at(target, "relationship")
                if relation in SAFE_RELATIONS and "dependsOn" not in target:
                    coding = _coding(text_at(target, "code"), system, version, text_at(target, "display"))
                    yield text_at(element, "code"), coding


def _from_refset(path: Path) -> Pairs:
    release = Release(path)
    names = [path.name] if path.suffix.lower() == ".txt" else []
    for kind in ("Snapshot", "Full"):
        # A release's simple maps are to old and special code systems, and are read only when named.
        names = names or [name for name in release.find(_REFSET.format(kind)) if "SimpleMap" not in name]
    for name in names:
        columns = ["id", "effectiveTime", "active", "referencedComponentId", "refsetId", "mapTarget"]
        has_rules = "SimpleMap" not in name
        rows = release.rows(name, columns + ["mapGroup", "mapRule"] * has_rules)
        members = sorted((*row, "1", "TRUE")[:5] for _, row in current(rows) if row)
        depends = {
            (code, refset, group) for code, refset, _, group, rule in members if _ASKS_SEX_OR_AGE.search(rule)
        }
        for code, refset, target, group, rule in sorted(members, key=lambda member: member[3]):
            # A target that ends in ? lacks a character that only the encounter can give.
            if (
                rule in ("", "TRUE", "OTHERWISE TRUE")
                and (code, refset, group) not in depends
                and "?" not in target
            ):
                yield code, _coding(target, REFSET_SYSTEMS.get(refset))
