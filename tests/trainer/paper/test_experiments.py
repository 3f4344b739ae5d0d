from itertools import permutations

import numpy as np
import pytest

from clinorm.readers import LabelledRow, read_history, read_thesaurus
from clinorm.text.fold import fold
from clinorm.thesaurus import Concept, HistoryRow
from clinorm_trainer.evaluate.outcomes import outcomes_of
from clinorm_trainer.evaluate.quality import measure
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.paper import shipped
from clinorm_trainer.paper.features import FeatureSets
from clinorm_trainer.paper.measures import Answers, Curve
from clinorm_trainer.paper.pairs import Descriptions, Pairs, Retrieved
from clinorm_trainer.paper.split import Split, hold_out
from tests import sample


@pytest.fixture(scope="module")
def split():
    thesaurus = read_thesaurus([sample.THESAURUS], "es")
    return hold_out(thesaurus, read_history([sample.HISTORY], thesaurus=thesaurus), 0)


def described(*concepts, history=()):
    thesaurus = {str(n): Concept(str(n), terms.split("|")) for n, terms in enumerate(concepts)}
    return Descriptions.of(Split(thesaurus, history, []))


def test_a_held_out_wording_is_in_neither_thesaurus_nor_history(split):
    training = Descriptions.of(split).training
    held = {fold(row.text) for row in split.test}
    assert held.isdisjoint(training)
    assert len(held) / (len(held) + len(training)) == pytest.approx(0.3, abs=0.01)
    assert all(concept.terms for concept in split.thesaurus.values())


def test_the_split_follows_its_seed(split):
    first, again, other = (hold_out(split.thesaurus, split.history, seed).test for seed in (1, 1, 2))
    assert first == again != other


def test_positives_are_all_pairs_within_a_concept_and_negatives_are_retrieved(split):
    descriptions, random = Descriptions.of(split), np.random.default_rng(0)
    retrieved = descriptions.retrieved_pairs(10**6, random)
    pairs, concepts = descriptions.paper_pairs(retrieved, 10**6, random), descriptions.concepts

    def listed(pairs, same):
        return sorted(zip(*pairs.take(pairs.same == same)[:2], strict=True))

    within = [pair for c in set(concepts) for pair in permutations(np.flatnonzero(concepts == c), 2)]
    assert listed(pairs, True) == sorted(within)
    assert listed(pairs, False) == listed(retrieved, False)
    assert all(concepts[first] != concepts[second] for first, second in listed(pairs, False))
    capped = descriptions.paper_pairs(retrieved, 1000, random)
    assert (len(capped.same), capped.same.sum()) == (1000, 337)


def test_a_wording_stands_for_its_most_used_concept():
    descriptions = described("ira|enojo", "fallo renal", history=[HistoryRow("Ira", "1")])
    assert descriptions.concepts[descriptions.wordings.index("ira")] == 1


def test_feature_sets_of_the_papers_example():
    concepts = [f"{frame} de rodilla izquierda|{frame} de rodilla izq" for frame in ("fractura", "quiste")]
    features = FeatureSets(described(*concepts), TrainingOptions("es"))
    pair = Pairs(np.array([0]), np.array([1]), np.array([True]))

    def sums(name, blocks, power=1):
        return [(block**power).sum() for block in np.split(features.of([name], pair).toarray()[0], blocks)]

    strings = [29 / 50, 23 / 50, 23 / 50, 29 / 50, 23 / 29, 6 / 50, 1 - 6 / 52, 3 / 5]
    assert sums("S1", 8) == pytest.approx(strings)
    assert (sums("S2", 2), sums("S6", 2), sums("S8", 3)) == ([4, 4], [1, 1], [1, 1, 3])
    # A word has one bigram more than it has letters.
    assert (sums("S4", 2), sums("S7", 2), sums("S9", 3)) == ([30, 24], [10, 4], [10, 4, 20])
    assert sums("S3", 2, 2) + sums("S5", 2, 2) == pytest.approx([1] * 4)
    assert sums("S10", 3) == [0, 0, 1]
    metrics = {name: values[0] for name, values in features.metrics(pair).items() if name != "JarWin"}
    assert metrics == pytest.approx({"DamLev": 23 / 29, "LCS": 23 / 29, "SorDic": 6 / 8, "Jac": 3 / 5})


def test_a_threshold_cannot_part_equal_scores():
    right = np.array([True, True, False, False, True])
    curve = Curve.of(np.array([0.9, 0.5, 0.5, 0.5, 0.1]), right, np.array([True] * 4 + [False]))
    assert curve.thresholds.tolist() == [0.9, 0.5, 0.1]
    assert curve.best() == pytest.approx((3 / 5, 3 / 4, 2 / 3))


def test_concepts_are_ranked_and_a_known_wording_wins():
    rows, same = np.array([0, 0, 0, 1, 1]), np.array([False, False, True, False, True])
    retrieved = Retrieved(Pairs(rows, rows, same), rows, list("aabab"), rows, np.arange(5) == 4)
    answers = Answers.of(retrieved, np.array([0.9, 0.8, 0.7, 1, 0.2]), 3)
    assert answers.ranks.tolist() == [2, 1, np.inf]
    assert answers.confidence == pytest.approx([0.9, 1, 0], abs=1e-5)
    assert answers.reciprocal_rank(np.ones(3, bool)) == 0.5


def test_the_shipped_row_agrees_with_evaluate_and_can_be_held_to_the_papers_candidates(normalizer):
    rows = [
        ("hta", "I10"),
        ("asma y hta", "I10"),
        ("hipotension arterial", "I10"),
        ("epoc", "J44.9"),
        ("zzz", ""),
    ]
    test = [LabelledRow(text, (code,)) for text, code in rows]
    results = normalizer.normalize([row.text for row in test])
    outcomes = outcomes_of(results, test, normalizer)
    answers = shipped.answers(results, test)
    assert (answers.ranks == 1).tolist() == outcomes.right.tolist() == [True, False, False, True, False]
    assert answers.curve(outcomes.has_concept).best()[2] == pytest.approx(measure(outcomes)["f1"], abs=1e-4)
    offered = np.array([0, 3])
    among = Retrieved(Pairs(offered, offered, offered), offered, ["I10", "I10"], offered, offered)
    assert shipped.answers(results, test, among).ranks[[0, 3]].tolist() == [1, np.inf]


def test_the_command_writes_every_table_and_figure(clinorm, tmp_path):
    thesaurus = tmp_path / "thesaurus.tsv"
    thesaurus.write_text("\n".join(sample.THESAURUS.read_text("utf-8").splitlines()[:120]), "utf-8")
    printed = clinorm(
        "experiments", "--thesaurus", thesaurus, "--language", "es", "--pairs", 1000, "--out", tmp_path
    )
    sections = (tmp_path / "tables.md").read_text("utf-8").split("## Table ")[1:]
    assert [section[0] for section in sections] == list("1456789")
    assert all(f"Table {number}:" in printed for number in "1456789")
    rows = [line.strip("| ").split(" | ") for line in sections[-1].splitlines()[4:]]
    assert [rows[0][0], rows[1][0], rows[-1][0]] == ["IR", "MaxEnt (S1, S8, S10)", "clinorm"]
    # Three dozen test rows cannot order the models, but guessing among 40 concepts would fall far short.
    assert min(float(rows[0][3]), float(rows[-1][3])) > 0.4
    assert sorted(path.name[7] for path in tmp_path.glob("figure-*.png")) == list("124567")


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("1,asma\n2,tos", "no concept has a second wording"),
        ("1,asma\n1,asmas\n1,el asma\n2,tos", "too little"),
    ],
)
def test_the_command_says_when_there_is_too_little_data(clinorm, tmp_path, terms, message):
    (tmp_path / "few.csv").write_text(f"code,term\n{terms}\n")
    assert message in clinorm(
        "experiments", "--thesaurus", tmp_path / "few.csv", "--language", "es", "--out", tmp_path
    )
