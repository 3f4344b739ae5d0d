"""Draws shares against shares as inline SVG. The page's style sheet gives the colours."""

from collections.abc import Iterable
from html import escape

_WIDTH, _HEIGHT = 480, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 458, 12, 290


class Chart:
    """The x axis runs from 0 to 1, and the y axis from `floor` to 1. A `kind` is a CSS class."""

    def __init__(self, title: str, x_label: str, y_label: str, floor: float = 0.0) -> None:
        self._title, self._floor = title, floor
        self._parts: list[str] = []
        for step in range(6):
            x, y = step / 5, floor + (1 - floor) * step / 5
            self.line([(x, floor), (x, 1)], "grid")
            self.line([(0, y), (1, y)], "grid")
            self._text(self._x(x), _BOTTOM + 18, f"{x:.0%}")
            self._text(_LEFT - 8, self._y(y) + 4, f"{y:.0%}", 'text-anchor="end"')
        self._text((_LEFT + _RIGHT) / 2, _HEIGHT - 8, x_label)
        self._text(-(_TOP + _BOTTOM) / 2, 12, y_label, 'text-anchor="middle" transform="rotate(-90)"')

    def line(self, points: Iterable[tuple[float, float]], kind: str) -> None:
        # Points that fall on one pixel are drawn once, so the page does not grow with the number of rows.
        pixels = dict.fromkeys(f"{self._x(x):.0f},{self._y(y):.0f}" for x, y in points)
        self._parts.append(f'<polyline class="{kind}" points="{" ".join(pixels)}"/>')

    def dot(self, x: float, y: float, kind: str, tip: str) -> None:
        self._parts.append(
            f'<circle class="{kind}" cx="{self._x(x):.0f}" cy="{self._y(y):.0f}" r="5">'
            f"<title>{escape(tip)}</title></circle>"
        )

    def svg(self) -> str:
        opening = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(self._title)}">'
        return f"{opening}{''.join(self._parts)}</svg>"

    def _text(self, x: float, y: float, text: str, placing: str = 'text-anchor="middle"') -> None:
        self._parts.append(f'<text x="{x:.0f}" y="{y:.0f}" {placing}>{escape(text)}</text>')

    def _x(self, share: float) -> float:
        return _LEFT + share * (_RIGHT - _LEFT)

    def _y(self, share: float) -> float:
        return _BOTTOM - max(share - self._floor, 0) / (1 - self._floor) * (_BOTTOM - _TOP)
