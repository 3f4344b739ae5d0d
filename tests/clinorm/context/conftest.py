import pytest

from clinorm import Normalizer
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train
from tests.clinorm.context.notation import CASES, read_small_thesaurus


@pytest.fixture(scope="session")
def normalizers(normalizer, cached_model):
    """The sample model for Spanish, and one from a small thesaurus for each other bundled language."""

    def small(language):
        def build():
            return train(read_small_thesaurus(language), [], TrainingOptions(language))

        return Normalizer.load(cached_model(language, build, CASES / f"thesaurus-{language}.txt"))

    return {"es": normalizer, "en": small("en"), "fr": small("fr")}
