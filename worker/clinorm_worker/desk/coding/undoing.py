"""Takes decisions back."""

from collections.abc import Sequence

from clinorm_schemas.decisions import Decision
from clinorm_worker.desk.coding.deciding import record, stamped
from clinorm_worker.desk.refusals import Conflict, Refused
from clinorm_worker.desk.state import Desk


def standing_of_step(desk: Desk, step: str, author: str) -> list[str]:
    """The decisions of a coder's own step that are left to undo. If none is, all, for `undo` to refuse."""
    ids = [decision.id for decision in desk.journal.of_step(step) if decision.author == author]
    if not ids:
        raise Refused("never_saved")
    return [decision for decision in ids if not desk.journal.undo_of(decision)] or ids


def undo(desk: Desk, ids: Sequence[str], author: str) -> list[Decision]:
    """Takes back all the decisions or none, and gives them."""
    taken_back = []
    for decision_id in dict.fromkeys(ids):
        decision = desk.journal.get(decision_id)
        if decision is None or decision.undoes:
            raise Refused("no_such_decision")
        if earlier := desk.journal.undo_of(decision_id):
            raise Conflict("already_undone", author=earlier.author, text=decision.text)
        taken_back.append(decision)
    undos = [
        {"action": "undo", "undoes": d.id, "text": d.text, "scope": d.scope, "entry": d.entry}
        for d in taken_back
    ]
    record(desk, stamped(desk, undos, author))
    return taken_back
