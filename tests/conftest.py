"""Models trained on the bundled sample, kept between runs until the code or data that makes them changes."""

import hashlib
import os
from pathlib import Path

import pytest

from tests import sample

ROOT = Path(__file__).parent.parent
SOURCES = (
    "clinorm/thesaurus.py",
    *(f"clinorm/{stage}/**/*.py" for stage in ("text", "languages", "kernels", "match", "icd", "model")),
    "clinorm/languages/**/*.t[os][mv]*",
    "tests/sample/*.tsv",
    "trainer/clinorm_trainer/train.py",
    *(f"trainer/clinorm_trainer/{stage}/*.py" for stage in ("corpus", "learn")),
)


def pytest_collection_modifyitems(items):
    """Start the long tests that wait on servers first, so that the short ones fill the time beside them."""
    long = ("tests/docs/", "tests/worker/", "tests/test_packaging")
    items.sort(key=lambda item: not item.nodeid.startswith(long))


@pytest.fixture(scope="session")
def cached_model(request, tmp_path_factory):
    """`cached_model(name, build, *inputs)` is the path of `build()`'s model. `inputs` are its files."""
    cache = getattr(request.config, "cache", None)
    folder = cache.mkdir("models") if cache else tmp_path_factory.mktemp("models")

    def get(name, build, *inputs):
        digest = hashlib.sha256()
        for path in [*sorted(path for pattern in SOURCES for path in ROOT.glob(pattern)), *inputs]:
            digest.update(Path(path).read_bytes())
        kept = folder / f"{name}.{digest.hexdigest()[:16]}.clinorm"
        if not kept.exists():
            partial = folder / f"{name}.{os.getpid()}.partial"
            partial.write_bytes(build().to_bytes())
            for outdated in folder.glob(f"{name}.*.clinorm"):
                outdated.unlink(missing_ok=True)
            partial.replace(kept)
        # Each run has its own copy, which another run's clearing of the cache cannot take away.
        copy = tmp_path_factory.mktemp(name) / f"{name}.clinorm"
        copy.write_bytes(kept.read_bytes())
        return copy

    return get


def train_sample(every=1):
    from clinorm.readers import read_history, read_thesaurus
    from clinorm.readers.options import DEFAULTS
    from clinorm_trainer.options import TrainingOptions
    from clinorm_trainer.train import train

    thesaurus = read_thesaurus([sample.THESAURUS], "es")
    history = read_history([sample.HISTORY], DEFAULTS, thesaurus)
    return train(thesaurus, history[::every], TrainingOptions("es"))


@pytest.fixture(scope="session")
def model_path(cached_model):
    return cached_model("sample", train_sample)


@pytest.fixture(scope="session")
def second_model_path(cached_model):
    """The same thesaurus with half of the history: another id, and mostly the same answers."""
    return cached_model("second", lambda: train_sample(every=2))


@pytest.fixture(scope="session")
def normalizer(model_path):
    from clinorm import Normalizer

    return Normalizer.load(model_path)
