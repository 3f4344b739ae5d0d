"""Draws one synonym class as SVG, after Figure 3 of the paper."""

from html import escape
from math import log2

import igraph
import numpy as np

from clinorm.match.model import SynonymClass
from clinorm_trainer.paper.class_list import links

_EDGE = 190  # pixels, at the least
_LETTER, _BOX = 8.5, 26  # a letter's width, and the height of a word's box
_MARGIN, _LEAST_WIDTH = 24, 440
_CAPTION = "Numbers: concepts that a swap kept / changed. Dashed: forced."
_STYLE = (
    "text{font:14px sans-serif;text-anchor:middle;dominant-baseline:central;fill:#1c2733}"
    "line{stroke:#8796a5}.forced{stroke:#b3541e;stroke-dasharray:7 5}"
    ".word{fill:#e6f0fa;stroke:#35618f}"
    ".note{font-size:12px;paint-order:stroke;stroke:#fff;stroke-width:6px;stroke-linejoin:round}"
)


def class_graph(found: SynonymClass) -> str:
    words, edges = found["words"], links(found)
    halves = np.array([(len(word) * _LETTER / 2 + 10, _BOX / 2) for word in words])
    points = _places([(link.first, link.second) for link in edges], halves)
    low, high = (points - halves).min(0), (points + halves).max(0)
    width, height = max(high[0] - low[0] + 2 * _MARGIN, _LEAST_WIDTH), high[1] - low[1] + 3 * _MARGIN
    points += (width - high[0] - low[0]) / 2, _MARGIN - low[1]
    lines, labels = [], []
    for link in edges:
        (x1, y1), (x2, y2) = points[link.first], points[link.second]
        lines.append(
            f'<line class="{"forced" if link.forced else "learned"}" x1="{x1:.0f}" y1="{y1:.0f}" '
            f'x2="{x2:.0f}" y2="{y2:.0f}" stroke-width="{log2(link.kept + 3):.1f}"/>'
        )
        if link.kept:
            labels.append(_text((x1 + x2) / 2, (y1 + y2) / 2, f"{link.kept} / {link.changed}", "note"))
    for word, (x, y), (half, _) in zip(words, points, halves, strict=True):
        box = f'x="{x - half:.0f}" y="{y - _BOX / 2:.0f}" width="{2 * half:.0f}" height="{_BOX}" rx="13"'
        labels += [f'<rect class="word" {box}/>', _text(x, y, word, "name")]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" role="img">',
        f"<title>{escape(', '.join(words))}</title><style>{_STYLE}</style>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        *lines,
        *labels,
        _text(width / 2, height - _MARGIN * 0.75, _CAPTION, "note"),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _places(edges: list[tuple[int, int]], halves: np.ndarray) -> np.ndarray:
    """A layout that lies on its long side, enlarged until no two boxes touch."""
    points = np.array(igraph.Graph(len(halves), edges).layout_kamada_kawai().coords)
    points -= points.mean(0)
    points = points @ np.linalg.svd(points)[2].T
    first, second = np.triu_indices(len(points), 1)
    gaps = np.abs(points[first] - points[second]) + 1e-3
    clear = ((halves[first] + halves[second] + (70, 40)) / gaps).min(1).max()
    return points * max(clear, _EDGE / np.mean([np.hypot(*points[a] - points[b]) for a, b in edges]))


def _text(x: float, y: float, text: str, kind: str) -> str:
    return f'<text class="{kind}" x="{x:.0f}" y="{y:.0f}">{escape(text)}</text>'
