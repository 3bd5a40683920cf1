"""Causal softmax attention, with ALiBi (Press et al. 2022) and a sliding window as options.

It has two layouts, which give the same result: a training batch packed into one row, and rows in a key-value `Cache`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from unseen.in_context.encoders import Memo
from unseen.in_context.recipe import Recipe

_BLOCK = 16  # Queries. With fewer, a product is too small to be fast.
_CHUNK = 128  # Queries that skip the keys after the last of them.


# Turns queries, keys and values, each (batch, heads, tokens, size), into (batch, queries, features).
# The last argument says which of the new tokens the queries are, (batch, queries); None means all.
Attend = Callable[[Tensor, Tensor, Tensor, Tensor | None], Tensor]


class Cache:
    """What earlier tokens left for later ones: named buffers whose last axis but one is time."""

    def __init__(self) -> None:
        self.length = 0
        self._buffers: dict[object, Tensor] = {}
        self.memo: Memo = {}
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


class Span(NamedTuple):
    """How one layer weighs a token by its age, which is its distance back from the query."""

    slopes: tuple[float, ...]  # For each head, what a logit loses with each token of age.
    window: int  # Tokens of this age and more are hidden; 0 hides none.

    @classmethod
    def of(cls, settings: Recipe, layer: int) -> Self:
        local = layer < min(settings.local_layers, settings.layers - 1)
        slopes = tuple(0.5**head for head in range(settings.heads)) if local else settings.slopes
        slopes = slopes if settings.positions == "alibi" else ()
        return cls((*slopes, *[0.0] * settings.heads)[: settings.heads], settings.window * local)

    def bias(self, age: Tensor, allowed: Tensor | None, dtype: torch.dtype) -> Tensor:
        """What is added to the logits, (batch, heads or 1, queries, keys). A token always sees itself."""
        hidden = age < 0 if allowed is None else (age < 0) | (~allowed & (age > 0))
        hidden = hidden | (age >= self.window) if self.window else hidden
        mask = torch.zeros(hidden.shape, dtype=dtype, device=age.device).masked_fill_(hidden, -math.inf)[:, None]
        if not any(self.slopes):
            return mask
        return mask - age[:, None].to(dtype) * mask.new_tensor(self.slopes)[:, None, None]


class Packing(NamedTuple):
    """Where the tokens of a padded batch lie, once its real tokens are joined into one row."""

    steps: Tensor  # The real steps, as indices into the flattened batch.
    tokens: Tensor  # Likewise, the real tokens.
    position: Tensor  # Of each real token, in its own sequence.
    rows: Tensor  # (batch, tokens): each token's index in the row. Padding repeats the last real token before it.

    @classmethod
    def of(cls, valid: Tensor, tokens_per_step: int) -> Self:
        real = valid.repeat_interleave(tokens_per_step, dim=1)
        steps, tokens = (each.flatten().nonzero()[:, 0] for each in (valid, real))
        return cls(steps, tokens, tokens % real.shape[1], real.flatten().cumsum(0).view_as(real) - 1)


def packed_attention(span: Span, packing: Packing, q: Tensor, k: Tensor, v: Tensor, asked: Tensor | None) -> Tensor:
    """An `Attend` for one packed row. `asked` has equally many tokens of each sequence, one sequence after another."""
    q, k, v = (each[0].transpose(0, 1) for each in (q, k, v))  # Each (tokens, heads, size).
    if span.window:
        return _in_blocks(span, packing.position, q, k, v).flatten(1)[None]
    batch, length = packing.rows.shape

    def by_sequence(x: Tensor, spread: bool = True) -> Tensor:
        x = x.index_select(0, packing.rows.flatten()) if spread else x
        return x.unflatten(0, (batch, -1)).transpose(1, 2)  # (batch, heads, tokens, size)

    q, k, v = by_sequence(q, asked is None), by_sequence(k), by_sequence(v)
    queries = torch.arange(length, device=q.device)[None] if asked is None else packing.position[asked].view(batch, -1)
    if in_chunks(q, length):
        chunks = zip(q.split(_CHUNK, dim=2), queries.split(_CHUNK, dim=1), strict=True)
        read = torch.cat([_causal(span, each, k, v, places, int(places.max()) + 1) for each, places in chunks], dim=2)
    elif asked is None and not any(span.slopes):  # Padding comes last, so causality hides it.
        read = functional.scaled_dot_product_attention(q, k, v, is_causal=True)  # A GPU's fastest kernel.
    else:
        read = _causal(span, q, k, v, queries, length)
    read = read.transpose(1, 2).flatten(2).flatten(0, 1)
    return (read.index_select(0, packing.tokens) if asked is None else read)[None]


def in_chunks(x: Tensor, length: int) -> bool:
    """The CPU's kernel computes most of a causal square and then hides half, so long sequences go a chunk at a time."""
    return x.is_cpu and not torch.compiler.is_compiling() and length > 2 * _CHUNK


def _causal(span: Span, q: Tensor, k: Tensor, v: Tensor, places: Tensor, keys: int) -> Tensor:
    """The queries at `places`, (batch or 1, queries), on the first `keys`. Each one's bias is a slice of one row."""
    by_age = span.bias(torch.arange(keys - 1, -keys, -1, device=q.device)[None, None], None, q.dtype)[0, :, 0]
    bias = by_age.unfold(1, keys, 1)[:, keys - 1 - places].transpose(0, 1)
    return functional.scaled_dot_product_attention(q, k[:, :, :keys], v[:, :, :keys], bias)


def _in_blocks(span: Span, position: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """A block of queries needs only its own keys and the last few of the block before, so the cost is linear."""
    count, size, reach = len(q), max(span.window, _BLOCK), span.window - 1

    def blocks(x: Tensor) -> Tensor:
        return functional.pad(x, (0, 0) * (x.ndim - 1) + (0, -count % size)).unflatten(0, (-1, size))

    starts = torch.arange(0, count, size, device=q.device)[:, None]
    keys = (starts + torch.arange(-reach, size, device=q.device)).clamp(0, count - 1)  # (blocks, reach + size)
    k, v = (each.index_select(0, keys.flatten()).unflatten(0, keys.shape) for each in (k, v))
    age = ages(size, reach + size, None, q.device)
    bias = span.bias(age, age <= blocks(position)[..., None], q.dtype)
    q, k, v = (each.transpose(1, 2) for each in (blocks(q), k, v))
    read = functional.scaled_dot_product_attention(q, k, v, bias)
    return read.transpose(1, 2).flatten(0, 1)[:count]


def cached_attention(
    span: Span, valid: Tensor, new: int, q: Tensor, k: Tensor, v: Tensor, asked: Tensor | None
) -> Tensor:
    """An `Attend` for the last `new` tokens of a cache. `valid`, (batch, keys), is False on padding."""
    if span.window:
        recent = slice(-(new + span.window - 1), None)
        valid, k, v = valid[:, recent], k[:, :, recent], v[:, :, recent]
    bias = span.bias(ages(new, valid.shape[1], asked, q.device), valid[:, None], q.dtype)
    return functional.scaled_dot_product_attention(q, k, v, bias).transpose(1, 2).flatten(2)
