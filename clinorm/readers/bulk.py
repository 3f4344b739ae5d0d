"""Entries from FHIR's bulk export, which has one resource on each line."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.readers.conditions import condition_entry, deleted, identifiers
from clinorm.readers.fhir import Json, objects_at, text_at
from clinorm.readers.options import ReadOptions
from clinorm.readers.report import Skipped
from clinorm.readers.statuses import Statuses
from clinorm.readers.tables.table import json_lines
from clinorm_schemas.entries import Fields

HEADER = ["id", "patient", "text"]  # what a table of results shows of each Condition


def is_bulk(path: Path, options: ReadOptions) -> bool:
    return any("resourceType" in record for _, _, record in islice(json_lines(path, options), 1))


def read_bulk(path: Path, options: ReadOptions, prefix: str) -> Iterator[tuple[Fields, list[str]]]:
    statuses, skipped, count = Statuses(), Skipped(path), 0
    for number, _, resource in json_lines(path, options):
        if resource.get("resourceType") == "Condition":
            named = text_at(resource, "id") or next(iter(identifiers(resource)), "")
            entries = [condition_entry(resource, named or f"{prefix or 'entry-'}{number}", statuses)]
        elif not (entries := list(_deletions(resource))):
            skipped.add(number, "a resource that is no Condition")
        bundled = [held for item in objects_at(resource, "entry") for held in objects_at(item, "resource")]
        if any(
            inner.get("resourceType") == "Condition" for inner in objects_at(resource, "contained") + bundled
        ):
            skipped.add(number, "a Condition contained in another resource")
        count += len(entries)
        for entry in entries:
            yield entry, [entry.get(name, "") for name in HEADER]
    skipped.report()
    if not count:
        raise InvalidFile(f"{path} holds FHIR resources, but no Condition")


def _deletions(bundle: Json) -> Iterator[Fields]:
    """An export lists what was deleted since the last one as Bundles of requests."""
    for item in objects_at(bundle, "entry"):
        found = re.search(r"(?:^|/)Condition/([\w.-]+)$", text_at(item, "request", "url"))
        if found and text_at(item, "request", "method") == "DELETE":
            yield deleted(found[1])
