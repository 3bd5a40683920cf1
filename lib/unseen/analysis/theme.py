"""One name and one colour for each agent, and the marks that all figures share."""

import textwrap
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unseen.analysis.stats import estimate
from unseen.config.workspace import Workspace
from unseen.files import atomic

# In the order shown. Colours are Okabe and Ito's, which colour-blind readers can tell apart.
AGENTS = {
    "transformer": ("transformer (our recipe)", "#AA3377"),
    "transformer_other_level": ("transformer, shown another level", "#AA3377"),
    "transformer_single": ("transformer_single (its control)", "#EE99AA"),
    "unseen": ("unseen (hand-designed)", "#0072B2"),
    "unseen_other_level": ("unseen, shown another level", "#0072B2"),
    "unseen_single": ("unseen_single (its control)", "#56B4E9"),
    "paper": ("paper (the paper's recipe)", "#D55E00"),
    "single": ("single (its control)", "#E69F00"),
    "bc0": ("bc0 (cloning, no demonstration)", "#E69F00"),
    "bc1": ("bc1 (cloning, one demonstration)", "#56B4E9"),
    "homing": ("homing (a script)", "#999933"),
    "hashmap": ("hashmap", "#009E73"),
    "nearest": ("nearest", "#CC79A7"),
    "retrieval": ("retrieval (ours, with no learning)", "#332288"),
    "random": ("random", "#888888"),
    "expert": ("expert (planner)", "#000000"),
}
SMOKE_WARNING = "Smoke profile: these numbers mean nothing."


def label(agent: str, shots: int) -> str:
    return AGENTS[agent][0] if shots else f"{agent}, no demonstration"


def curve(axes: Axes, rows: pd.DataFrame, column: str, along: str = "episodes", **style: Any) -> None:
    """The mean over seeds against `along`, in a band that is its 95% interval."""
    points = rows.pivot(index=along, columns="seed", values=column)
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


def not_run(workspace: Workspace, name: str, title: str, reason: str) -> Figure:
    """In place of a figure that has no results to show."""
    return finish(Figure(figsize=(9, 1.2), layout="constrained"), workspace, name, title, "Not run", reason)


def save_figure(figure: Figure, workspace: Workspace, name: str) -> None:
    """As PNG and SVG. Neither holds a date or a random id, so the same figure is the same file."""
    for kind, metadata in (("png", {"Software": None}), ("svg", {"Date": None, "Creator": None})):
        path = workspace.reports / "figures" / f"{name}.{kind}"
        with atomic(path) as scratch, rc_context({"svg.hashsalt": name, "svg.fonttype": "none"}):
            figure.savefig(scratch, format=kind, dpi=130, metadata=metadata)
