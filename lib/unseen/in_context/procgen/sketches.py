"""Sketches of frames: short vectors whose distances are nearly those between the pixels."""

import functools

import numpy as np

from unseen.config.seeds import generator

WIDTH = 384


def sketch(values: np.ndarray) -> np.ndarray:
    """(frames, WIDTH), by a count sketch (Charikar et al. 2002). A squared distance is off by about 7%."""
    order, signs = _shuffle(values.shape[1])
    return np.einsum("fgw,gw->fw", values.take(order, axis=1).astype(np.float32), signs)


class SketchIndex:
    """Sketches, kept so that the squared distances to them take one product."""

    def __init__(self, sketches: np.ndarray) -> None:
        self._centre = sketches.mean(0)  # Far from the origin, rounding would swamp small distances.
        self._rows = sketches - self._centre
        self._norms = np.einsum("fw,fw->f", self._rows, self._rows)

    def distances(self, sketches: np.ndarray) -> np.ndarray:
        """(sketches, those in the index)"""
        rows = sketches - self._centre
        return np.maximum(np.einsum("fw,fw->f", rows, rows)[:, None] + self._norms - 2 * rows @ self._rows.T, 0)


@functools.cache
def _shuffle(size: int) -> tuple[np.ndarray, np.ndarray]:
    rng = generator("sketch", size)
    return rng.permutation(size).reshape(-1, WIDTH), rng.choice(np.array([-1, 1], np.float32), (size // WIDTH, WIDTH))
