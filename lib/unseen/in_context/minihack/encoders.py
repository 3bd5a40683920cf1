"""The encoders of a MiniHack state: the paper's convolutional one, and our linear one."""

import math
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.in_context.encoders import Encoder, Memo
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.states import CROP, FIELDS, GLYPHS, STONE

_FREQUENCIES = 32
_VIEW_FEATURES = 8 * (CROP - 4) ** 2
_MOST_VIEWS = 50_000  # That are remembered in play.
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
        self.join = nn.Sequential(nn.Linear(_VIEW_FEATURES + 64, width), nn.LayerNorm(width))

    def encode(self, inputs: dict[str, Tensor], memo: Memo | None) -> Tensor:
        """`join` is linear, so the view's share of it is computed with the view, once for each that differs."""
        glyphs, status, (linear, norm) = inputs["glyphs"], inputs["status"], self.join
        if memo is not None and glyphs.is_cpu:
            view = self._recalled(glyphs, memo)
        else:
            view = _once_for_each(self._convolved, glyphs)
        place = status[:, :2] / torch.tensor([20.0, 5.0], device=status.device) - 2
        numbers = self.status(torch.cat([place, status.sign() * status.abs().log1p() / 4], dim=1))
        others = torch.cat([numbers, _once_for_each(self._words, inputs["message"])], dim=1)
        assert isinstance(linear, nn.Linear)
        return norm(view + functional.linear(others, linear.weight[:, _VIEW_FEATURES:], linear.bias))

    def _convolved(self, glyphs: Tensor) -> Tensor:
        weight = cast(nn.Linear, self.join[0]).weight[:, :_VIEW_FEATURES]
        return functional.linear(self.view(self.glyph(glyphs.int()).permute(0, 3, 1, 2)), weight)

    def _recalled(self, glyphs: Tensor, memo: Memo) -> Tensor:
        """A lost agent sees the same few views again and again, so in play the CPU convolves each once."""
        if len(memo) > _MOST_VIEWS:
            memo.clear()
        keys = [view.tobytes() for view in glyphs.numpy()]
        if new := {key: row for row, key in enumerate(keys) if key not in memo}:
            memo.update(zip(new, _in_few_sizes(self._convolved, glyphs, list(new.values())), strict=True))
        return torch.stack([memo[key] for key in keys])

    def _words(self, message: Tensor) -> Tensor:
        return self.message(self.character(message.int()).transpose(1, 2))


def _once_for_each(encode: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """A level's episodes share most of their views and messages, so the CPU encodes only the rows that differ."""
    if not rows.is_cpu:
        return encode(rows)
    flat = rows.flatten(1).contiguous().numpy()
    _, first, which = np.unique(flat.view(f"V{flat[0].nbytes}")[:, 0], return_index=True, return_inverse=True)
    return _in_few_sizes(encode, rows, first).index_select(0, torch.from_numpy(which))


def _in_few_sizes(encode: Callable[[Tensor], Tensor], rows: Tensor, chosen: Sequence[int] | np.ndarray) -> Tensor:
    """The CPU compiles a convolution for each size of batch, so the `chosen` rows are padded to one of a few."""
    unit = max(2 ** (len(chosen).bit_length() - 3), 4)
    return encode(rows[np.resize(chosen, math.ceil(len(chosen) / unit) * unit)])[: len(chosen)]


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
