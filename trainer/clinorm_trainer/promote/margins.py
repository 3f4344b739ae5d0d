"""How much worse a retrained model may look, and still be deployed."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer


def _share(text: str) -> Any:
    return typer.Option(min=0, max=1, metavar="SHARE", help=text, rich_help_panel="Gate")


@dataclass(frozen=True)
class Margins:
    max_wrong_rise: Annotated[float, _share("How far the share of wrongly coded rows may rise.")] = 0.005
    max_coverage_fall: Annotated[float, _share("How far the share of coded rows may fall.")] = 0.02
    max_changed: Annotated[float, _share("The share of answers to known wordings that may change.")] = 0.02
    max_history_fall: Annotated[float, _share("The share by which the history may shrink.")] = 0.1
    # Half are held out, and below 200 of those a single wrong code would exceed its margin.
    min_new_rows: Annotated[
        int, typer.Option(min=2, help="New history rows needed to measure on.", rich_help_panel="Gate")
    ] = 400
