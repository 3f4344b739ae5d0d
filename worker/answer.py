"""Gives each entry its result: the model's, then the sender's own status, then coders' decisions."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clinorm.decisions.overlay import Overlay
from clinorm.errors import ClinormError
from clinorm.status import apply_status
from schemas.entries import CARRIED, Entry, check
from schemas.rejected import InvalidMessage, RejectReason
from schemas.results import SCHEMA_VERSION, Result, Status

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

log = logging.getLogger(__name__)


class ModelFault(ClinormError):
    """The model cannot score even a known-good probe, so no entry is to blame."""


def answer(entries: Sequence[Entry], normalizer: "Normalizer", decisions: Overlay) -> list[Result]:
    """One result for each identified entry, in order. Raises ModelFault."""
    settled: dict[int, Result] = {}
    for index, entry in enumerate(entries):
        try:
            check(entry)
            if entry.get("withdrawn"):
                settled[index] = _unscored(entry, normalizer.id, "withdrawn")
        except InvalidMessage as problem:
            settled[index] = rejected(entry, normalizer.id, problem.reason)
    if settled:
        texts = [entry for index, entry in enumerate(entries) if index not in settled]
        scored = iter(_score_or_blame(texts, normalizer, decisions))
        results = [settled.get(index) or next(scored) for index in range(len(entries))]
    else:
        results = _score_or_blame(entries, normalizer, decisions)
    pairs: Any = zip(entries, results, strict=True)
    for entry, result in pairs:
        result["revision"] = entry["revision"]
        if len(entry) > 3 or "text" not in entry:  # more than id, text and revision
            for name in CARRIED:
                if name in entry:
                    result[name] = entry[name]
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
        "revision": entry["revision"],
        "sequence": 0,
        "text": text if isinstance(text, str) else "",
        "status": status,
        "model": model,
        "findings": [],
    }


def _score_or_blame(entries: Sequence[Entry], normalizer: "Normalizer", decisions: Overlay) -> list[Result]:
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


def _score(entries: Sequence[Entry], normalizer: "Normalizer", decisions: Overlay) -> list[Result]:
    results = normalizer.normalize([entry["text"] for entry in entries], [entry["id"] for entry in entries])
    for entry, result in zip(entries, results, strict=True):
        if assertion := entry.get("assertion"):
            apply_status(normalizer, result, assertion)
    decisions.apply(results, normalizer)
    return results
