"""The encoders of a state, for MiniHack and for Procgen: the paper's convolutional ones, and our cheaper ones."""

import math
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.envs.procgen.games import FRAME
from unseen.in_context.episodes import CROP, GLYPHS, MESSAGE
from unseen.in_context.projection import FEATURES

_FREQUENCIES = 32
_SCALES = 1.0, 5.0  # The least and the most spread, in radians, of the angle of a frame's feature.
_MOST_VIEWS = 50_000  # That are remembered in play, at 2 kB each.

Encoded = dict[bytes, Tensor]


class StateEncoder(nn.Module):
    """The NetHack embedding network: convolutions over the view and the message, and an MLP of the status."""

    def __init__(self, glyph_width: int, width: int) -> None:
        super().__init__()
        self.glyph = nn.Embedding(GLYPHS, glyph_width)
        self.view = nn.Sequential(nn.Conv2d(glyph_width, 16, 3), nn.ELU(), nn.Conv2d(16, 8, 3), nn.ELU(), nn.Flatten())
        self.status = nn.Sequential(nn.Linear(29, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        self.character = nn.Embedding(256, 16)
        self.message = nn.Sequential(nn.Conv1d(16, 32, 5), nn.ReLU(), nn.AdaptiveMaxPool1d(1), nn.Flatten())
        self.join = nn.Sequential(nn.Linear(8 * (CROP - 4) ** 2 + 64, width), nn.LayerNorm(width))

    def forward(self, glyphs: Tensor, status: Tensor, message: Tensor, encoded: Encoded | None = None) -> Tensor:
        view = self._recalled(glyphs, encoded) if encoded is not None and glyphs.is_cpu else self._convolved(glyphs)
        place = status[:, :2] / torch.tensor([20.0, 5.0], device=status.device) - 2
        numbers = self.status(torch.cat([place, status.sign() * status.abs().log1p() / 4], dim=1))
        return self.join(torch.cat([view, numbers, self._words(message)], dim=1))

    def _convolved(self, glyphs: Tensor) -> Tensor:
        return self.view[1:](self._first_convolution(glyphs.int()))

    def _recalled(self, glyphs: Tensor, encoded: Encoded) -> Tensor:
        """A lost agent sees the same few views again and again, so in play the CPU convolves each once."""
        if len(encoded) > _MOST_VIEWS:
            encoded.clear()
        keys = [view.tobytes() for view in glyphs.numpy()]
        if new := {key: row for row, key in enumerate(keys) if key not in encoded}:
            encoded.update(zip(new, self._convolved(glyphs[list(new.values())]), strict=True))
        return torch.stack([encoded[key] for key in keys])

    def _first_convolution(self, glyphs: Tensor) -> Tensor:
        """A batch has few different glyphs, so the CPU folds their embeddings into the kernel, and convolves marks.

        That is the same sum over fewer channels, and it needs no gradient for its input.
        """
        layer = cast(nn.Conv2d, self.view[0])
        if glyphs.is_cpu and len(kinds := glyphs.flatten().bincount().nonzero()[:, 0]) <= layer.in_channels:
            marks = (glyphs[..., None] == kinds.int()).float().permute(0, 3, 1, 2)
            return functional.conv2d(marks, torch.einsum("oihw,ki->okhw", layer.weight, self.glyph(kinds)), layer.bias)
        return layer(self.glyph(glyphs).permute(0, 3, 1, 2))

    def _words(self, message: Tensor) -> Tensor:
        """A batch has only a handful of different messages, so the CPU encodes each once."""
        first: np.ndarray | slice = slice(None)
        which: np.ndarray | slice = slice(None)
        if message.is_cpu:
            _, first, which = np.unique(message.numpy().view(f"V{MESSAGE}"), return_index=True, return_inverse=True)
            which = which.ravel()
        return self.message(self.character(message[first].int()).transpose(1, 2))[which]


class LinearEncoder(nn.Module):
    """A linear map of the glyph embeddings up to `view` cells from the player."""

    def __init__(self, glyph_width: int, width: int, view: int) -> None:
        super().__init__()
        self._near = slice(CROP // 2 - view, CROP // 2 + view + 1)
        self.glyph = nn.Embedding(GLYPHS, glyph_width)
        nn.init.normal_(self.glyph.weight, std=0.1)
        self.view = nn.Linear(glyph_width * (2 * view + 1) ** 2, width)

    def forward(self, glyphs: Tensor, *unread: object) -> Tensor:
        near = glyphs[:, self._near, self._near].flatten().long()
        return self.view(3 * self.glyph.weight.index_select(0, near).view(len(glyphs), -1))


class Coordinates(nn.Module):
    """A linear map of random Fourier features (Tancik et al. 2020) of the status line's x and y."""

    frequencies: Tensor

    def __init__(self, scale: float, width: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", scale * torch.randn(2, _FREQUENCIES))
        self.out = nn.Linear(2 * _FREQUENCIES, width, bias=False)
        nn.init.orthogonal_(self.out.weight, 1.4)

    def forward(self, status: Tensor) -> Tensor:
        angles = status[:, :1] * self.frequencies[0] + status[:, 1:2] * self.frequencies[1]  # Never in bfloat16.
        return self.out(torch.cat([angles.sin(), angles.cos()], dim=1))


class ProjectionEncoder(nn.Module):
    """Random Fourier features of a frame's projection, with nothing to learn.

    The projection is scaled to one length, since games differ in how much of a frame moves. Read directly, successive
    frames are so alike that attention does not learn to tell them apart.
    """

    frequencies: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        directions = functional.normalize(torch.randn(3 * FEATURES, math.ceil(width / 2)), dim=0)
        least, most = map(math.log10, _SCALES)
        self.register_buffer("frequencies", directions * torch.logspace(least, most, directions.shape[1]))
        self._width = width

    def forward(self, projection: Tensor) -> Tensor:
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


class FrameEncoder(nn.Module):
    """Three convolutions, which leave 4 × 4 places, and a projection."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.first = Patches(4, FRAME[2], channels)
        self.rest = nn.Sequential(
            *(nn.ReLU(), nn.Conv2d(channels, 2 * channels, 3, 2, 1)),
            *(nn.ReLU(), nn.Conv2d(2 * channels, 2 * channels, 3, 2, 1)),
            *(nn.ReLU(), nn.Flatten(), nn.Linear(32 * channels, width), nn.LayerNorm(width)),
        )

    def forward(self, frames: Tensor) -> Tensor:
        """(frames, 64, 64, 3) bytes."""
        return self.rest(self.first(frames).permute(0, 3, 1, 2))
