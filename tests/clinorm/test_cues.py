import json

import pytest

from clinorm.errors import InvalidFile
from clinorm.languages.cues import expand, read_cues


@pytest.mark.parametrize("language", ["es", "en", "fr", "es-AR", "EN_us"])
def test_bundled_cues_are_plain_data(language):
    cues = read_cues(language)
    assert cues["negated"]["before"]
    assert json.loads(json.dumps(cues)) == cues


def test_a_language_without_a_file_has_no_cues():
    assert read_cues("de") == {}


def test_a_site_file_adds_to_the_bundled_cues_and_may_use_their_classes(tmp_path):
    path = tmp_path / "site.toml"
    path.write_bytes('[negated]\r\nafter = "desestimad{o}"\r\n'.encode("utf-8-sig"))
    assert read_cues("es", [path])["negated"]["after"] == [
        *read_cues("es")["negated"]["after"],
        "desestimad{o}",
    ]


def test_a_pattern_stands_for_each_choice_and_class_member():
    phrases = expand("(se |)descart{end}", {"end": ["a", "(ó|aron)"]})
    assert set(phrases) == {f"{se}descart{end}" for se in ("se ", "") for end in ("a", "ó", "aron")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[negated\n", "line 1"),
        ("[negation]\nbefore = ['x']", "'negation' is not one of the sections"),
        ("before = ['x']", "'before' is not one of the sections"),
        ("[negated]\nbefor = ['x']", "takes before, after"),
        ("[negated]\nbefore = [1]", "list of quoted phrases"),
        ("[negated]\nbefore = ['{nothing}']", "has no 'nothing'"),
        ("[negated]\nbefore = ['(a|b']", "unmatched bracket"),
        ("[classes]\na = ['x{a}']", "refers to itself"),
        ("[negated]\nbefore = ['" + "(a|b)" * 20 + "']", "more than 10,000 phrases"),
    ],
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(tmp_path, content, message):
    path = tmp_path / "site.toml"
    path.write_text(content)
    with pytest.raises(InvalidFile, match=f"site.toml.*{message}"):
        read_cues("de", [path])
