import numpy as np
import pytest

from clinorm.errors import ClinormError
from clinorm_trainer.align import paper
from clinorm_trainer.align.blocks import best_threshold, block_f, blocks_of
from clinorm_trainer.align.comparison import Split, paper_results
from clinorm_trainer.align.corpus import Corpus
from clinorm_trainer.align.tagger import Level, bag, installed_pipeline, spacy_tagger
from tests.trainer.align.support import invented


@pytest.fixture
def small_grid(monkeypatch):
    monkeypatch.setattr(paper, "PENALTIES", [4.0])
    monkeypatch.setattr(paper, "BANDWIDTHS", [0.5])


def shared_words_are_verbs(specialised):
    """A tagger under which only the NAV level can tell the links."""
    shared = {word for text in specialised.definitions for word in text.split()}
    return lambda texts: [[(w, "VERB" if w in shared else "NOUN") for w in text.split()] for text in texts]


def test_the_five_measures_and_two_lengths():
    found = paper.pair_features([(frozenset("abcd"), frozenset("cdefghijk")), (frozenset(), frozenset())])
    assert found == pytest.approx(np.array([[2, 4 / 13, 2 / 11, 2 / 4, 2 / 6, 4, 9], [0] * 7]))


def test_each_level_adds_a_part_of_speech():
    tagged = [("Lung", "NOUN"), ("Crohn", "PROPN"), ("acute", "ADJ"), ("swell", "VERB"), ("the", "DET")]
    nouns = {"lung", "crohn"}
    assert [bag(tagged, level) for level in Level] == [nouns, nouns | {"acute"}, nouns | {"acute", "swell"}]


def test_the_grid_search_finds_a_bandwidth_that_fits_a_narrow_band(monkeypatch):
    monkeypatch.setattr(paper, "PENALTIES", [1.0])
    points = np.linspace(0, 1, 200)[:, None]
    right = (np.abs(points - 0.3) < 0.06).ravel() | (np.abs(points - 0.7) < 0.06).ravel()
    svm = paper.Svm.fit(points, right)
    assert svm.validated_f > 0.9
    assert (svm.probabilities(np.array([[0.3], [0.5], [0.7]])) > 0.5).tolist() == [True, False, True]


def test_the_comparison_has_each_model_at_each_level(small_grid):
    specialised, general, links = invented(50, 50)
    results = paper_results(
        Split(specialised, general, links[:25], links[25:]), shared_words_are_verbs(specialised)
    )
    assert [result[:2] for result in results] == [
        (at, model) for at in Level for model in ("uS1", "sS1", "sS5")
    ]
    for result in results:
        assert result.block_f.value > 0.9 if result.level == Level.NAV else result.block_f.value < 0.2


def test_the_svm_aligns_whole_dictionaries(small_grid):
    specialised, general, links = invented(120, 30)
    corpus, tag = Corpus(specialised, general, "en"), shared_words_are_verbs(specialised)
    assert {pair for pair, _ in paper.align_as_paper(corpus, tag, Level.NAV, links[:15]).links(0.5)} == set(
        links
    )
    with pytest.raises(ClinormError, match="at least 10 links"):
        paper.align_as_paper(corpus, tag, Level.NAV, links[:9])


def test_block_f_counts_every_pair_of_each_block():
    blocks = blocks_of([(number, 100 - number) for number in range(30)])
    assert [block.right.shape for block in blocks] == [(25, 25), (5, 5)]
    measure = block_f(blocks, [blocks[0].right, np.ones((5, 5), bool)])
    assert measure.value == 2 * 30 / (30 + 50)
    assert measure.low < measure.value < measure.high


def test_a_threshold_never_parts_equal_scores():
    scores, right = (
        np.array([3.0, 2.0, 2.0, 2.0, 2.0, 2.0]),
        np.array([True, True, False, False, False, False]),
    )
    assert best_threshold(scores, right) == (2 / 3, 2.5)


def test_the_smallest_pipeline_of_the_language_is_used():
    installed = ["en_core_web_sm", "fr_core_news_lg", "fr_core_news_md"]
    assert installed_pipeline("fr-CA", installed) == "fr_core_news_md"
    with pytest.raises(ClinormError, match="spacy download es_core_news_md"):
        installed_pipeline("es", installed)


@pytest.mark.extras
@pytest.mark.parametrize(
    ("language", "text", "lemmas"),
    [
        ("en", "The infections destroy small vessels.", {"infection", "destroy", "small", "vessel"}),
        ("es", "Las infecciones destruyen los vasos pequeños.", {"infección", "destruir", "vaso", "pequeño"}),
        (
            "fr",
            "Les infections bloquent les petits vaisseaux.",
            {"infection", "bloquer", "petit", "vaisseau"},
        ),
    ],
)
def test_spacy_gives_lemmas(language, text, lemmas):
    assert bag(spacy_tagger(language)([text])[0], Level.NAV) == lemmas
