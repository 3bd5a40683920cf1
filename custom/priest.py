"""An expert for MiniHack-Pray-Fixed-v0, which needs more than the eight moves. docs/extending.md records it."""

import numpy as np

NORTH_WEST, PRAY = 7, 50
YES = NORTH_WEST  # Both press the key "y".


class Priest:
    """Walks to the altar, prays, and confirms."""

    def __init__(self, demonstrations: list[dict[str, np.ndarray]], rng: np.random.Generator) -> None:
        self.plan = iter([NORTH_WEST, NORTH_WEST, PRAY, YES])

    def act(self, state: dict[str, np.ndarray]) -> int:
        return next(self.plan, NORTH_WEST)
