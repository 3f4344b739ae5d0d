"""The embedding's gradient descent. It is all one kernel, so other threads can run Python meanwhile."""

from typing import NamedTuple

import numpy as np

from clinorm.kernels.compile import kernel, shared_kernel
from clinorm.match.retrieve.index import Sparse

_SHARPNESS = 14  # the inverse of the softmax temperature
_RATE = np.float32(0.4)
_FIRST_SQUARES = 1e-2  # what AdaGrad's sums start from
_DROPOUT = 0.2  # of a term's trigrams and words; it is also all that a concept with one term learns from
_MASKS = 1 << 16  # a step drops cells by one long random mask, which it enters at one of so many places
# exp(x) is taken as (1 + x / 256) ** 256, which vector instructions can work out. That is closest
# where x is 0, so a cosine is measured from that of a close rival.
_SQUARINGS, _CLOSE = 8, np.float32(0.4)
_SLOPE = np.float32(_SHARPNESS / 2**_SQUARINGS)


class _Step(NamedTuple):
    """Working memory. The rows are a batch's terms: its anchors, then their partners."""

    units: np.ndarray
    lengths: np.ndarray  # before they were made units
    gradients: np.ndarray
    odds: np.ndarray  # by anchor and partner
    totals: np.ndarray  # of each term's odds


def descend(
    terms: Sparse, batches: np.ndarray, concepts: np.ndarray, table: np.ndarray, random: np.random.Generator
) -> None:
    """Lowers the cross-entropy with which each term picks its partner from the other half of its batch.

    `concepts` is by batch and anchor. A term's point is the weighted sum of its columns' rows in `table`.
    """
    anchors = concepts.shape[1]
    points = 2 * anchors, table.shape[1]
    shapes = points, 2 * anchors, points, (anchors, anchors), 2 * anchors
    mask = random.random(np.diff(terms.starts)[batches].sum(1).max() + _MASKS) >= _DROPOUT
    offsets, squares = (
        random.integers(_MASKS, size=len(batches)),
        np.full(len(table), _FIRST_SQUARES, np.float32),
    )
    step = _Step(*(np.empty(shape, np.float32) for shape in shapes))
    _descend(terms, batches, concepts, mask, offsets, table, squares, step)


@kernel
def _descend(
    terms: Sparse,
    batches: np.ndarray,
    concepts: np.ndarray,
    mask: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
    squares: np.ndarray,
    step: _Step,
) -> None:
    half = len(step.odds)
    anchors, partners = step.units[:half], step.units[half:]
    for number in range(len(batches)):
        batch, kept = batches[number], mask[offsets[number] :]
        _embed(terms, batch, kept, table, step)
        np.dot(anchors, partners.T, step.odds)
        _to_gradient(step.odds, concepts[number], step.totals[:half], step.totals[half:])
        np.dot(step.odds, partners, step.gradients[:half])
        np.dot(step.odds.T, anchors, step.gradients[half:])
        _update(terms, batch, kept, table, squares, step)


@shared_kernel
def _embed(terms: Sparse, batch: np.ndarray, kept: np.ndarray, table: np.ndarray, step: _Step) -> None:
    seen = 0
    for place in range(len(batch)):
        point, last = step.units[place], terms.starts[batch[place] + 1] - 1
        for axis in range(len(point)):
            point[axis] = 0
        for cell in range(terms.starts[batch[place]], last + 1):
            if kept[seen] or cell == last:
                row, weight = table[terms.columns[cell]], terms.weights[cell]
                for axis in range(len(point)):
                    point[axis] += weight * row[axis]
            seen += 1
        step.lengths[place] = np.sqrt(_product(point, point)) + 1e-6
        scale = np.float32(1) / step.lengths[place]
        for axis in range(len(point)):
            point[axis] *= scale


@shared_kernel
def _to_gradient(table: np.ndarray, concepts: np.ndarray, by_row: np.ndarray, by_column: np.ndarray) -> None:
    """Turns cosines into the gradient of both softmaxes. Another pair of the same concept is no rival."""
    for column in range(len(table)):
        by_column[column] = 0
    for row in range(len(table)):
        total, own = np.float32(0), concepts[row]
        for column in range(len(table)):
            odds = np.float32(1) + (table[row, column] - _CLOSE) * _SLOPE
            for _ in range(_SQUARINGS):
                odds *= odds
            odds = odds if (concepts[column] != own) | (column == row) else np.float32(0)
            table[row, column] = odds
            total += odds
            by_column[column] += odds
        by_row[row] = total
    for row in range(len(table)):
        scale = np.float32(1) / by_row[row]
        for column in range(len(table)):
            table[row, column] *= scale + np.float32(1) / by_column[column]
        table[row, row] -= 2


@shared_kernel
def _update(
    terms: Sparse, batch: np.ndarray, kept: np.ndarray, table: np.ndarray, squares: np.ndarray, step: _Step
) -> None:
    """AdaGrad, with one rate for each row of the table."""
    seen = 0
    for place in range(len(batch)):
        gradient, unit = step.gradients[place], step.units[place]
        along, scale = _product(gradient, unit), np.float32(1) / step.lengths[place]
        for axis in range(len(gradient)):
            gradient[axis] = (gradient[axis] - along * unit[axis]) * scale
        square = _product(gradient, gradient)
        for cell in range(terms.starts[batch[place]], terms.starts[batch[place] + 1]):
            if kept[seen]:
                column, weight = terms.columns[cell], terms.weights[cell]
                squares[column] += weight * weight * square
                row, rate = table[column], _RATE * weight / np.sqrt(squares[column])
                for axis in range(len(gradient)):
                    row[axis] -= rate * gradient[axis]
            seen += 1


@shared_kernel
def _product(ours: np.ndarray, theirs: np.ndarray) -> np.float32:
    total = np.float32(0)
    for axis in range(len(ours)):
        total += ours[axis] * theirs[axis]
    return total
