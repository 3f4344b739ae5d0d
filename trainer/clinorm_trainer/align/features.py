"""What the definitions say about each candidate. Every feature is an array shaped like the table."""

from collections.abc import Collection

import numpy as np

from clinorm.match.retrieve.index import nearest
from clinorm_trainer.align.candidates import Candidates
from clinorm_trainer.align.corpus import Corpus
from clinorm_trainer.align.coverage import coverage_features
from clinorm_trainer.align.known import Pair
from clinorm_trainer.align.vectors import agreement, dense_agreement, dense_products, products

Features = dict[str, np.ndarray]

NEIGHBOURS = 10
_FEW_LINKS = 50  # below about this many, what linked concepts have in common is mostly chance


def definition_features(corpus: Corpus, candidates: Candidates) -> Features:
    return {
        **_similarities(corpus, candidates),
        **coverage_features(corpus, candidates.table),
        **_openings(corpus, candidates),
        **_rivals(candidates),
        **_specificity(corpus, candidates.table),
        **_encoded(corpus, candidates),
    }


def habit_features(corpus: Corpus, candidates: Candidates, links: Collection[Pair]) -> Features:
    """How much a candidate reads like the concepts that have links: lay dictionaries skip rare subtypes."""
    linked = sorted({specialised for specialised, _ in links})

    def resemblance(vectors: np.ndarray, squares: np.ndarray) -> np.ndarray:
        if not linked:
            return np.zeros(candidates.table.shape, np.float32)
        direction = np.asarray(vectors[linked].mean(0) - vectors.mean(0)).ravel()
        scores = vectors @ direction
        scores[linked] -= squares[linked] / len(linked)  # a link must not vouch for itself
        scores *= len(linked) / (len(linked) + _FEW_LINKS) / (scores.std() + 1e-3)
        return scores[candidates.table] - _row_mean(scores[candidates.table], candidates.used)

    features = {}
    for name, matrix in (("linked_roots", corpus.roots), ("linked_root_pairs", corpus.root_pairs)):
        features[name] = resemblance(matrix[: corpus.split], np.diff(matrix.indptr) > 0)
    if corpus.encoded is not None:
        features["linked_encoded"] = resemblance(corpus.encoded[: corpus.split], np.ones(corpus.split))
    return features


def _similarities(corpus: Corpus, candidates: Candidates) -> Features:
    table, split, similarity = candidates.table, corpus.split, candidates.similarity
    general_stems, specialised_stems = corpus.sides(corpus.stem_sets)
    # The high power lets one rare shared word, such as a gene or a germ, outweigh many common ones.
    rarity = general_stems.multiply((corpus.stem_idf / corpus.stem_idf.max()) ** 4).tocsr()
    above = similarity - _row_mean(similarity, candidates.used)
    return {
        "similarity": np.sqrt(similarity),
        "above_row": np.arcsinh(above / (np.sqrt(_row_mean(above**2, candidates.used)) + 0.02)),
        "rare_words": products(rarity, specialised_stems, table) ** 0.25,
        "root_pairs": np.sqrt(products(*corpus.sides(corpus.root_pairs), table)),
        "topics": dense_products(*corpus.sides(corpus.topics), table),
        "starts": np.sqrt(products(*corpus.sides(corpus.starts), table)),
        "start_in_body": np.sqrt(products(corpus.starts[split:], corpus.bodies[:split], table)),
        "opening_in_body": np.sqrt(products(corpus.openings[split:], corpus.bodies[:split], table)),
    }


def _openings(corpus: Corpus, candidates: Candidates) -> Features:
    """Tells a concept from its subtypes.

    "Glaucoma is a..." shares most words with the subtypes, which open "A glaucoma that...". Glaucoma's own
    definition avoids the word, and resembles what the subtypes go on to say.
    """
    table, split = candidates.table, corpus.split
    openings, bodies = corpus.openings[:split], corpus.bodies[:split]
    subtypes = products(corpus.grams[split:], openings, table) ** 2 * candidates.used
    phrases = [" " + " ".join(words.stems[: words.opening]) + " " for words in corpus.words]
    texts = [" " + " ".join(words.stems) + " " for words in corpus.words]
    rows = list(enumerate(table.tolist(), split))
    _, family, family_sizes = np.unique(phrases[:split], return_inverse=True, return_counts=True)
    return {
        "like_subtypes": agreement(bodies, table, subtypes / (subtypes.sum(1, keepdims=True) + 0.1)),
        "usual_opening": agreement(openings, table, _leaders(candidates)),
        "names_headword": np.array([[phrases[g] in texts[s] for s in row] for g, row in rows]),
        "broader_named": np.array([[phrases[s] in texts[g] for s in row] for g, row in rows]),
        "broader_in_headword": np.array(
            [[phrases[s] in phrases[g] != phrases[s] for s in row] for g, row in rows]
        ),
        "opening_length": np.array([words.opening for words in corpus.words[:split]])[table] / 3,
        "siblings": np.log(family_sizes[family])[table] / 3,
    }


def _rivals(candidates: Candidates) -> Features:
    """How a general concept stands among the others that have the same candidate."""
    similarity = np.where(candidates.used, candidates.similarity, 0).ravel()
    columns = np.where(candidates.used, candidates.table, -1).ravel()
    order = np.lexsort((-similarity, columns))
    _, first, sizes = np.unique(columns[order], return_index=True, return_counts=True)
    first, sizes = np.repeat(first, sizes), np.repeat(sizes, sizes)
    rank = np.arange(len(order)) - first
    best_other = np.where(sizes > 1, np.append(similarity[order], 0)[first + (rank == 0)], 0)
    back = np.argsort(order).reshape(candidates.table.shape)
    return {"reverse_rank": np.log1p(rank)[back], "best_reverse_rival": np.sqrt(best_other)[back]}


def _specificity(corpus: Corpus, table: np.ndarray) -> Features:
    """Signs of one numbered subtype among many: near copies in its own dictionary, and digits."""
    words = [own.spellings for own in corpus.words[: corpus.split]]
    texts = list(map(" ".join, words))
    neighbours = nearest(texts, texts, NEIGHBOURS + 1, postings=10_000).cosines[:, 1:]
    digits = [sum(not word.isalpha() for word in own) for own in words]
    return {
        "nearest_neighbour": neighbours[table, 0],
        "crowding": neighbours.mean(1)[table],
        "digits": np.log1p(digits)[table],
        "length": np.log1p([len(own) for own in words])[table] - 3,
    }


def _encoded(corpus: Corpus, candidates: Candidates) -> Features:
    if corpus.encoded is None:
        return {}
    general, specialised = corpus.sides(corpus.encoded)
    central = corpus.above_chance(dense_agreement(specialised, candidates.table, _leaders(candidates)))
    return {
        "encoded": corpus.above_chance(dense_products(general, specialised, candidates.table)),
        "encoded_centrality": central - _row_mean(central, candidates.used),
    }


def _leaders(candidates: Candidates) -> np.ndarray:
    """Weights that add up to 1 in each row, most of it on its ten most similar candidates."""
    rank = np.argsort(np.argsort(np.where(candidates.used, -candidates.similarity, np.inf), kind="stable"))
    weights = np.exp(-rank / NEIGHBOURS) * candidates.used
    return weights / np.maximum(weights.sum(1, keepdims=True), 1e-9)


def _row_mean(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    return (values * used).sum(1, keepdims=True) / np.maximum(used.sum(1, keepdims=True), 1)
