"""From entry to result for files, HTTP and Kafka: the model, the sender's status, then coders' decisions."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clinorm.errors import ClinormError
from clinorm.status import apply_status, clear_ended
from clinorm_schemas.entries import CARRIED, Entry, check, identify
from clinorm_schemas.rejected import InvalidMessage, RejectReason
from clinorm_schemas.results import SCHEMA_VERSION, Result, Status

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer
    from clinorm.stream.decisions.overlay import Overlay

log = logging.getLogger(__name__)


class ModelFault(ClinormError):
    """The model cannot score even a known-good probe, so no entry is to blame."""


def answer(entries: Sequence[Any], normalizer: "Normalizer", decisions: "Overlay | None") -> list[Result]:
    """One result for each entry, in order. One that gives no revision has 0. Raises ModelFault."""
    settled: dict[int, Result] = {}
    for index, entry in enumerate(entries):
        try:
            check(identify(entry, 0))
            if entry.get("withdrawn"):
                settled[index] = _unscored(entry, normalizer.id, "withdrawn")
        except InvalidMessage as problem:
            if problem.reason == "invalid_revision":
                entry["revision"] = 0
            settled[index] = rejected(entry, normalizer.id, problem.reason)
    if settled:
        texts = [entry for index, entry in enumerate(entries) if index not in settled]
        scored = iter(_score_or_blame(texts, normalizer, decisions))
        results = [settled.get(index) or next(scored) for index in range(len(entries))]
    else:
        results = _score_or_blame(entries, normalizer, decisions)
    for entry, result in zip(entries, results, strict=True):
        result["revision"] = entry.get("revision", 0)
        if len(entry) > 3 or "text" not in entry:  # more than id, text and revision
            _carry(entry, result)
    return results


def rejected(entry: Entry, model: str, reason: RejectReason) -> Result:
    result = _unscored(entry, model, "rejected")
    result["reason"] = reason
    return result


def _unscored(entry: Entry, model: str, status: Status) -> Result:
    text = entry.get("text")
    return {
        "schema": SCHEMA_VERSION,
        "id": entry["id"],
        "revision": entry.get("revision", 0),
        "sequence": 0,
        "text": text if isinstance(text, str) else "",
        "status": status,
        "model": model,
        "findings": [],
    }


def _score_or_blame(
    entries: Sequence[Entry], normalizer: "Normalizer", decisions: "Overlay | None"
) -> list[Result]:
    """Halves a batch that fails until the entries that cause it stand alone."""
    try:
        return _score(entries, normalizer, decisions) if entries else []
    except MemoryError:
        raise
    except Exception:
        try:
            normalizer.warm()
        except Exception as error:
            raise ModelFault(f"model {normalizer.id} fails its probe with {type(error).__name__}") from error
        if len(entries) == 1:
            log.exception("An entry made model %s fail", normalizer.id)
            return [rejected(entries[0], normalizer.id, "scoring_failed")]
    half = len(entries) // 2
    return [
        r for part in (entries[:half], entries[half:]) for r in _score_or_blame(part, normalizer, decisions)
    ]


def _score(entries: Sequence[Entry], normalizer: "Normalizer", decisions: "Overlay | None") -> list[Result]:
    results = normalizer.normalize([entry["text"] for entry in entries], [entry["id"] for entry in entries])
    with_status = []
    for entry, result in zip(entries, results, strict=True):
        if "assertion" in entry or "unknown_status" in entry:
            _carry(entry, result)
            apply_status(normalizer, result)
            with_status.append(result)
    if decisions is not None:
        decisions.apply(results, normalizer)
        for result in with_status:
            clear_ended(normalizer, result)
    return results


def _carry(entry: Any, result: Any) -> None:
    for name in CARRIED:
        if name in entry:
            result[name] = entry[name]
