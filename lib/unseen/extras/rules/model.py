"""The transformer with a token for each object in view, in place of one for the whole state.

An object is anything but rock, wall and bare floor. Its token holds its glyph, its offset from the player and, in a
demonstration, the step's action. It also sees the walls near the player, and those beside its own cell.
The layers take turns: one attends within a step, and the next to the demonstrations.
"""

import functools
from typing import NamedTuple, Self, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.extras.rules.agent import ObjectAgent
from unseen.extras.rules.recipe import ObjectSettings
from unseen.extras.rules.sequences import ObjectSampler
from unseen.extras.rules.views import BARE
from unseen.extras.rules.walls import Paths, Walls, walls_in
from unseen.in_context.attention import Cache
from unseen.in_context.minihack.states import CROP, FIELDS, GLYPHS, MOVES
from unseen.in_context.model import Block, Policy, pick
from unseen.in_context.steps import Steps

_PLAYER = CROP // 2 * (CROP + 1)  # Its cell in a flattened view.


class Tokens(NamedTuple):
    """The tokens of many steps in one row, in the order of their steps."""

    x: Tensor  # (tokens, width)
    step: Tensor  # Of each, as an index into the flattened batch.
    is_player: Tensor

    def where(self, chosen: Tensor) -> Self:
        index = chosen.nonzero()[:, 0]
        return type(self)(*(field.index_select(0, index) for field in self))

    def by_sequence(self, batch: int, time: int) -> list[Tensor]:
        return list(self.x.split((self.step // time).bincount(minlength=batch).tolist()))


class ObjectModel(Policy):
    """A step of the episode being played reads the demonstrations, and none of that episode's earlier steps.

    Glyphs have fixed random embeddings, so one that training never showed is like any other.
    """

    settings: ObjectSettings
    reads = FIELDS
    scores_last_episode = True
    sampler = ObjectSampler
    agent = ObjectAgent
    short = 1000  # No layer sees the padding of a sequence.
    glyph: Tensor
    offsets: Tensor
    is_object: Tensor

    def __init__(self, settings: ObjectSettings) -> None:
        super().__init__(settings, settings.width, 1, len(MOVES), settings.mlp_ratio)
        self.muon_rate = settings.muon_rate
        width, rest = settings.width, settings.width - settings.glyph_width
        self.register_buffer("glyph", torch.randn(GLYPHS, settings.glyph_width))
        self.register_buffer("offsets", _offset_features(), persistent=False)
        self.register_buffer("is_object", ~torch.isin(torch.arange(GLYPHS), torch.tensor(BARE)), persistent=False)
        hidden = settings.place_width or width
        self.offset = nn.Sequential(nn.Linear(self.offsets.shape[1], hidden), nn.GELU(), nn.Linear(hidden, rest))
        self.walls = Walls(settings.wall_view, hidden) if settings.wall_view else None
        self.paths = Paths(rest) if settings.paths else None
        self.action = nn.Embedding(len(MOVES) + 1, rest)  # The last is for a step whose action is not shown.
        for layer in range(1, settings.layers, 2):
            self.blocks[layer] = CrossBlock(settings)
        # At first each layer changes little, so that a token reaches the demonstrations with its glyph intact.
        with torch.no_grad():
            cast(nn.Linear, self.offset[-1]).weight.mul_(2)
            self.action.weight.mul_(0.7)
            cast(Block, self.blocks[0]).out.weight.mul_(0.1)
            for block in self.blocks:
                cast(nn.Linear, cast(Block, block).mlp[-1]).weight.mul_(0.1)

    def forward(
        self, steps: Steps, cache: Cache | None = None, wanted: Tensor | None = None, indices: tuple[Tensor, ...] = ()
    ) -> Tensor:
        """The steps of demonstrations get logits of 0."""
        (batch, time), tokens, query = steps.valid.shape, self.encode(steps), steps.query.flatten()
        own, shown = tokens.where(query[tokens.step]), tokens.where(~query[tokens.step])
        logits = self.decide(own, own.step // time, shown.by_sequence(batch, time))
        logits = logits.new_zeros(batch * time, len(MOVES)).index_copy(0, own.step[own.is_player], logits)
        return pick(logits.view(batch, time, -1), wanted)

    def encode(self, steps: Steps) -> Tokens:
        """After the first layer, which sees each step alone."""
        glyphs = steps.state["glyphs"].flatten(0, 1).flatten(1).int()
        kept = self.is_object.index_select(0, glyphs.flatten()).view_as(glyphs)
        kept[:, _PLAYER] = True
        step, cell = (kept & steps.valid.reshape(-1, 1)).nonzero().unbind(1)
        action = steps.action.masked_fill(steps.query, len(MOVES)).flatten()[step]
        walls, where = walls_in(glyphs), self.offset[0](self.offsets).index_select(0, cell)
        place = self.offset[1:](where + self.walls(walls, step, cell) if self.walls else where) + self.action(action)
        place = place + self.paths(walls, step, cell, action.long()) if self.paths else place
        x = torch.cat([self.glyph[glyphs[step, cell]], place], dim=1)
        return Tokens(_within_steps(self.blocks[0], x, step) if len(x) else x, step, cell == _PLAYER)

    def decide(self, own: Tokens, sequence: Tensor, shown: list[Tensor]) -> Tensor:
        """The logits of each step of `own`. `sequence` says which of `shown` each token reads, in rising order."""
        x, sizes = own.x, sequence.bincount(minlength=len(shown)).tolist()
        for layer in range(1, len(self.blocks), 2):
            asked = own.is_player.nonzero()[:, 0] if layer + 2 == len(self.blocks) else None
            x = _within_steps(self.blocks[layer + 1], self.blocks[layer](x, sizes, shown), own.step, asked)
        return self.head(x)


class CrossBlock(nn.Module):
    """Attention to the demonstrations. Queries and keys share one projection, as in Reformer (Kitaev et al. 2020).

    So a token attends to its like from the first update on, and no plateau has to be crossed to learn that.
    """

    def __init__(self, settings: ObjectSettings) -> None:
        super().__init__()
        width, inner, self.heads = settings.width, settings.mlp_ratio * settings.width, settings.heads
        self.norm, self.out, self.dropout = nn.LayerNorm(width), nn.Linear(width, width), nn.Dropout(settings.dropout)
        self.key, self.value = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.mlp = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, inner), nn.GELU(), nn.Linear(inner, width))
        with torch.no_grad():
            self.key.weight.mul_(3)

    def forward(self, x: Tensor, sizes: list[int], shown: list[Tensor]) -> Tensor:
        """`x` has so many tokens of each sequence. Each may also attend to an empty token, as it must with no other."""
        memory = self.norm(torch.cat([functional.pad(each, (0, 0, 1, 0)) for each in shown]))
        counts = [len(each) + 1 for each in shown]
        projected = (self.key(self.norm(x)), sizes), (self.key(memory), counts), (self.value(memory), counts)
        q, k, v = (
            each.unflatten(1, (self.heads, -1)).transpose(0, 1)[None].split(lengths, dim=2)  # (1, heads, tokens, size)
            for each, lengths in projected
        )
        read = [functional.scaled_dot_product_attention(*each) for each in zip(q, k, v, strict=True)]
        x = x + self.dropout(self.out(torch.cat(read, dim=2)[0].transpose(0, 1).flatten(1)))
        return x + self.dropout(self.mlp(x))


def _within_steps(block: nn.Module, x: Tensor, step: Tensor, asked: Tensor | None = None) -> Tensor:
    """A layer in which each token sees those of its own step. `asked` has one token of each step."""
    sizes = step.unique_consecutive(return_counts=True)[1]
    real = torch.arange(int(sizes.max()), device=x.device) < sizes[:, None]  # (steps, most tokens in one)
    return block(x[None], functools.partial(_attend, real), None, None if asked is None else asked[None])[0]


def _attend(real: Tensor, q: Tensor, k: Tensor, v: Tensor, asked: Tensor | None) -> Tensor:
    members = real.flatten().cumsum(0) - 1  # Padding repeats the last real token before it.

    def by_step(x: Tensor, spread: bool = True) -> Tensor:
        x = x[0].transpose(0, 1)
        return (x.index_select(0, members) if spread else x).unflatten(0, (len(real), -1)).transpose(1, 2)

    read = functional.scaled_dot_product_attention(
        by_step(q, asked is None), by_step(k), by_step(v), real[:, None, None]
    )
    read = read.transpose(1, 2).flatten(2).flatten(0, 1)
    return (read.index_select(0, real.flatten().nonzero()[:, 0]) if asked is None else read)[None]


def _offset_features() -> Tensor:
    """For each cell of a view: its offset from the player, and that offset's direction, signs and length."""
    offset = torch.cartesian_prod(*[torch.arange(CROP) - CROP // 2] * 2).float()
    length = offset.norm(dim=1, keepdim=True)
    return torch.cat([offset / 2, 1.5 * offset / length.clamp(min=1), offset.sign(), length.clamp(max=4) - 2], dim=1)
