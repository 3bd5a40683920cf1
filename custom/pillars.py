"""A layout for hidden rules, as an example."""

import numpy as np

from unseen.extras.rules.layouts import Layout


class Pillars(Layout):
    """A room with four pillars, and one or two objects that do not matter."""

    clutter = (1, 2)

    def plan(self, rng: np.random.Generator) -> list[str]:
        return [".....", ".|.|.", ".....", ".|.|.", "....."]
