from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm_trainer.corpus.terms import Term
from clinorm_trainer.encoder.batches import make_batches

WORDINGS = st.lists(st.sampled_from(["dolor", "agudo", "pie", "mano", "tos"]), min_size=1, max_size=3).map(
    " ".join
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sets(WORDINGS, min_size=1, max_size=4), max_size=30), st.integers(0, 4))
def test_each_batch_has_synonyms_and_the_steps_are_capped(concepts, steps):
    terms = [Term(number, w, w) for number, wordings in enumerate(concepts) for w in sorted(wordings)]
    batches = make_batches(terms, steps, seed=1)
    assert len(batches) <= steps
    assert bool(batches) == (steps > 0 and any(len(wordings) > 1 for wordings in concepts))
    assert batches == make_batches(terms, steps, seed=1)
    for term_batch in batches:
        pairs = list(zip(*term_batch, strict=True))
        assert len(set(pairs)) == len(pairs)
        assert all(wording in concepts[concept] for wording, concept in pairs)
        assert max(Counter(term_batch.concepts).values()) > 1


def test_a_term_comes_with_a_look_alike_of_another_concept():
    terms = [Term(n, w, w) for n in range(2000) for w in (f"organ{n // 2} side{n}", f"organ{n // 2} name{n}")]
    [term_batch] = make_batches(terms, 1, seed=0)
    together = [concept ^ 1 in term_batch.concepts for concept in term_batch.concepts]
    assert sum(together) > 0.8 * len(together)


def test_a_large_thesaurus_does_not_drown_the_history():
    terms = [Term(n, f"{kind}{n}", "", uses=n < 50) for n in range(5000) for kind in "ab"]
    taught = [concept for term_batch in make_batches(terms, 10, seed=0) for concept in term_batch.concepts]
    assert sum(concept < 50 for concept in taught) > 0.1 * len(taught)
