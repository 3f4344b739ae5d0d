import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from clinorm.match.retrieve.index import Index, Texts, nearest

TEXTS = st.lists(
    st.lists(st.text("abcd", min_size=1, max_size=6), min_size=1, max_size=4, unique=True),
    min_size=1,
    max_size=20,
)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(TEXTS, TEXTS)
def test_search_within_its_budget_gives_the_cosines_of_a_full_product(documents, queries):
    numbers = {word: number for number, word in enumerate(sorted({w for text in documents for w in text}))}
    held = Texts.of(documents, numbers)
    index = Index.build(held, len(numbers), np.arange(len(documents)), np.ones(len(documents), bool))
    asked = index.vectorize(Texts.of(queries, numbers))
    ours, theirs = (
        csr_array((v.weights, v.columns, v.starts), (len(v.starts) - 1, len(index.idf)))
        for v in (asked, index.vectorize(held))
    )
    expected = -np.sort(-(ours @ theirs.T).toarray(), axis=1)
    assert np.allclose(index.search(asked, None).cosines[:, : len(documents)], expected, atol=0.01)


def test_a_rare_word_finds_its_document_although_common_postings_are_cut():
    documents = [f"fractura cerrada {number}" for number in range(3000)] + ["fractura cerrada escafoides"]
    assert nearest(["fractura de escafoide"], documents, 1, postings=200).documents.tolist() == [[3000]]
