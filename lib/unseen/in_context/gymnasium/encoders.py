"""The default encoder of a Gymnasium state: a network for each of its parts, whose outputs are added."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from unseen.errors import UnseenError
from unseen.in_context.encoders import Encoder, Memo
from unseen.in_context.episodes import State
from unseen.in_context.gymnasium.spaces import Part

_LEAST_CELL_WIDTH = 3
_FREQUENCIES = 32
_CHANNELS, _PLACES = 16, 4


class Symbols(nn.Module):
    """A linear map of an embedding of each cell. In a grid, the cells of one channel share their embeddings."""

    offsets: Tensor

    def __init__(self, part: Part, width: int) -> None:
        super().__init__()
        cells, channels = math.prod(part.shape), part.shape[-1] if len(part.shape) % 2 else 1
        cell_width = max(math.ceil(width / cells), _LEAST_CELL_WIDTH)
        self.register_buffer("offsets", torch.arange(cells) % channels * part.symbols - part.lowest, persistent=False)
        self.symbol = nn.Embedding(channels * part.symbols, cell_width)
        self.out = nn.Linear(cells * cell_width, width)

    def forward(self, values: Tensor) -> Tensor:
        rows = values.reshape(len(values), -1).long() + self.offsets
        return self.out(self.symbol.weight.index_select(0, rows.flatten()).view(len(values), -1))


class Standardized(nn.Module):
    """Subtracts the mean of the training data, and divides by its spread."""

    mean: Tensor
    spread: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    def calibrate(self, values: np.ndarray) -> None:
        axis = 0 if self.mean.ndim else None
        spread = values.std(axis, dtype=np.float64)
        self.mean.copy_(torch.as_tensor(values.mean(axis, dtype=np.float64)))
        self.spread.copy_(torch.as_tensor(np.where(spread > 0, spread, 1.0)))

    def forward(self, values: Tensor) -> Tensor:
        return (values.float() - self.mean) / self.spread


class Numbers(nn.Module):
    """A linear map of standardized numbers, and of random Fourier features of them, which tell near states apart."""

    frequencies: Tensor

    def __init__(self, part: Part, width: int) -> None:
        super().__init__()
        count = math.prod(part.shape)
        self.standardized = Standardized(part.shape)
        self.register_buffer("frequencies", 2 * torch.randn(count, _FREQUENCIES) / math.sqrt(count))
        self.out = nn.Linear(count + 2 * _FREQUENCIES, width)

    def forward(self, values: Tensor) -> Tensor:
        numbers = self.standardized(values).reshape(len(values), -1)
        with torch.autocast(values.device.type, enabled=False):  # An angle needs more digits than bfloat16 has.
            angles = numbers @ self.frequencies
        return self.out(torch.cat([numbers, angles.sin(), angles.cos()], dim=1))


class Image(nn.Module):
    """Three convolutions, pooled to 4 × 4 places, and a projection."""

    def __init__(self, part: Part, width: int) -> None:
        super().__init__()
        self._shape = (*part.shape, 1)[:3]
        self._channel_axis = 1 if self._shape[0] < self._shape[2] else 3
        self.standardized = Standardized(())
        self.layers = nn.Sequential(
            *(nn.Conv2d(self._shape[self._channel_axis - 1], _CHANNELS, 4, 4), nn.ReLU()),
            *(nn.Conv2d(_CHANNELS, 2 * _CHANNELS, 3, 2, 1), nn.ReLU()),
            *(nn.Conv2d(2 * _CHANNELS, 2 * _CHANNELS, 3, 2, 1), nn.ReLU()),
            *(nn.AdaptiveAvgPool2d(_PLACES), nn.Flatten()),
            *(nn.Linear(2 * _CHANNELS * _PLACES**2, width), nn.LayerNorm(width)),
        )

    def forward(self, values: Tensor) -> Tensor:
        return self.layers(self.standardized(values).reshape(-1, *self._shape).movedim(self._channel_axis, 1))


class PartsEncoder(Encoder):
    def __init__(self, parts: Sequence[Part], width: int) -> None:
        super().__init__()
        networks = {"symbols": Symbols, "numbers": Numbers, "image": Image}
        self.parts, self.reads = tuple(parts), {part.name: (part.dtype, part.shape) for part in parts}
        self.networks = nn.ModuleList(networks[part.kind](part, width) for part in parts)

    def forward(self, inputs: dict[str, Tensor], memo: Memo | None = None) -> Tensor:
        tokens = [network(inputs[part.name]) for part, network in zip(self.parts, self.networks, strict=True)]
        return torch.stack(tokens).sum(0)

    def inputs(self, states: State, first: State) -> State:
        return {part.name: _checked(part, states[part.name]) for part in self.parts}

    def calibrate(self, states: State) -> None:
        for part, network in zip(self.parts, self.networks, strict=True):
            if isinstance(network, Numbers | Image):
                network.standardized.calibrate(_checked(part, states[part.name]))


def _checked(part: Part, values: np.ndarray) -> np.ndarray:
    if part.kind == "symbols":
        last = part.lowest + part.symbols - 1
        if outside := [each for each in (int(values.min()), int(values.max())) if not part.lowest <= each <= last]:
            raise UnseenError(
                f"`{part.name}` holds {outside[0]}, and this model knows only its values from {part.lowest} to {last}. "
                "Train it on a task whose space has that value."
            )
    elif values.dtype.kind == "f" and not np.isfinite(values).all():
        raise UnseenError(f"`{part.name}` holds a value that is not a finite number, which a model cannot read.")
    return values
