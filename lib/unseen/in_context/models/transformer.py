"""The causal transformer that both models share, and its key-value cache."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from unseen.config.schema import Learner
from unseen.in_context.episodes import MOVES
from unseen.in_context.models.steps import Steps

# Turns queries, keys and values, each (batch, heads, tokens, size), into (batch, queries, features).
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


class Cache:
    """What earlier tokens left for later ones: named buffers whose last axis but one is time."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.length = 0
        self._buffers: dict[object, Tensor] = {}

    def extend(self, name: object, new: Tensor) -> Tensor:
        """Write `new` after the cached tokens, and return them all. The model moves `length` on."""
        if name not in self._buffers:
            self._buffers[name] = new.new_zeros(*new.shape[:-2], self.capacity, new.shape[-1])
        end = self.length + new.shape[-2]
        self._buffers[name][..., self.length : end, :] = new
        return self._buffers[name][..., :end, :]

    def select(self, rows: Tensor) -> None:
        self._buffers = {name: buffer[rows] for name, buffer in self._buffers.items()}


def with_past(cache: Cache | None, name: object, new: Tensor) -> Tensor:
    return new if cache is None else cache.extend(name, new)


def ages(queries: int, keys: int) -> Tensor:
    """(queries, keys): how many tokens before each query each key lies. The queries are the last keys."""
    return torch.arange(keys - queries, keys)[:, None] - torch.arange(keys)


class Block(nn.Module):
    def __init__(self, settings: Learner, attended_width: int) -> None:
        super().__init__()
        width = settings.width
        self.heads = settings.heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.out = nn.Linear(attended_width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, x: Tensor, attend: Attend, cache: Cache | None) -> Tensor:
        q, k, v = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = attend(q, with_past(cache, (self, "keys"), k), with_past(cache, (self, "values"), v))
        x = x + self.dropout(self.out(attended))
        return x + self.dropout(self.mlp(x))


class Policy(nn.Module):
    """Maps steps to action logits, (batch, time, 8). With a cache, the steps follow those in it."""

    architecture: str
    tokens_per_step: int
    learns_from_query_only: bool

    def __init__(self, settings: Learner, attended_width: int) -> None:
        super().__init__()
        self.settings = settings
        self.blocks = nn.ModuleList(Block(settings, attended_width) for _ in range(settings.layers))
        self.head = nn.Sequential(nn.LayerNorm(settings.width), nn.Linear(settings.width, len(MOVES)))

    @property
    def max_steps(self) -> int:
        return self.settings.context // self.tokens_per_step

    def forward(self, steps: Steps, cache: Cache | None = None) -> Tensor:
        x, attends = self.read(steps, cache)
        for block, attend in zip(self.blocks, attends, strict=True):
            x = block(x, attend, cache)
        if cache is not None:
            cache.length += x.shape[1]
        return self.head(x[:, self.tokens_per_step - 1 :: self.tokens_per_step])

    def read(self, steps: Steps, cache: Cache | None) -> tuple[Tensor, list[Attend]]:
        """The tokens, (batch, tokens, width), and how each layer attends to them."""
        raise NotImplementedError
