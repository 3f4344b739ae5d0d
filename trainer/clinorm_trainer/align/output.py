"""An alignment as the rows of an SSSOM file."""

from clinorm_trainer.align.aligner import Alignment
from clinorm_trainer.align.dictionary import Dictionary
from clinorm_trainer.align.known import Known
from clinorm_trainer.align.sssom import COMPOSITE, GENERAL, SPECIALISED, Link, as_curie


def output_links(
    specialised: Dictionary, general: Dictionary, alignment: Alignment, known: Known, least: float
) -> list[Link]:
    """Proposals, surest first. What was known goes last and as it came, so no review is lost."""
    proposals = sorted(alignment.links(least), key=lambda link: (-link[1], link[0]))
    rows = {
        pair: Link("", "", mapping_justification=COMPOSITE, confidence=_decimal(confidence))
        for pair, confidence in proposals
        if pair not in known.same and pair not in known.different
    }
    rows |= {pair: link._replace(confidence="1.0") for pair, link in (known.same | known.different).items()}
    return [
        link._replace(
            subject_id=as_curie(specialised.ids[subject], SPECIALISED),
            subject_label=specialised.labels[subject],
            object_id=as_curie(general.ids[object_], GENERAL),
            object_label=general.labels[object_],
        )
        for (subject, object_), link in rows.items()
    ]


def _decimal(confidence: float) -> str:
    # Small confidences keep enough places to rank a row's candidates.
    return f"{confidence:.4f}" if confidence >= 0.1 else f"{confidence:.8f}"
