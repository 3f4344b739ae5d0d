import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from clinorm.kernels.rows import Rows, Sparse, starts_of
from clinorm.match.retrieve.candidates import bag_hashes
from clinorm.match.retrieve.embedding import DIMENSIONS, NEAREST, UNIT, Embedding, cosines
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


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.lists(st.integers(-1, 4), unique=True), min_size=1))
def test_rows_share_a_hash_only_if_they_have_the_same_words(rows):
    hashes = bag_hashes(Rows(starts_of(map(len, rows)), np.array([w for row in rows for w in row], np.int32)))
    assert [[a == b for a in hashes] for b in hashes] == [[set(a) == set(b) for a in rows] for b in rows]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(1, 300))
def test_the_embedding_projects_compares_and_searches_as_matrix_products_do(size):
    random = np.random.default_rng(size)
    table, weights = random.integers(-127, 128, (20, DIMENSIONS), np.int8), random.normal(size=(size, 20))
    vectors = Sparse.of(*np.nonzero(weights), weights.ravel(), size)
    numbers = np.arange(size, dtype=np.int32)
    embedding = Embedding(np.arange(20, dtype=np.int32), table, None, None, None, numbers, None)
    points, sums = embedding.project(vectors), weights @ table
    assert np.abs(points - UNIT * sums / np.linalg.norm(sums, axis=1, keepdims=True)).max() <= 0.501

    products = points.astype(int) @ points.T
    assert np.allclose(
        cosines(points, np.arange(size + 1), numbers[::-1].copy(), points) * UNIT**2,
        products[:, ::-1].diagonal(),
    )
    found = embedding._replace(searched_by_axis=points.T.copy()).nearest(points)
    for row, ours in zip(products, found, strict=True):
        assert ours[ours >= 0].tolist() == [
            c for c in np.argsort(-row, kind="stable")[:NEAREST] if row[c] > 0
        ]
