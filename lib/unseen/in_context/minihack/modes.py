"""The paper's four modes: the quarters of the plane of in-context action accuracy and return."""

import numpy as np
import pandas as pd

MODES = {  # By whether accuracy is high, and whether return is.
    (True, True): "in-context learning",
    (False, True): "in-weights learning",
    (True, False): "unforgiving environment",
    (False, False): "distributional drift",
}
_EXAMPLES = {
    "in-context learning": ["Labyrinth-Small", "Memento-F2"],
    "in-weights learning": ["MazeWalk-15x15", "MazeWalk-45x19"],
    "unforgiving environment": ["River-Narrow", "Memento-F4"],
    "distributional drift": ["LavaCrossingS9N2", "HideNSeek-Big"],
}
PUBLISHED = pd.Series({f"MiniHack-{name}-v0": mode for mode, names in _EXAMPLES.items() for name in names})


def depths(points: pd.DataFrame, high: float) -> pd.Series:
    """For each mode, how far inside its quarter the deepest point lies. It is negative if no point lies there."""
    above = points[["accuracy", "return"]].to_numpy() - high
    return pd.Series({mode: np.where(sides, above, -above).min(axis=1).max() for sides, mode in MODES.items()})
