"""The route follower: a transformer whose attention is laid out in the map's space instead of in time.

It departs from the paper's model in four ways. docs/extras.md gives the reasons.

1. A step is one token. A demonstration's token shows its action; the agent's own tokens never do.
2. There are no positions in time. A learned table scores each earlier step by where it was, relative to
   the player, and each head also reports where what it read lies (Shaw et al. 2018).
3. Attention breaks a stick from the newest token back (Tan et al. 2024): a head reads the latest match.
4. In training, walls are at times drawn as bare rock, and sequences are turned and mirrored.

`settings.without` takes components out again, for the architecture ablation.
"""

import functools
from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.extras.route_follower.sequences import RouteSampler
from unseen.extras.route_follower.settings import Component, RouteFollowerSettings
from unseen.in_context.attention import Attend, Cache, ages, with_past
from unseen.in_context.episodes import PAD
from unseen.in_context.minihack.states import CROP, FIELDS, GLYPHS, STONE
from unseen.in_context.model import ActionEmbedding, Policy, pick
from unseen.in_context.steps import Steps

_WIDEST = CROP // 2 - 1  # The widest view that is centred on the player.
_HIDDEN = -1e4  # A logit that gives a token no weight.
_TABLE_GAIN = 8.0  # Lets the tables' logits cross their range within a short run.


class SpatialAttention(nn.Module):
    """One layer's tables. A relation is an offset on the map, and whether the step is the agent's own."""

    def __init__(self, heads: int, reach: int, without: Collection[Component] = ()) -> None:
        super().__init__()
        self._without = without
        side = torch.arange(-reach, reach + 1).abs()
        distance = torch.maximum(side[:, None], side).flatten()
        # Heads start out local, each with a radius of its own, and read demonstrations before own steps.
        radius = torch.arange(heads)[:, None] % reach
        shown = (3.0 - 6.0 * (distance - radius).clamp(min=0)).clamp(min=-12)
        self.table = nn.Parameter(torch.cat([shown, shown - 6], dim=1) / _TABLE_GAIN)

    def forward(self, q: Tensor, k: Tensor, v: Tensor, relation: Tensor) -> Tensor:
        """`relation` is (batch, queries, keys); one past the table's end hides the key."""
        weights = self.weights(q, k, relation)
        read = [weights @ v]
        if "offset_report" not in self._without:
            where = weights.new_zeros(*q.shape[:3], self.table.shape[1] + 1)
            read.append(4 * where.scatter_add(3, relation[:, None].expand_as(weights), weights)[..., :-1])
        return torch.cat(read, dim=3).transpose(1, 2).flatten(2)

    def weights(self, q: Tensor, k: Tensor, relation: Tensor) -> Tensor:
        """(batch, heads, queries, keys). A query's weights sum to at most 1: it may read nothing."""
        gain = 0.0 if "map_bias" in self._without else _TABLE_GAIN
        table = functional.pad(self.table * gain, (0, 1), value=_HIDDEN)
        relation = relation[:, None].expand(-1, len(table), -1, -1)
        bias = table[None, :, None].expand(*q.shape[:3], -1).gather(3, relation)
        logits = (q * q.shape[-1] ** -0.5) @ k.transpose(2, 3) + bias  # The table makes them float32.
        if "stick_breaking" in self._without:
            spent = functional.softplus(logits.logsumexp(3, keepdim=True))  # A softmax, with one empty key.
        else:
            # weight[j] = sigmoid(logit[j]) * product of (1 - sigmoid(logit[i])) over the newer keys i.
            spent = functional.softplus(logits.clamp(min=-30)).flip(3).cumsum(3).flip(3)
        return functional.threshold((logits - spent).clamp(min=-30).exp(), 1e-12, 0.0)


class RouteFollower(Policy):
    settings: RouteFollowerSettings
    reads = FIELDS
    scores_last_episode = True
    sampler = RouteSampler

    def __init__(self, settings: RouteFollowerSettings) -> None:
        without, width = settings.without, settings.width
        self._offsets = (2 * settings.reach + 1) ** 2
        self._view = _WIDEST if "narrow_view" in without else settings.view
        reported = 0 if "offset_report" in without else settings.heads * 2 * self._offsets
        super().__init__(settings, width + reported, 2 if "joined_action" in without else 1, settings.actions)
        # Blank ground is the zero vector, and so is any glyph that training never showed.
        self.glyph = nn.Embedding(GLYPHS, settings.glyph_width, padding_idx=STONE)
        nn.init.zeros_(self.glyph.weight)
        self.view = nn.Linear((2 * self._view + 1) ** 2 * settings.glyph_width, width)
        self.action = ActionEmbedding(settings.actions, width)
        nn.init.normal_(self.action.weight, std=0.5)
        self.spatial = nn.ModuleList(SpatialAttention(settings.heads, settings.reach, without) for _ in self.blocks)
        self.reward = nn.Embedding(3, width, padding_idx=1) if settings.reward_tokens else None
        if "map_bias" in without:  # What the paper's model has instead: a position in time, and the place as input.
            self.position, self.place = nn.Embedding(settings.context, width), nn.Linear(2, width)
            nn.init.normal_(self.position.weight, std=0.1)

    def read(self, steps: Steps, cache: Cache | None) -> tuple[Tensor, list[Attend]]:
        without = self.settings.without
        own = PAD if "hidden_own_actions" not in without else steps.previous
        states, actions = self._states(steps), self.action(torch.where(steps.query, own, steps.action))
        x = torch.stack([actions, states], dim=2).flatten(1, 2) if "joined_action" in without else states + actions
        new = torch.cat([steps.state["status"][..., :2], steps.query[..., None], steps.valid[..., None]], dim=2)
        new = new.repeat_interleave(self.tokens_per_step, dim=1)
        marks = with_past(cache, "marks", new)
        if "map_bias" in without:
            times = (marks[..., 3].cumsum(1)[:, -x.shape[1] :] - 1).clamp(min=0)
            x = x + self.position(times) + self.place(new[..., :2] / 20)
        relations = functools.cache(functools.partial(self._relations, new, marks))

        def attend(layer: nn.Module, q: Tensor, k: Tensor, v: Tensor, asked: Tensor | None) -> Tensor:
            return layer(q, k, v, relations(asked))

        return x, [functools.partial(attend, layer) for layer in self.spatial]

    def _states(self, steps: Steps) -> Tensor:
        near = slice(CROP // 2 - self._view, CROP // 2 + self._view + 1)
        glyphs = steps.state["glyphs"][..., near, near].flatten(2).long()
        x = self.view(_TABLE_GAIN * self.glyph(glyphs).flatten(2))
        return x + self.reward(steps.earned + 1) if self.reward else x

    def _relations(self, new: Tensor, marks: Tensor, asked: Tensor | None) -> Tensor:
        """A token's marks are its x, its y, whether it is the agent's own, and whether it is real."""
        reach, queries = self.settings.reach, pick(new, asked)
        x, y, own, valid = marks.transpose(1, 2).contiguous()[:, :, None].unbind(1)
        dx = (x - queries[..., :1]).clamp(-reach, reach) + reach
        dy = (y - queries[..., 1:2]).clamp(-reach, reach) + reach
        relation = dy * (2 * reach + 1) + dx + own * self._offsets
        age = ages(new.shape[1], marks.shape[1], asked, new.device)
        hidden = (age <= 0) | (valid == 0) | ((own == 1) & (age >= self.settings.memory * self.tokens_per_step))
        return relation.masked_fill(hidden, 2 * self._offsets).long()
