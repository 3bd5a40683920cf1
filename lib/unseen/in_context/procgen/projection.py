"""Random projections of frames, which nearly keep the distances between them."""

import functools

import numpy as np
from PIL import Image

from unseen.config.seeds import generator

FEATURES = 128  # Of each colour channel.
_SIDE = 32  # Of a frame, once each block of 2 × 2 pixels is averaged.
_BLOCKS = (1, 2, 4)  # The sides of the patterns' squares. With coarse ones, a view that has scrolled is still near.


def project(frames: np.ndarray) -> np.ndarray:
    """(frames, channels, FEATURES). Every channel has the same patterns, so a mix of colours is a mix of channels."""
    channels = halved(frames).reshape(len(frames), -1, 3).transpose(0, 2, 1).astype(np.float32, order="C")
    return (channels.reshape(-1, _SIDE**2) @ _patterns()).reshape(len(frames), 3, FEATURES)


def halved(frames: np.ndarray) -> np.ndarray:
    """Each block of 2 × 2 pixels as its mean."""
    count, side = frames.shape[:2]
    tall = Image.fromarray(frames.reshape(count * side, side, 3))
    return np.asarray(tall.reduce(2)).reshape(count, side // 2, side // 2, 3)


@functools.cache
def _patterns() -> np.ndarray:
    """Sums of random signs. Whole numbers of this size add up exactly, so equal frames have a difference of 0."""
    rng, total = generator("projection"), np.zeros((_SIDE, _SIDE, FEATURES), np.float32)
    for block in _BLOCKS:
        signs = rng.choice([-1, 1], (_SIDE // block, _SIDE // block, FEATURES))
        total += signs.repeat(block, 0).repeat(block, 1)
    return total.reshape(-1, FEATURES)
