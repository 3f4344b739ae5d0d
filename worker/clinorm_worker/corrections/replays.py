"""Numbers a worker's results, and keeps what a coder decided in an entry that is answered again."""

from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from clinorm.stream.decisions.overlay import Overlay, set_findings, without_decisions
from clinorm_schemas.results import Finding, Result
from clinorm_schemas.standing import REPLAY, ROLLBACK
from clinorm_worker.batch import Batch

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

DECIDED = "decided"  # the field of a replayed entry that holds its `decided_parts`
_FINDINGS = TypeAdapter(list[Finding])


def number(batch: Batch) -> None:
    """Sets each result's sequence, which is 0 until a rollback or a replay."""
    if not (batch.rollbacks or batch.replays):
        return
    least = batch.rollbacks * ROLLBACK
    for message, result in zip(batch.origins, batch.results, strict=True):
        asked = batch.replays.get(id(message), 0)
        # A message that is rejected again must not outrank the sender's own second try.
        result["sequence"] = max(least, asked - REPLAY if result["status"] == "rejected" else asked)


def decided_parts(result: Result) -> list[Finding]:
    """The findings that a coder decided, as they are with no decision and no model's answer."""
    starts = {finding["start"] for finding in result["findings"] if finding["decision"]}
    blank: Any = {"status": "review", "reason": "decision_undone", "code": None, "about": None}
    parts = [found | blank for found in without_decisions(result)["findings"] if found["start"] in starts]
    for part in parts:
        part.pop("mapped", None)
    return parts


def keep_decided(batch: Batch, overlay: Overlay, normalizer: "Normalizer") -> None:
    """A decision finds its wording again by itself, unless this model cuts the entry into smaller parts."""
    for message, entry, result in zip(batch.origins, batch.entries, batch.results, strict=True):
        if id(message) not in batch.replays:
            continue
        try:
            parts = _FINDINGS.validate_python(entry.get(DECIDED, []))
        except ValidationError:
            continue  # a sender's own field of that name
        for part in parts:
            start, end, findings = part["start"], part["end"], result["findings"]
            inside = [f for f in findings if f["start"] < end and start < f["end"]]
            if not inside or not all(_gives_way(finding, part) for finding in inside):
                continue
            trial: Result = {**result, "findings": [part]}
            overlay.apply([trial], normalizer)
            if trial["findings"][0]["decision"]:
                others = [finding for finding in findings if finding not in inside]
                set_findings(result, sorted(others + trial["findings"], key=lambda f: f["start"]))


def _gives_way(finding: Finding, part: Finding) -> bool:
    within = part["start"] <= finding["start"] and finding["end"] <= part["end"]
    same = (finding["start"], finding["end"]) == (part["start"], part["end"])
    read_as = finding.get("model_answer", finding)["assertion"]
    return within and not same and read_as == part["assertion"]
