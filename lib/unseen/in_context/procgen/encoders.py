"""The encoders of a Procgen frame: the paper's convolutional one, and our frozen projection."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.envs.procgen.games import FRAME, STATE
from unseen.in_context.encoders import Encoder, Memo
from unseen.in_context.episodes import Episode, State
from unseen.in_context.procgen.projection import FEATURES, project

_SCALES = 1.0, 5.0  # The least and the most spread, in radians, of the angle of a frame's feature.


class ProjectionEncoder(Encoder):
    """Random Fourier features of a frame's projection, with nothing to learn.

    The projection is scaled to one length, since games differ in how much of a frame moves. Read directly, successive
    frames are so alike that attention does not learn to tell them apart.
    """

    reads = STATE
    frequencies: Tensor

    def __init__(self, width: int, recoloured: float) -> None:
        super().__init__()
        directions = functional.normalize(torch.randn(3 * FEATURES, math.ceil(width / 2)), dim=0)
        least, most = map(math.log10, _SCALES)
        self.register_buffer("frequencies", directions * torch.logspace(least, most, directions.shape[1]))
        self._width, self._recoloured = width, recoloured

    def inputs(self, states: State, first: State) -> State:
        """The projection of each frame's difference from its episode's first, which removes the backdrop."""
        return {"projection": project(states["frame"]) - project(first["frame"])}

    def augment(self, sequence: list[Episode], rng: np.random.Generator) -> list[Episode]:
        return with_recoloured_frames(sequence, rng) if rng.random() < self._recoloured else sequence

    def forward(self, inputs: dict[str, Tensor], memo: Memo | None = None) -> Tensor:
        projection = inputs["projection"]
        with torch.autocast(projection.device.type, enabled=False):  # An angle needs more digits than bfloat16 has.
            angles = functional.rms_norm(projection.flatten(1), [3 * FEATURES], eps=1.0) @ self.frequencies
        return math.sqrt(2) * torch.cat([angles.sin(), angles.cos()], dim=1)[:, : self._width]


class Patches(nn.Linear):
    """A convolution whose stride is its size, with channels last. As one product it trains several times as fast."""

    def __init__(self, size: int, before: int, channels: int) -> None:
        super().__init__(size * size * before, channels)
        self._size = size

    def forward(self, pictures: Tensor) -> Tensor:
        count, across = len(pictures), pictures.shape[1] // self._size
        patches = pictures.reshape(count, across, self._size, across, -1).transpose(2, 3).flatten(3)
        return super().forward(patches.float().sub_(128).div_(64))


class FrameEncoder(Encoder):
    """Three convolutions, which leave 4 × 4 places, and a projection."""

    reads = STATE

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.first = Patches(4, FRAME[2], channels)
        self.rest = nn.Sequential(
            *(nn.ReLU(), nn.Conv2d(channels, 2 * channels, 3, 2, 1)),
            *(nn.ReLU(), nn.Conv2d(2 * channels, 2 * channels, 3, 2, 1)),
            *(nn.ReLU(), nn.Flatten(), nn.Linear(32 * channels, width), nn.LayerNorm(width)),
        )

    def forward(self, inputs: dict[str, Tensor], memo: Memo | None = None) -> Tensor:
        return self.rest(self.first(inputs["frame"]).permute(0, 3, 1, 2))


def with_recoloured_frames(sequence: list[Episode], rng: np.random.Generator) -> list[Episode]:
    """The colours of projected frames are turned or mirrored at random, alike in every episode. Distances stay."""
    mix = (np.linalg.qr(rng.standard_normal((3, 3)))[0] * rng.choice([-1, 1], 3)).astype(np.float32)
    return [each.with_steps(projection=mix @ each.steps["projection"]) for each in sequence]
