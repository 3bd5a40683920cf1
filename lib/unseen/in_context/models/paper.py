"""The paper's architecture: a causal transformer with softmax attention over action and state tokens.

The agents `paper` and `transformer` are both this class, with different settings. docs/models.md lists the switches.
"""

import functools

import torch
from torch import Tensor, nn

from unseen.envs.procgen.games import ACTIONS
from unseen.in_context.minihack.recipe import PaperConfig
from unseen.in_context.models.attention import Packing, Span, cached_attention, packed_attention
from unseen.in_context.models.encoders import (
    Coordinates,
    Encoded,
    FrameEncoder,
    LinearEncoder,
    ProjectionEncoder,
    StateEncoder,
)
from unseen.in_context.models.steps import Steps
from unseen.in_context.models.transformer import ActionEmbedding, Attend, Cache, Policy
from unseen.in_context.procgen.recipe import PixelConfig


class PaperModel(Policy):
    """A step is two tokens: the action before it, then its state, from which the action is predicted.

    With `reward_tokens`, that action's reward is a third, between them.
    """

    settings: PaperConfig | PixelConfig
    short = 260  # Only attention sees padding.

    def __init__(self, settings: PaperConfig | PixelConfig) -> None:
        self._pixels, width = isinstance(settings, PixelConfig), settings.width
        actions = ACTIONS if isinstance(settings, PixelConfig) else settings.actions
        super().__init__(settings, width, 2 + settings.reward_tokens, actions, settings.mlp_ratio)
        self.architecture = "paper_pixels" if self._pixels else "paper"
        self.learns_from_query_only = settings.loss == "last_episode"
        self.reads_projections = settings.encoder == "projection"
        self.state = _encoder(settings)
        self.action = ActionEmbedding(actions, width)
        self.position = self.episode = self.coordinates = None
        if settings.positions == "learned":
            self.position = nn.Embedding(settings.context, width)
            nn.init.normal_(self.position.weight, std=0.1)
        self.reward = nn.Embedding(3, width) if settings.reward_tokens else None
        if settings.episode_embedding:
            self.episode = nn.Embedding(2, width)
            nn.init.normal_(self.episode.weight, std=0.3)
        if isinstance(settings, PaperConfig) and settings.coordinates:
            self.coordinates = Coordinates(settings.coordinates, width)
        self._spans = [Span.of(settings, layer) for layer in range(settings.layers)]

    def look_up(self, steps: Steps, wanted: Tensor | None) -> tuple[Tensor, ...]:
        return Packing.of(steps.valid, self.tokens_per_step)

    def forward(
        self, steps: Steps, cache: Cache | None = None, wanted: Tensor | None = None, found: tuple[Tensor, ...] = ()
    ) -> Tensor:
        """Without a cache, the batch's real tokens go through the layers as one row, and padding costs nothing."""
        if cache is not None:
            return super().forward(steps, cache, wanted)
        each, packing = self.tokens_per_step, Packing(*found or self.look_up(steps, wanted))
        real = steps.flattened(packing.steps)
        x = self.tokens(real).flatten(0, 1)[None]  # (1, real tokens, width)
        if self.position:
            x = x + self.position(packing.position)
        *earlier, last = (functools.partial(packed_attention, span, packing) for span in self._spans)
        for block, attend in zip(self.blocks, earlier, strict=False):
            x = block(x, attend, None, None)
        states = packing.rows[:, each - 1 :: each]  # (batch, time): where each step's state token is in the row.
        if wanted is None:
            return self.head(self.blocks[-1](x, last, None, None, each))[0, states // each]
        x = self.blocks[-1](x, last, None, states.gather(1, wanted).view(1, -1))
        return self.head(x).view(*wanted.shape, -1)

    def read(self, steps: Steps, cache: Cache | None) -> tuple[Tensor, list[Attend]]:
        """A row's real tokens must follow each other in the cache, with no padding between them."""
        assert cache is not None
        x = self.tokens(steps.flattened(), cache.encoded).view(len(steps.valid), -1, self.settings.width)
        valid = cache.extend("valid", steps.valid.repeat_interleave(self.tokens_per_step, dim=1)[..., None])[..., 0]
        if self.position:
            x = x + self.position((valid.cumsum(1)[:, -x.shape[1] :] - 1).clamp(min=0))
        return x, [functools.partial(cached_attention, span, valid, x.shape[1]) for span in self._spans]

    def tokens(self, steps: Steps, encoded: Encoded | None = None) -> Tensor:
        """(steps, tokens of a step, width), from `Steps.flattened`."""
        actions = self.action(steps.previous)
        if self._pixels:
            states = self.state(steps.projection if self.reads_projections else steps.frame)
        else:
            states = self.state(steps.glyphs, steps.status, steps.message, encoded)
        if self.coordinates:
            states = states + self.coordinates(steps.status)
        rewards = [self.reward(steps.earned + 1)] if self.reward else []
        tokens = torch.stack([actions, *rewards, states.to(actions.dtype)], dim=1)
        return tokens + self.episode(steps.query.long())[:, None] if self.episode else tokens


def _encoder(settings: PaperConfig | PixelConfig) -> nn.Module:
    if settings.encoder == "projection":
        return ProjectionEncoder(settings.width)
    if isinstance(settings, PixelConfig):
        return FrameEncoder(settings.channels, settings.width)
    if settings.encoder == "linear":
        return LinearEncoder(settings.glyph_width, settings.width, settings.view)
    return StateEncoder(settings.glyph_width, settings.width)
