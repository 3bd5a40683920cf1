"""The encoders of a MiniHack state: the paper's convolutional one, and our linear one."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.in_context.encoders import Encoder, Memo
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.states import CROP, FIELDS, GLYPHS, MESSAGE, STONE

_FREQUENCIES = 32
_MOST_VIEWS = 50_000  # That are remembered in play, at 2 kB each.
_BLANKED = 0.3  # The share of relabelled glyphs that become rock, which also stands for what has not been seen.


class GlyphEncoder(Encoder):
    """What both share: features of the player's `coordinates`, and the relabelling of glyphs in training."""

    reads = FIELDS

    def __init__(self, width: int, coordinates: float, relabelled: float) -> None:
        super().__init__()
        self.coordinates = Coordinates(coordinates, width) if coordinates else None
        self._relabelled = relabelled

    def forward(self, inputs: dict[str, Tensor], memo: Memo | None = None) -> Tensor:
        tokens = self.encode(inputs, memo)
        return tokens + self.coordinates(inputs["status"]) if self.coordinates else tokens

    def encode(self, inputs: dict[str, Tensor], memo: Memo | None) -> Tensor:
        raise NotImplementedError

    def augment(self, sequence: list[Episode], rng: np.random.Generator) -> list[Episode]:
        return with_relabelled_glyphs(sequence, rng) if rng.random() < self._relabelled else sequence


class NetHackEncoder(GlyphEncoder):
    """The NetHack embedding network: convolutions over the view and the message, and an MLP of the status."""

    def __init__(self, glyph_width: int, width: int, coordinates: float = 0.0, relabelled: float = 0.0) -> None:
        super().__init__(width, coordinates, relabelled)
        self.glyph = nn.Embedding(GLYPHS, glyph_width)
        self.view = nn.Sequential(nn.Conv2d(glyph_width, 16, 3), nn.ELU(), nn.Conv2d(16, 8, 3), nn.ELU(), nn.Flatten())
        self.status = nn.Sequential(nn.Linear(29, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        self.character = nn.Embedding(256, 16)
        self.message = nn.Sequential(nn.Conv1d(16, 32, 5), nn.ReLU(), nn.AdaptiveMaxPool1d(1), nn.Flatten())
        self.join = nn.Sequential(nn.Linear(8 * (CROP - 4) ** 2 + 64, width), nn.LayerNorm(width))

    def encode(self, inputs: dict[str, Tensor], memo: Memo | None) -> Tensor:
        glyphs, status = inputs["glyphs"], inputs["status"]
        view = self._recalled(glyphs, memo) if memo is not None and glyphs.is_cpu else self._convolved(glyphs)
        place = status[:, :2] / torch.tensor([20.0, 5.0], device=status.device) - 2
        numbers = self.status(torch.cat([place, status.sign() * status.abs().log1p() / 4], dim=1))
        return self.join(torch.cat([view, numbers, self._words(inputs["message"])], dim=1))

    def _convolved(self, glyphs: Tensor) -> Tensor:
        return self.view[1:](self._first_convolution(glyphs.int()))

    def _recalled(self, glyphs: Tensor, memo: Memo) -> Tensor:
        """A lost agent sees the same few views again and again, so in play the CPU convolves each once."""
        if len(memo) > _MOST_VIEWS:
            memo.clear()
        keys = [view.tobytes() for view in glyphs.numpy()]
        if new := {key: row for row, key in enumerate(keys) if key not in memo}:
            memo.update(zip(new, self._convolved(glyphs[list(new.values())]), strict=True))
        return torch.stack([memo[key] for key in keys])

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


class LinearEncoder(GlyphEncoder):
    """A linear map of the glyph embeddings up to `view` cells from the player."""

    def __init__(self, glyph_width: int, width: int, view: int, coordinates: float, relabelled: float) -> None:
        super().__init__(width, coordinates, relabelled)
        self._near = slice(CROP // 2 - view, CROP // 2 + view + 1)
        self.glyph = nn.Embedding(GLYPHS, glyph_width)
        nn.init.normal_(self.glyph.weight, std=0.1)
        self.view = nn.Linear(glyph_width * (2 * view + 1) ** 2, width)

    def encode(self, inputs: dict[str, Tensor], memo: Memo | None) -> Tensor:
        glyphs = inputs["glyphs"]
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


def with_relabelled_glyphs(sequence: list[Episode], rng: np.random.Generator) -> list[Episode]:
    """A random share of the kinds of glyph become other kinds, alike in every episode."""
    draws, share = rng.random(GLYPHS, np.float32), rng.random()
    table = np.where(
        draws < share, rng.integers(GLYPHS, size=GLYPHS, dtype=np.int16), np.arange(GLYPHS, dtype=np.int16)
    )
    table[draws < _BLANKED * share] = STONE
    return [episode.renamed(table, "glyphs") for episode in sequence]
