"""Decisions for tests, each later than the one before."""

from datetime import UTC, datetime, timedelta
from itertools import count

from clinorm_schemas.decisions import Decision

_numbers = count(1)


def decision(text, *codes, **fields):
    number = next(_numbers)
    defaults = {
        "id": f"d{number}",
        "action": "code" if codes else "no_code",
        "author": "coder",
        "time": datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=number),
    }
    return Decision.model_validate(defaults | {"text": text, "codes": codes} | fields)


def undo(undone):
    return decision(undone.text, action="undo", undoes=undone.id)


def on(scope, result, *codes, **fields):
    """A decision made while looking at the first finding of a result."""
    finding, text = result["findings"][0], result["text"]
    entry = {"id": result["id"], "text": text, "start": finding["start"], "assertion": finding["assertion"]}
    return decision(text[finding["start"] : finding["end"]], *codes, scope=scope, entry=entry, **fields)
