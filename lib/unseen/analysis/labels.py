"""Names beside the points of a scatter plot, placed so that all of them can be read."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

Points = Mapping[str, Sequence[float]]
_LINE = {"arrowstyle": "-", "color": "grey", "linewidth": 0.4}
_SIZE = 7.0  # Points, of a name among many.
_DOT = 3.5  # The radius that is kept clear round each point.


def label_in_column(axes: Axes, points: Points) -> None:
    """Each name stands in a column to the right of the points, in their order of height, with a line to its own."""
    low, high = axes.get_ylim()
    left, right = axes.get_xlim()
    axes.set_xlim(left, right + 0.4 * (right - left))
    axes.set_xticks([tick for tick in axes.get_xticks() if left <= tick <= right])
    line = _LINE | {"relpos": (0, 0.5), "shrinkB": 5}
    for place, name in enumerate(sorted(points, key=lambda name: points[name][1])):
        (x, y), height = points[name], low + (high - low) * (place + 0.5) / len(points)
        axes.annotate(name, (x, y), (right, height), size=8, va="center", arrowprops=line, parse_math=False)


def label_nearby(axes: Axes, points: Points, styles: Mapping[str, Mapping[str, Any]] | None = None) -> None:
    """Each name gets a cell of a grid to itself, which holds no point and is as near to its own as can be.

    Call it last, since it fixes the figure's layout. `styles` has text properties for some of the names.
    """
    figure = axes.get_figure(root=True)
    assert figure is not None
    if figure.get_constrained_layout():
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
    styles, box = styles or {}, axes.get_window_extent()
    texts = [
        axes.annotate(
            name, (x, y), (0, 0), textcoords="axes fraction", size=_SIZE, ha="center", va="center", parse_math=False
        )
        for name, (x, y) in points.items()
    ]
    for name, text in zip(points, texts, strict=True):
        text.set(**styles.get(name, {}))
    cell = np.max([text.get_window_extent().size for text in texts], axis=0) + 1
    dots = axes.transData.transform(np.array(list(points.values()))) - box.min
    reach = cell / 2 + _DOT * figure.dpi / 72
    centres = np.zeros((0, 2))
    for border in range(len(points) + 1):  # The grid reaches past the axes only if they have too few free cells.
        columns, rows = (np.arange(-border, count + border) + 0.5 for count in box.size // cell)
        centres = np.array([(x, y) for x in columns for y in rows]).reshape(-1, 2) * cell
        centres = centres[(np.abs(centres[:, None] - dots) > reach).any(axis=2).all(axis=1)]
        if len(centres) >= len(points):
            break
    chosen = centres[linear_sum_assignment(cdist(dots, centres, "sqeuclidean"))[1]] / box.size
    for text, place in zip(texts, chosen.tolist(), strict=True):
        text.remove()
        line = _LINE | {"color": text.get_color(), "alpha": 0.5, "shrinkA": 0, "shrinkB": 2}
        axes.annotate(
            text.get_text(),
            text.xy,
            place,
            textcoords="axes fraction",
            ha="center",
            va="center",
            color=text.get_color(),
            fontproperties=text.get_fontproperties(),
            bbox={"facecolor": "white", "linewidth": 0, "pad": 0},
            arrowprops=line,
            parse_math=False,
        )
