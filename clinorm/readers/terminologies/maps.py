"""Maps from a thesaurus's codes to a second code system."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clinorm.errors import InvalidFile
from clinorm.icd.codes import ICD10, ICD10CM
from clinorm.icd.finder import CodeFinder
from clinorm.readers.codes import MANGLED, as_code, is_mangled, system_uri
from clinorm.readers.fhir import objects_at, parse_resource, text_at
from clinorm.readers.options import ReadOptions
from clinorm.readers.report import Skipped, log
from clinorm.readers.tables.columns import CODE, Column
from clinorm.readers.tables.table import open_table
from clinorm.readers.terminologies.release import Release
from clinorm.readers.terminologies.rf2 import current
from clinorm.readers.terminologies.targets import Curies, is_code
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
REFSET_SYSTEMS = {"447562003": ICD10, "6011000124106": ICD10CM, "447563008": system_uri("icd9cm", "")}
_ASKS_SEX_OR_AGE = re.compile(r"\b(?:248152002|248153007|445518008|424144002)\b")
_REFSET = r"x?der2_\w*Refset_\w*(?:Extended|Complex|Simple)Map\w*?{}.*\.txt"


class Pair(NamedTuple):
    code: str
    system: str | None  # of that code, if the map says
    target: Coding


def add_map(path: Path, thesaurus: Thesaurus, options: ReadOptions) -> None:
    """Gives each concept the targets that hold whoever the patient is."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".zip" or re.fullmatch(_REFSET.format(""), path.name):
        pairs = _from_refset(path)
    elif suffix in (".json", ".xml"):
        pairs = _from_concept_map(path)
    else:
        pairs = _from_table(path, options)
    find, system = CodeFinder(thesaurus), system_uri(options.map_system, "--map-system")
    used, junk = False, []
    sources: dict[str, str] = {}
    for typed, source, target in pairs:
        code = find(typed)
        if not (code and target["code"]):
            continue
        concept = thesaurus[code]
        # K86 is hypertension in one system, and a disease of the pancreas in another.
        if source and (concept.system or sources.setdefault(code, source)) != source:
            if not concept.system:
                raise InvalidFile(f"{path} maps {code} from two systems; name the thesaurus's with --system")
            continue
        target["system"] = target["system"] or system
        if not is_code(target["code"], target["system"]):
            junk.append(code)
        elif target not in concept.mapped:
            concept.mapped.append(target)
        used = used or target in concept.mapped
    if junk:
        log.warning(
            "%s: left out %d targets that are not one code (of %s)", path, len(junk), ", ".join(junk[:20])
        )
    if not used:
        raise InvalidFile(f"{path} maps none of the thesaurus's codes, in their system, to a code")


def _coding(code: str, system: str | None, version: str = "", display: str = "") -> Coding:
    return {"code": code, "system": system or None, "version": version or None, "display": display}


def _from_table(path: Path, options: ReadOptions) -> Iterator[Pair]:
    skipped, curies = Skipped(path), Curies(path, options.encoding)
    table = open_table(path, COLUMNS, options)
    is_sssom = table.header[table.positions[1] or 0].strip().lower() == "object_id"
    for row in table.rows:
        source, target, display, system, version, relation, modifier = map(str.strip, row.values)
        if is_mangled(source) or is_mangled(target):
            skipped.add(row.number, MANGLED)
        elif relation not in SAFE_RELATIONS or modifier:
            skipped.add(row.number, "a target that is not equal to its source or broader")
        elif not is_sssom:
            coding = _coding(as_code(target), system_uri(system, path), version, display)
            yield Pair(as_code(source), None, coding)
        elif target != "sssom:NoTermFound":
            (code, source_system), (target, uri) = curies.split(source), curies.split(target)
            coding = _coding(target, system_uri(system, path) or uri, version, display)
            yield Pair(source, None, coding)  # a code that has the prefix needs no other proof of its system
            yield Pair(code, source_system, coding)
    skipped.report()


def _from_concept_map(path: Path) -> Iterator[Pair]:
    try:
        resource = parse_resource(path.read_bytes())
    except ValueError:
        raise InvalidFile(f"{path} is not a FHIR ConceptMap") from None
    for group in objects_at(resource, "group"):
        system, _, version = text_at(group, "target").partition("|")  # since R5 the version follows a bar
        version, source = (
            text_at(group, "targetVersion") or version,
            text_at(group, "source").partition("|")[0],
        )
        for element in objects_at(group, "element"):
            for target in objects_at(element, "target"):
                relation = text_at(target, "equivalence") or text_at(target, "relationship")
                if relation in SAFE_RELATIONS and "dependsOn" not in target:
                    coding = _coding(text_at(target, "code"), system, version, text_at(target, "display"))
                    yield Pair(text_at(element, "code"), source or None, coding)


def _from_refset(path: Path) -> Iterator[Pair]:
    release = Release(path)
    names = [path.name] if path.suffix.lower() == ".txt" else []
    for kind in ("Snapshot", "Full"):
        # A release's simple maps are to old and special code systems, and are read only when named.
        names = names or [name for name in release.find(_REFSET.format(kind)) if "SimpleMap" not in name]
    for name in names:
        columns = ["id", "effectiveTime", "active", "referencedComponentId", "refsetId", "mapTarget"]
        header = next(release.lines(name), "").split()
        rules = [column for column in ("mapGroup", "mapPriority", "mapRule") if column in header]
        groups: dict[tuple[str, str, str], list[tuple[int, str, str]]] = defaultdict(list)
        for _, row in current(release.rows(name, columns + rules)):
            if row:
                code, refset, target, *rest = row
                own = dict(zip(rules, rest, strict=True))
                priority = int(given) if (given := own.get("mapPriority", "")).isdecimal() else 0
                groups[own.get("mapGroup", target), code, refset].append(
                    (priority, own.get("mapRule", ""), target)
                )
        for (_, code, refset), members in sorted(groups.items()):
            # A group's members are alternatives: the first whose rule holds is its one target.
            defaults = [
                target for _, rule, target in sorted(members) if rule in ("", "TRUE", "OTHERWISE TRUE")
            ]
            asks = any(_ASKS_SEX_OR_AGE.search(rule) for _, rule, _ in members)
            # A target that ends in ? lacks a character that only the encounter can give.
            if defaults and not asks and "?" not in defaults[0]:
                yield Pair(code, system_uri("snomed", ""), _coding(defaults[0], REFSET_SYSTEMS.get(refset)))
