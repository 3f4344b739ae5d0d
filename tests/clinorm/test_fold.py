import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm.text.fold import fold


@pytest.mark.parametrize(
    ("text", "wording"),
    [
        ("INFECCIÓN  URINARIA.", "infeccion urinaria"),
        ("H.T.A.", "hta"),
        ("Asma bronquial ®", "asma bronquial"),
        ("ﬁbrilación ａｕｒｉｃｕｌａｒ", "fibrilacion auricular"),
        ("hiper\u00adtensión\u00a0arterial", "hipertension arterial"),
        ("UÑA", "uña"),
        (unicodedata.normalize("NFD", "uña"), "uña"),
        ("HIV+", "hiv +"),
        ("HIV-", "hiv -"),
        ("HIV (−)", "hiv -"),
        ("Guillain-Barré", "guillain barre"),
        ("asma - leve", "asma leve"),
        ("2º grado", "2o grado"),
        ("Œdème", "oedeme"),
        ("Пневмония", "пневмония"),
        ("???", ""),
    ],
)
def test_folding_drops_form_and_keeps_what_tells_terms_apart(text, wording):
    assert fold(text) == wording


@settings(derandomize=True)
@given(st.text())
def test_any_text_folds_to_words_with_one_space_between(text):
    wording = fold(text)
    assert wording == " ".join(wording.split())
    assert fold(unicodedata.normalize("NFD", text)) == wording


def test_a_letter_folds_alike_whatever_script_the_other_words_are_in():
    for point in range(256):
        text = f"a{chr(point)}b"
        assert f"{fold(text)} 日" == fold(f"{text} 日")
