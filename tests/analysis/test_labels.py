"""Every point of a plot gets a name that can be read."""

import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from unseen.analysis.labels import label_nearby


@pytest.mark.parametrize(("spread", "inches"), [((1, 1), 5), ((1, 0.001), 5), ((0, 0), 5), ((1, 1), 1.5)])
def test_no_name_covers_a_point_or_another_name(spread, inches):
    places = np.random.default_rng(0).normal(size=(40, 2)) * spread
    figure = Figure(figsize=(inches, inches), layout="constrained")
    axes = figure.add_subplot(xlim=(-4, 4), ylim=(-4, 4))
    points = {f"word {number}": place for number, place in enumerate(places)}
    label_nearby(axes, points, {"word 0": {"weight": "bold"}})
    figure.draw_without_rendering()

    assert {text.get_text(): tuple(text.xy) for text in axes.texts} == {k: tuple(v) for k, v in points.items()}
    boxes = [Text.get_window_extent(text) for text in axes.texts]  # Without its line.
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert not any(box.count_contains(axes.transData.transform(places)) for box in boxes)
