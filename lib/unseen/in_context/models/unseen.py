"""Our model: a transformer whose attention is laid out in the map's space instead of in time.

It departs from the paper's model in four ways. docs/models.md gives the reasons.

1. A step is one token. A demonstration's token shows its action; the agent's own tokens never do.
2. There are no positions in time. A learned table scores each earlier step by where it was, relative to
   the player, and each head also reports where what it read lies (Shaw et al. 2018).
3. Attention breaks a stick from the newest token back (Tan et al. 2024): a head reads the latest match.
4. In training, walls are at times drawn as bare rock, and sequences are turned and mirrored.
"""

import functools

import torch
from nle import nethack
from torch import Tensor, nn
from torch.nn import functional

from unseen.config.schema import UnseenLearner
from unseen.in_context.episodes import CROP, MOVES, STONE
from unseen.in_context.models.steps import PAD, Steps
from unseen.in_context.models.transformer import Attend, Cache, Policy, ages, with_past

_WALLS = 11  # The glyphs of walls follow that of rock.
_HIDDEN = -1e4  # A logit that gives a token no weight.
_TABLE_GAIN = 8.0  # Lets the tables' logits cross their range within a short run.


class SpatialAttention(nn.Module):
    """One layer's tables. A relation is an offset on the map, and whether the step is the agent's own."""

    def __init__(self, heads: int, reach: int) -> None:
        super().__init__()
        side = torch.arange(-reach, reach + 1).abs()
        distance = torch.maximum(side[:, None], side).flatten()
        # Heads start out local, each with a radius of its own, and read demonstrations before own steps.
        radius = torch.arange(heads)[:, None] % reach
        shown = (3.0 - 6.0 * (distance - radius).clamp(min=0)).clamp(min=-12)
        self.table = nn.Parameter(torch.cat([shown, shown - 6], dim=1) / _TABLE_GAIN)

    def forward(self, q: Tensor, k: Tensor, v: Tensor, relation: Tensor) -> Tensor:
        """`relation` is (batch, queries, keys); one past the table's end hides the key."""
        table = functional.pad(self.table * _TABLE_GAIN, (0, 1), value=_HIDDEN)
        relation = relation[:, None].expand(-1, len(table), -1, -1)
        bias = table[None, :, None].expand(*q.shape[:3], -1).gather(3, relation)
        logits = (q * q.shape[-1] ** -0.5) @ k.transpose(2, 3) + bias
        # weight[j] = sigmoid(logit[j]) * product of (1 - sigmoid(logit[i])) over the newer keys i.
        spent = functional.softplus(logits.clamp(min=-30)).flip(3).cumsum(3).flip(3)
        weights = functional.threshold((logits - spent).clamp(min=-30).exp(), 1e-12, 0.0)
        where = weights.new_zeros(*q.shape[:3], table.shape[1]).scatter_add(3, relation, weights)
        return torch.cat([weights @ v, 4 * where[..., :-1]], dim=3).transpose(1, 2).flatten(2)


class UnseenModel(Policy):
    architecture = "unseen"
    tokens_per_step = 1
    learns_from_query_only = True
    settings: UnseenLearner

    def __init__(self, settings: UnseenLearner) -> None:
        self._offsets = (2 * settings.reach + 1) ** 2
        super().__init__(settings, settings.width + settings.heads * 2 * self._offsets)
        # Blank ground is the zero vector, and so is any glyph that training never showed.
        self.glyph = nn.Embedding(nethack.MAX_GLYPH + 1, settings.glyph_width, padding_idx=STONE)
        nn.init.zeros_(self.glyph.weight)
        self.view = nn.Linear((2 * settings.view + 1) ** 2 * settings.glyph_width, settings.width)
        self.action = nn.Embedding(PAD + 1, settings.width)
        nn.init.normal_(self.action.weight, std=0.5)
        self.spatial = nn.ModuleList(SpatialAttention(settings.heads, settings.reach) for _ in self.blocks)

    def read(self, steps: Steps, cache: Cache | None) -> tuple[Tensor, list[Attend]]:
        near = slice(CROP // 2 - self.settings.view, CROP // 2 + self.settings.view + 1)
        glyphs = steps.glyphs[..., near, near].flatten(2).long()
        if self.training:
            blanked = torch.rand(len(glyphs), 1, 1) < self.settings.wall_dropout
            glyphs = glyphs.masked_fill(blanked & (glyphs > STONE) & (glyphs <= STONE + _WALLS), STONE)
        x = self.view(_TABLE_GAIN * self.glyph(glyphs).flatten(2))
        x = x + self.action(steps.action.masked_fill(steps.query, PAD))
        relation = self._relations(steps, cache)
        return x, [functools.partial(layer, relation=relation) for layer in self.spatial]

    def _relations(self, steps: Steps, cache: Cache | None) -> Tensor:
        reach = self.settings.reach
        new = torch.cat([steps.status[..., :2], steps.query[..., None], steps.valid[..., None]], dim=2)
        x, y, own, valid = with_past(cache, "marks", new).transpose(1, 2).contiguous()[:, :, None].unbind(1)
        dx = (x - new[..., :1]).clamp(-reach, reach) + reach
        dy = (y - new[..., 1:2]).clamp(-reach, reach) + reach
        relation = dy * (2 * reach + 1) + dx + own * self._offsets
        age = ages(new.shape[1], x.shape[-1])
        hidden = (age <= 0) | (valid == 0) | ((own == 1) & (age >= self.settings.memory))
        return relation.masked_fill(hidden, 2 * self._offsets).long()


def turned(steps: Steps, symmetry: int) -> Steps:
    """The same play under one of the square's eight symmetries. Bits: swap axes, mirror x, mirror y."""
    glyphs, place, moves = steps.glyphs, steps.status[..., :2], torch.tensor(MOVES)
    if symmetry & 1:
        glyphs, place, moves = glyphs.transpose(2, 3), place.flip(2), moves.flip(1)
    for bit, axis, sign in ((2, 3, (-1, 1)), (4, 2, (1, -1))):
        if symmetry & bit:
            # The crop is even, so the roll puts the player back in place. No view reaches the rolled edge.
            glyphs = glyphs.flip(axis).roll(1, axis)
            place, moves = place * place.new_tensor(sign), moves * moves.new_tensor(sign)
    renamed = torch.arange(PAD + 1)
    renamed[: len(MOVES)] = torch.tensor([MOVES.index(tuple(move)) for move in moves.tolist()])
    return steps._replace(
        glyphs=glyphs,
        status=torch.cat([place, steps.status[..., 2:]], dim=2),
        action=renamed[steps.action],
        previous=renamed[steps.previous],
        label=renamed[steps.label],
    )
