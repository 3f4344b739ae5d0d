import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm.errors import DamagedModel
from clinorm.model import file as modelfile
from clinorm.model.file import ModelFile

ARRAYS = {
    "table": np.arange(6.0).reshape(2, 3),
    "none": np.empty(0, np.int32),
    "records": np.ones(2, [("a", "i4"), ("b", "i2", 3)]),
}
CONTENT = ModelFile.pack({"language": "es"}, ARRAYS).to_bytes()


def test_a_saved_model_reads_back_whole_and_only_for_its_owner(tmp_path):
    ModelFile.read(CONTENT).save(tmp_path / "model")
    read = ModelFile.read(tmp_path / "model")
    assert read.manifest["language"] == "es"
    assert all(np.array_equal(read.arrays[name], array) for name, array in ARRAYS.items())
    assert (tmp_path / "model").stat().st_mode & 0o077 == 0
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@settings(derandomize=True)
@given(st.integers(0, len(CONTENT) - 1))
def test_a_cut_or_changed_model_is_refused(place):
    for damaged in (CONTENT[:place], CONTENT[:place] + bytes([CONTENT[place] ^ 1]) + CONTENT[place + 1 :]):
        with pytest.raises(DamagedModel):
            ModelFile.read(damaged)


def test_a_model_of_a_later_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(modelfile, "FORMAT", modelfile.FORMAT + 1)
        content = ModelFile.pack({}, {}).to_bytes()
    with pytest.raises(DamagedModel, match="upgrade"):
        ModelFile.read(content)
