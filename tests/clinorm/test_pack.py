"""A language's pack, as bundled and as a site supplies or extends it."""

import pytest

from clinorm.errors import InvalidFile
from clinorm.languages.lexicon import Lexicon
from clinorm.languages.pack import Pack, read_site_files
from clinorm.text.vocabulary import Vocabulary


def pack_of(folder, language, **files):
    for name, text in files.items():
        (folder / f"{name}.toml").write_text(text, "utf-8-sig")
    return Pack(language, read_site_files([folder]))


def test_a_regional_tag_gets_its_languages_lexicon():
    assert Lexicon.of("es_AR") == Lexicon.of("es-ar") == Lexicon.of("es") != Lexicon.of("xx")


@pytest.mark.parametrize(
    ("language", "ours", "theirs"), [("es", "izd", "dch"), ("es", "izquierda", "der"), ("en", "lle", "right")]
)
def test_each_side_word_of_the_cues_is_one_to_the_matcher(language, ours, theirs):
    lexicon = Lexicon.of(language)
    assert any(lexicon.opposed(a, b) for a in lexicon.words(ours) for b in lexicon.words(theirs))


def test_a_site_supplies_a_language_whole(tmp_path):
    cues, lexicon = (
        '[sides]\nleft = ["links", "li."]\nright = ["rechts"]',
        '[short_forms]\nhwi = "harnwegsinfekt"',
    )
    german = Lexicon.of(pack_of(tmp_path, "de", cues=cues, lexicon=lexicon))
    assert (german.words("hwi"), german.words("li")) == (("harnwegsinfekt",), ("links",))
    assert german.opposed("links", "rechts")


def test_a_site_extends_a_bundled_lexicon(tmp_path):
    lexicon = Lexicon.of(pack_of(tmp_path, "es", lexicon='opposites = [["seco", "humedo"]]'))
    assert lexicon.opposed(lexicon.stem("seco"), lexicon.stem("humedo"))
    assert lexicon.opposed("benign", "malign")


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"lexicon": "synonyms = 3"}, "ill-formed key 'synonyms'"), ({"lexikon": ""}, "no language")],
)
def test_a_faulty_pack_is_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(InvalidFile, match=cause):
        Lexicon.of(pack_of(tmp_path, "es", **files))


def test_historys_slips_count_as_the_words_that_were_meant():
    typed = ["insuficiencia renal"] * 6 + ["insuficencia renal", "ureteritis"]
    vocabulary = Vocabulary.of(["insuficiencia renal", *["uretritis"] * 9], Lexicon.of("es"), typed=typed)
    sound, slip, other, near = vocabulary.read(
        ["insuficiencia renal", "insuficencia renal", "ureteritis", "uretritis"]
    )
    assert (sound.words, other.words != near.words) == (slip.words, True)
