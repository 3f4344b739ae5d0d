"""Entries from JSON whose fields have other names, such as a table's changes from Debezium."""

import codecs
import re
from collections.abc import Mapping
from typing import Any

import orjson

from clinorm.readers.statuses import Statuses
from clinorm.readers.tables.columns import yes_or_no
from clinorm_schemas.entries import Fields
from clinorm_schemas.rejected import InvalidMessage

SCHEMA_REGISTRY_PREFIX = 5  # a zero byte, then the schema's id in four


def unframed(value: bytes) -> bytes:
    if value[:1] == b"\0":
        value = value[SCHEMA_REGISTRY_PREFIX:]
    return value.removeprefix(codecs.BOM_UTF8)


def parse_json(value: bytes) -> Any:
    body = unframed(value)
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        if value[:1] == b"\0" and not body.startswith(b"{"):
            raise InvalidMessage("invalid_json", "Schema Registry framing around Avro or Protobuf") from None
        try:
            body.decode()
        except UnicodeDecodeError:
            raise InvalidMessage("invalid_encoding") from None
        raise InvalidMessage("invalid_json") from None


def read_record(value: bytes, paths: Mapping[str, str], statuses: Statuses) -> list[Fields]:
    """`paths` says where each of an entry's fields is, and its `status`."""
    record = parse_json(value)
    if not isinstance(record, dict):
        raise InvalidMessage("not_an_entry")
    change: Any = _at(record, "payload") if paths["id"].startswith("payload.") else record
    operation = _at(change, "op") if re.match(r"(payload\.)?after\.", paths["id"]) else None
    if operation == "t":
        raise InvalidMessage("missing_id", "a table was truncated, and the event does not name its rows")
    if operation == "d":
        change["after"] = change.get("before")
    entry = {name: found for name, path in paths.items() if (found := _at(record, path)) is not None}
    if type(flag := entry.get("withdrawn")) in (str, int):  # as tables and Debezium's `__deleted` have it
        entry["withdrawn"] = flag if (meant := yes_or_no(str(flag) or "no")) is None else meant
    if "status" in entry:
        entry |= statuses.read([(paths["status"], [str(entry.pop("status"))])])
    if operation == "d" or yes_or_no(str(_at(change, "__deleted"))):  # Debezium's, whole or flattened
        entry["withdrawn"] = True
        if type(last := entry.get("revision")) is int:
            # The row's own revision is that of the entry to withdraw, or a blank that the database left.
            entry["revision"] = max(last + 1, stamp if type(stamp := change.get("ts_ms")) is int else 0)
            if entry["revision"] == 1:
                del entry["revision"]  # nothing tells when, so the record's own time does
    return [entry]


def id_in_key(key: bytes, id_path: str) -> Any:
    """The id in a record's key: the key itself, or the id's column if Kafka Connect wrote it."""
    try:
        text = unframed(key).decode()
    except UnicodeDecodeError:
        raise InvalidMessage("invalid_encoding", "the record's key") from None
    column = id_path.rpartition(".")[2]
    if text.startswith("Struct{"):
        return found[1] if (found := re.search(rf"[{{,]{re.escape(column)}=([^,}}]*)", text)) else None
    if not text.startswith(("{", '"')):
        return text
    try:
        fields = orjson.loads(text)
    except orjson.JSONDecodeError:
        return text
    if isinstance(fields, dict) and fields.keys() == {"schema", "payload"}:
        fields = fields["payload"]
    if not isinstance(fields, dict):
        return fields
    return fields.get(column, _at(fields, id_path))


def _at(node: Any, path: str) -> Any:
    if isinstance(node, dict) and path in node:  # a name may itself hold a dot
        return node[path]
    for step in path.split("."):
        if isinstance(node, list) and step.isdecimal() and int(step) < len(node):
            node = node[int(step)]
        else:
            node = node.get(step) if isinstance(node, dict) else None
    return node
