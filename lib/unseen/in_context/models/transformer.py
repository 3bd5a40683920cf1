"""The causal transformer that all models share, and its key-value cache."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.in_context.models.steps import Steps
from unseen.in_context.recipe import ModelConfig

# Turns queries, keys and values, each (batch, heads, tokens, size), into (batch, queries, features).
# The last argument says which of the new tokens the queries are, (batch, queries); None means all.
Attend = Callable[[Tensor, Tensor, Tensor, Tensor | None], Tensor]


class Cache:
    """What earlier tokens left for later ones: named buffers whose last axis but one is time."""

    def __init__(self) -> None:
        self.length = 0
        self._buffers: dict[object, Tensor] = {}
        self.encoded: dict[bytes, Tensor] = {}  # What a costly encoder made of each view so far.
        self.summarized = 0  # The tokens that a recurrent model's state stands for.

    def extend(self, name: object, new: Tensor) -> Tensor:
        """Write `new` after the cached tokens, and return them all. The model moves `length` on."""
        end, buffer = self.length + new.shape[-2], self._buffers.get(name, new[..., :0, :])
        if end > buffer.shape[-2]:
            kept, buffer = buffer[..., : self.length, :], new.new_empty(*new.shape[:-2], end * 3 // 2, new.shape[-1])
            buffer[..., : self.length, :] = kept
            self._buffers[name] = buffer
        buffer[..., self.length : end, :] = new
        return buffer[..., :end, :]

    def __setitem__(self, name: object, rows: Tensor) -> None:
        """Keep a tensor that has a row for each episode, and no axis of time."""
        self._buffers[name] = rows

    def __getitem__(self, name: object) -> Tensor:
        return self._buffers[name]

    def select(self, rows: Tensor) -> None:
        self._buffers = {name: buffer[rows] for name, buffer in self._buffers.items()}

    def drop(self, row: int) -> None:
        """The last row takes its place, so that only one is copied."""
        for name, buffer in self._buffers.items():
            buffer[row] = buffer[-1]
            self._buffers[name] = buffer[:-1]


def with_past(cache: Cache | None, name: object, new: Tensor) -> Tensor:
    return new if cache is None else cache.extend(name, new)


def ages(new: int, keys: int, asked: Tensor | None, device: torch.device) -> Tensor:
    """(batch or 1, queries, keys): how many tokens before each query each key lies. The last `new` keys are new."""
    queries = torch.arange(new, device=device)[None] if asked is None else asked
    return (queries + keys - new)[..., None] - torch.arange(keys, device=device)


def pick(tokens: Tensor, asked: Tensor | None) -> Tensor:
    """(batch, tokens, ...) at the tokens that are asked for."""
    if asked is None:
        return tokens
    starts = tokens.shape[1] * torch.arange(len(tokens), device=tokens.device)[:, None]
    return tokens.flatten(0, 1).index_select(0, (starts + asked).flatten()).unflatten(0, asked.shape)


class ActionEmbedding(nn.Embedding):
    """Its last row is for PAD. It has at least the paper's 32 rows."""

    def __init__(self, actions: int, width: int) -> None:
        super().__init__(max(actions + 1, 32), width)

    def forward(self, actions: Tensor) -> Tensor:
        return super().forward(actions.clamp(max=self.num_embeddings - 1))


class Block(nn.Module):
    def __init__(self, settings: ModelConfig, attended_width: int, mlp_ratio: int) -> None:
        super().__init__()
        width, inner = settings.width, mlp_ratio * settings.width
        self.heads = settings.heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.out = nn.Linear(attended_width, width)
        self.mlp = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, inner), nn.GELU(), nn.Linear(inner, width))
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, x: Tensor, attend: Attend, cache: Cache | None, asked: Tensor | None, every: int = 1) -> Tensor:
        """Of each `every` tokens, only the last goes on after attention."""
        norm, joined = self.qkv[0](x), cast(nn.Linear, self.qkv[1])
        # Three products, not one: only the tokens asked for need a query, and no gradient has to be joined.
        q, k, v = (
            functional.linear(*terms).unflatten(-1, (self.heads, -1)).transpose(1, 2)  # (batch, heads, tokens, size)
            for terms in zip((pick(norm, asked), norm, norm), joined.weight.chunk(3), joined.bias.chunk(3), strict=True)
        )
        k, v = with_past(cache, (self, "keys"), k), with_past(cache, (self, "values"), v)
        read = attend(q, k, v, asked)[:, every - 1 :: every]
        x = pick(x, asked)[:, every - 1 :: every] + self.dropout(self.out(read))
        return x + self.dropout(self.mlp(x))


class Policy(nn.Module):
    """Maps steps to action logits, (batch, time, actions). With a cache, the steps follow those in it."""

    architecture: str
    learns_from_query_only: bool
    reads_projections = False  # In place of frames.
    short = 130  # Steps. Among sequences up to this length, padding costs less than another pass.

    def __init__(
        self, settings: ModelConfig, attended_width: int, tokens_per_step: int, actions: int, mlp_ratio: int = 4
    ) -> None:
        super().__init__()
        self.settings, self.tokens_per_step, self.actions = settings, tokens_per_step, actions
        self.blocks = nn.ModuleList(Block(settings, attended_width, mlp_ratio) for _ in range(settings.layers))
        self.head = nn.Sequential(nn.LayerNorm(settings.width), nn.Linear(settings.width, actions))

    @property
    def max_steps(self) -> int:
        return self.settings.context // self.tokens_per_step

    @property
    def device(self) -> torch.device:
        return next(self.head.parameters()).device

    def forward(
        self, steps: Steps, cache: Cache | None = None, wanted: Tensor | None = None, found: tuple[Tensor, ...] = ()
    ) -> Tensor:
        """`wanted`, (batch, n), names the only steps to score. The last layer then skips the others."""
        x, attends = self.read(steps, cache)
        tokens, each = x.shape[1], self.tokens_per_step
        for block, attend in zip(self.blocks[:-1], attends, strict=False):
            x = block(x, attend, cache, None)
        asked, every = (None, each) if wanted is None else (wanted * each + each - 1, 1)
        x = self.blocks[-1](x, attends[-1], cache, asked, every)
        if cache is not None:
            cache.length += tokens
        return self.head(x)

    # These three prepare a training batch. They use no weight, so a loader's process can run them.

    def noise(self, sequences: int, longest: int, random: torch.Generator) -> Tensor:
        """The random numbers that `vary` needs, a row for each sequence."""
        return torch.empty(sequences, 0)

    def vary(self, steps: Steps, noise: Tensor) -> tuple[Steps, Tensor]:
        """The steps as training shows them, and those of them that it scores."""
        return steps, steps.query if self.learns_from_query_only else steps.valid

    def look_up(self, steps: Steps, wanted: Tensor | None) -> tuple[Tensor, ...]:
        """What `forward` takes as `found`."""
        return ()

    def read(self, steps: Steps, cache: Cache | None) -> tuple[Tensor, list[Attend]]:
        """The tokens, (batch, tokens, width), and how each layer attends to them."""
        raise NotImplementedError
