"""Writes the JSON Schemas and the AsyncAPI file from the types: `python -m clinorm_schemas.generate`."""

import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from clinorm_schemas.decisions import Decision
from clinorm_schemas.entries import MAX_ID_LENGTH, MAX_REVISION, Entry
from clinorm_schemas.rejected import REJECT_REASONS, Rejected
from clinorm_schemas.results import MAX_TEXT_LENGTH, REASONS, SCHEMA_VERSION, Result

FOLDER = Path(__file__).parent.parent
EVENTS: dict[str, Any] = {"entry": Entry, "result": Result, "rejected": Rejected, "decision": Decision}
# Default topic: its event, what the worker does with it, and what it holds.
TOPICS = {
    "problem-entries": (
        "entry",
        "receive",
        "What clinicians typed, keyed by id. A tombstone withdraws its key.",
    ),
    "problem-normalized": (
        "result",
        "send",
        "Every entry's state, keyed by id. "
        "The highest (revision, sequence) stands; a tie goes to the later record.",
    ),
    "problem-review": ("result", "send", "A copy of each result that needs a person, keyed by id."),
    "problem-rejected": ("rejected", "send", "What could not be used, with its reason, bytes and position."),
    "problem-decisions": ("decision", "receive", "What coders chose at the desk, each under its own key."),
}


def json_schema(event: str) -> dict[str, Any]:
    schema = TypeAdapter(EVENTS[event]).json_schema()
    fields = schema["properties"]
    if event == "entry":  # a sender has more freedom, and more duties, than the settled type shows
        fields["id"].update(type=["string", "integer"], minLength=1, maxLength=MAX_ID_LENGTH)
        fields["revision"].update(type=["integer", "null"], minimum=0, maximum=MAX_REVISION)
        fields["text"].update(type=["string", "null"])
        text = {"type": "string", "pattern": r"\S", "maxLength": MAX_TEXT_LENGTH}
        schema["anyOf"] = [
            {"required": ["text"], "properties": {"text": text}},
            {"required": ["withdrawn"], "properties": {"withdrawn": {"const": True}}},
        ]
    elif event == "rejected":
        fields["reason"]["description"] = _glossary(REJECT_REASONS)
    elif event == "result":
        fields["reason"]["description"] = "Why a rejected entry was rejected; see rejected.schema.json."
        schema["$defs"]["Finding"]["properties"]["reason"]["description"] = _glossary(REASONS)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def asyncapi() -> dict[str, Any]:
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "clinorm worker",
            "version": str(SCHEMA_VERSION),
            "description": "Delivery is at least once. Consumers ignore fields that they do not know.",
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "127.0.0.1:9092", "protocol": "kafka"}},
        "channels": {
            topic: {
                "address": topic,
                "description": description,
                "messages": {event: {"$ref": f"#/components/messages/{event}"}},
            }
            for topic, (event, _, description) in TOPICS.items()
        },
        "operations": {
            f"{action}-{topic}": {"action": action, "channel": {"$ref": f"#/channels/{topic}"}}
            for topic, (_, action, _) in TOPICS.items()
        },
        "components": {
            "messages": {
                event: {
                    "name": event,
                    "payload": {"$ref": f"./{event}.schema.json"},
                    "bindings": {"kafka": {"key": {"type": "string"}}},
                    "examples": [
                        {"name": path.stem, "payload": json.loads(path.read_bytes())}
                        for path in sorted(FOLDER.glob(f"examples/{event}*.json"))
                    ],
                }
                for event in EVENTS
            }
        },
    }


def files() -> dict[Path, str]:
    documents = {f"{event}.schema.json": json_schema(event) for event in EVENTS} | {
        "asyncapi.json": asyncapi()
    }
    return {
        FOLDER / name: json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        for name, document in documents.items()
    }


def _glossary(meanings: dict[Any, str]) -> str:
    return "\n".join(f"- `{name}`: {meaning}" for name, meaning in meanings.items())


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, "utf-8")
