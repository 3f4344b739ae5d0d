"""Models that released versions wrote, each from six concepts of the sample. Never write them anew."""

import lzma
from pathlib import Path

import pytest

from clinorm import Normalizer

CODES = {
    "hta": "I10",
    "hipertencion arterail": "I10",
    "urinaria infección": "N39.0",
    "niega asma": None,
    "diabetes mellitus tipo 7": None,
}


@pytest.mark.parametrize("name", ["model-format-1.xz"])
def test_a_released_model_still_codes_known_and_new_wordings(name):
    normalizer = Normalizer.load(lzma.decompress((Path(__file__).parent / "released" / name).read_bytes()))
    assert {r["text"]: r["findings"][0]["code"] for r in normalizer.normalize(CODES)} == CODES
