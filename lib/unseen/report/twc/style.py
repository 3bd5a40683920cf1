"""One colour for each text agent, and what this part's figures share."""

import textwrap
import zlib
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unseen.config.workspace import Workspace
from unseen.report.style import AGENTS, save_figure
from unseen.stats import estimate

# From Okabe and Ito's and Paul Tol's palettes, for colour-blind readers.
_COLOURS = {
    "unseen": AGENTS["unseen"][1],
    "unseen_no_lm": "#88CCEE",
    "unseen_no_memory": "#332288",
    "random": AGENTS["random"][1],
    "no_repeat": "#000000",
    "hash": "#009E73",
    "simple": "#CC79A7",
    "albert": "#D55E00",
    "roberta": "#E69F00",
    "mpnet": "#56B4E9",
    "xlnet": "#999933",
    "minilm": "#882255",
    "lora": "#117733",
    "anchor": "#332288",
    "lr1e-05": "#44AA99",
    "lr0.001": "#999933",
}
_SPARE = ("#AA4499", "#CC6677", "#6699CC", "#661100", "#DDCC77")


def colour(agent: str) -> str:
    known = _COLOURS.get(agent) or _COLOURS.get(agent.partition("_")[2])
    return known or _SPARE[zlib.crc32(agent.encode()) % len(_SPARE)]


def curve(axes: Axes, rows: pd.DataFrame, column: str, **style: Any) -> None:
    """The mean over seeds against episodes, in a band that is its 95% interval."""
    points = rows.pivot(index="episodes", columns="seed", values=column)
    found = [estimate(values) for values in points.to_numpy()]
    axes.plot(points.index, [each.mean for each in found], **style)
    low, high = [each.low for each in found], [each.high for each in found]
    axes.fill_between(points.index, low, high, color=style["color"], alpha=0.1, lw=0)


def dot(axes: Axes, row: float, values: pd.Series, marker: str = "o", **style: Any) -> None:
    found = estimate(values)
    axes.plot([found.low, found.high], [row, row], color=style["color"], lw=1.2)
    axes.plot(found.mean, row, marker, **style)


def finish(figure: Figure, workspace: Workspace, name: str, title: str, caveat: str, note: str) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"{title}\n{caveat}".strip(), fontweight="bold", fontsize=11)
    figure.supxlabel(textwrap.fill(note, int(figure.get_figwidth() * 14)), fontsize=8.5)
    save_figure(figure, workspace, name)
    return figure
