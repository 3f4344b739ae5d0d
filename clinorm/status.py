"""Lays the status that a sender gives an entry over what its text says."""

from typing import TYPE_CHECKING

from clinorm_schemas.results import Assertion, Finding, Reason, Result

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

# Sender's status: what the text says: the assertion of both together. Any other pair needs a person.
# A status says how sure or how current a problem is, so none makes a relative's problem the patient's.
_TOGETHER: dict[Assertion, dict[Assertion, Assertion]] = {
    "present": {"present": "present", "suspected": "present", "history": "present", "family": "family"},
    "suspected": {"present": "suspected", "suspected": "suspected", "history": "suspected"},
    "negated": {"present": "negated", "suspected": "negated", "history": "negated", "negated": "negated"},
    "history": {
        "present": "history",
        "history": "history",
        "suspected": "suspected",
        "negated": "negated",
        "family": "family",
    },
    "family": {"present": "family", "history": "family", "family": "family"},
}


def apply_status(normalizer: "Normalizer", result: Result) -> None:
    """Applies a model's result's own `assertion` and `unknown_status` to its findings, in place."""
    status = result.get("assertion")
    for finding in result["findings"]:
        if status:
            together = _TOGETHER[status].get(finding["assertion"])
            # Is a refuted "non-smoker" a smoker? The status may be of the concept or of the habit.
            is_denial = finding["assertion"] == "negated" and finding["code"]
            if together is None or is_denial:
                _reopen(result, finding, "conflicting_cues")
            elif together != finding["assertion"]:
                finding["assertion"] = together
                if about := finding["about"]:
                    normalizer.assign(finding, about["code"])
        if result.get("unknown_status"):
            _reopen(result, finding, "unknown_status")
    clear_ended(normalizer, result)


def clear_ended(normalizer: "Normalizer", result: Result) -> None:
    """A problem that its sender calls over is not true of the patient, even if most keep it for life."""
    if result.get("assertion") == "history":
        for finding in result["findings"]:
            code = finding["code"]
            if code and finding["assertion"] == "history" and "history" not in normalizer.carries(code):
                finding["code"] = None
                finding.pop("mapped", None)


def _reopen(result: Result, finding: Finding, reason: Reason) -> None:
    finding.update({"status": "review", "reason": reason, "code": None, "about": None})
    finding.pop("mapped", None)
    result["status"] = "review"
