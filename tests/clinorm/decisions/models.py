"""The sample model as it is one training run later."""

from clinorm.readers import read_history, read_thesaurus
from clinorm.readers.options import DEFAULTS
from clinorm.thesaurus import Concept, HistoryRow
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train
from tests import sample

RETIRED, ALWAYS_CHECKED, CATEGORY = "R42", "B20", "R5"


def retrained(lessons, without=(), **options):
    thesaurus = read_thesaurus([sample.THESAURUS], "es")
    history = [row for row in read_history([sample.HISTORY], DEFAULTS, thesaurus) if row.code not in without]
    thesaurus = {code: concept for code, concept in thesaurus.items() if code not in without}
    thesaurus[CATEGORY] = Concept(CATEGORY, ["síntomas generales"], selectable=False)
    thesaurus["R55"].parents = [CATEGORY]
    options = TrainingOptions("es", decisions=tuple(lessons), **options)
    return train(thesaurus, [*history, *lessons.values()], options, decided=lessons.values())


def later_model(cached_model):
    """It has learned the decision "learned", lacks one code, and has another always checked."""
    lessons = {"learned": HistoryRow("soponcio", "R55")}
    return cached_model(
        "later", lambda: retrained(lessons, [RETIRED], always_review=(ALWAYS_CHECKED,)), __file__
    )
