"""How much of each definition the other accounts for, when related words count in part."""

import numpy as np

from clinorm.kernels.compile import kernel
from clinorm_trainer.align.corpus import Corpus

NAMES = ("headword_covered", "body_covered", "candidate_covered", "broader_covered", "broader_missed")


def coverage_features(corpus: Corpus, table: np.ndarray) -> dict[str, np.ndarray]:
    """Shares of IDF mass: of the general opening and body, of the candidate, and of its opening."""
    stems = corpus.stems
    weights = corpus.stem_idf[stems.indices] / corpus.stem_idf.max()
    shares = _coverage(
        stems.indptr, stems.indices, weights, corpus.stem_in_opening, corpus.stem_topics, corpus.split, table
    )
    return dict(zip(NAMES, shares, strict=True))


@kernel
def _coverage(
    starts: np.ndarray,
    stems: np.ndarray,
    weights: np.ndarray,
    in_opening: np.ndarray,
    topics: np.ndarray,
    split: int,
    table: np.ndarray,
) -> np.ndarray:
    shares = np.zeros((5, len(table), table.shape[1]), np.float32)
    # A row's candidates share many words, so each word is compared with the general definition once.
    slot_of, row_of = np.zeros(len(topics), np.int64), np.full(len(topics), -1)
    for row in range(len(table)):
        first, last = starts[split + row], starts[split + row + 1]
        cells = 0
        for candidate in table[row]:
            cells += starts[candidate + 1] - starts[candidate]
        related, slots = np.empty((cells, last - first), np.float32), 0
        best = np.empty(last - first, np.float32)
        for place, candidate in enumerate(table[row]):
            best[:] = 0
            whole, broader = 0.1, 0.1
            for cell in range(starts[candidate], starts[candidate + 1]):
                stem = stems[cell]
                if row_of[stem] != row:
                    row_of[stem], slot_of[stem] = row, slots
                    _relate(topics, stem, stems[first:last], related[slots])
                    slots += 1
                covered = np.float32(0)
                for word in range(last - first):
                    best[word] = max(best[word], related[slot_of[stem], word])
                    covered = max(covered, related[slot_of[stem], word])
                whole += weights[cell]
                shares[2, row, place] += weights[cell] * covered
                if in_opening[cell]:
                    broader += weights[cell]
                    shares[3, row, place] += weights[cell] * covered
                    shares[4, row, place] = max(shares[4, row, place], weights[cell] * (1 - covered))
            opening, body = 0.1, 0.1
            for cell in range(first, last):
                shares[0 if in_opening[cell] else 1, row, place] += weights[cell] * best[cell - first]
                opening += weights[cell] * in_opening[cell]
                body += weights[cell] * (not in_opening[cell])
            for share, total in enumerate((opening, body, whole, broader)):
                shares[share, row, place] /= total
    return shares


@kernel
def _relate(topics: np.ndarray, stem: int, others: np.ndarray, related: np.ndarray) -> None:
    for word, other in enumerate(others):
        cosine = np.float32(0)
        for axis in range(topics.shape[1]):
            cosine += topics[stem, axis] * topics[other, axis]
        related[word] = 1 if other == stem else max(cosine, np.float32(0)) ** 2
