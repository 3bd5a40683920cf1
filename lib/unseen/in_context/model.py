"""Tokens become action logits, with or without a cache.

`Transformer` is the paper's architecture. The agents `paper` and `transformer` are this one class with two recipes.
"""

import contextlib
import functools
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.errors import UnseenError
from unseen.in_context.attention import (
    Attend,
    Cache,
    Packing,
    Span,
    cached_attention,
    in_chunks,
    packed_attention,
    with_past,
)
from unseen.in_context.checkpoints import save_model
from unseen.in_context.encoders import Memo
from unseen.in_context.episodes import CHOICES, Episode, Fields, State
from unseen.in_context.recipe import ModelSettings, Recipe
from unseen.in_context.steps import Steps
from unseen.in_context.tracing import Episodes, Trace, trace

if TYPE_CHECKING:
    from collections.abc import Callable

    from unseen.in_context.agents import Agent
    from unseen.in_context.sequences import Sampler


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
    def __init__(self, settings: ModelSettings, attended_width: int, mlp_ratio: int) -> None:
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
    """What training and play ask of any model: it maps steps to action logits, (batch, time, actions)."""

    reads: Fields  # What a state must hold.
    scores_last_episode: bool  # In training. Otherwise every episode of a sequence is scored.
    shown_steps: int | None = None  # The most that it reads of each demonstration, in play.
    muon_rate = 0.0  # For the matrices of its blocks. With 0, AdamW trains them with the rest.
    compiles = False  # Whether `compute.compile` applies. Such a model must also use all of its weights in every pass.
    short = 130  # Steps. Among sequences up to this length, padding costs less than another pass.
    sampler: ClassVar["type[Sampler] | None"] = None  # In place of a recipe's.
    agent: ClassVar["Callable[..., Agent] | None"] = None  # Makes its agent, in place of one that decodes with a cache.

    def __init__(
        self, settings: ModelSettings, attended_width: int, tokens_per_step: int, actions: int, mlp_ratio: int = 4
    ) -> None:
        super().__init__()
        self.settings, self.tokens_per_step, self.actions = settings, tokens_per_step, actions
        self.classes: dict[str, type] = {}  # A user's, by the argument of `unseen.train` that gives each.
        self.about: dict[str, Any] = {"agent": "model", "origin": {}, "log": {}}  # What its checkpoint also says.
        self.blocks = nn.ModuleList(Block(settings, attended_width, mlp_ratio) for _ in range(settings.layers))
        self.head = nn.Sequential(nn.LayerNorm(settings.width), nn.Linear(settings.width, actions))

    @property
    def max_steps(self) -> int:
        return self.settings.context // self.tokens_per_step

    @property
    def device(self) -> torch.device:
        return next(self.head.parameters()).device

    def forward(
        self, steps: Steps, cache: Cache | None = None, wanted: Tensor | None = None, indices: tuple[Tensor, ...] = ()
    ) -> Tensor:
        """With a `cache`, the steps follow those in it.

        `wanted`, (batch, n), names the only steps to score. The last layer then skips the others.
        """
        x, attends = self.read(steps, cache)
        tokens, each = x.shape[1], self.tokens_per_step
        for block, attend in zip(self.blocks[:-1], attends, strict=False):
            x = block(x, attend, cache, None)
        asked, every = (None, each) if wanted is None else (wanted * each + each - 1, 1)
        x = self.blocks[-1](x, attends[-1], cache, asked, every)
        if cache is not None:
            cache.length += tokens
        return self.head(x)

    def read(self, steps: Steps, cache: Cache | None) -> tuple[Tensor, list[Attend]]:
        """The tokens, (batch, tokens, width), and how each layer attends to them."""
        raise NotImplementedError

    def indices(self, steps: Steps, wanted: Tensor | None) -> tuple[Tensor, ...]:
        """What `forward` needs that takes no weights, so that a loader's process can compute it ahead."""
        return ()

    def inputs(self, states: State, first: State) -> State:
        """As `Encoder.inputs`."""
        return states

    def prepared(self, episode: Episode) -> Episode:
        """With the model's inputs in place of the states."""
        inputs = self.inputs(episode.states, episode.excerpt(0, 1).states)
        return replace(episode, steps=inputs | {name: episode.steps[name] for name in CHOICES})

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write a checkpoint for `unseen.load_model`, into a folder that is new, is empty or holds only an earlier one.

        Raises UnseenError if a module was changed, since the checkpoint would load as another model.
        """
        return save_model(Path(folder).expanduser(), self)

    def trace(self, episodes: Episodes) -> Trace:
        """Every layer's attention and hidden states, as it reads a dataset's episodes, or a list of them, in order."""
        return trace(self, episodes)

    def activations(self, steps: Steps) -> tuple[Tensor, Tensor]:
        """The `hidden` and the `attention` of a `Trace`, for one sequence."""
        raise UnseenError(f"a {type(self).__name__} has no trace, since its tokens are not the paper's.")

    @contextlib.contextmanager
    def evaluating(self) -> Iterator[None]:
        """Without dropout, and then as it was."""
        modes = {module: module.training for module in self.modules()}
        self.eval()
        try:
            yield
        finally:
            for module, mode in modes.items():
                module.training = mode

    def require_actions(self, episode: Episode) -> None:
        if (action := int(episode.steps["action"].max())) >= self.actions:
            raise UnseenError(
                f"a demonstration of {episode.task} takes action {action}, and this model has only {self.actions} "
                "actions. Train one with a larger `actions`."
            )

    def require_readable(self, fields: Fields, source: str) -> None:
        for name, (dtype, shape) in self.reads.items():
            if fields.get(name) != (dtype, shape):
                raise UnseenError(
                    f"this model reads `{name}`, as {dtype} of shape {shape}, which {source} does not have."
                )


class Transformer(Policy):
    """A step is two tokens: the action before it, then its state, from which the action is predicted.

    With `reward_tokens`, that action's reward is a third, between them.
    """

    settings: Recipe
    compiles = True
    short = 260  # Only attention sees padding.

    def __init__(self, recipe: Recipe) -> None:
        width = recipe.width
        super().__init__(recipe, width, 2 + recipe.reward_tokens, recipe.actions, recipe.mlp_ratio)
        self.state = recipe.build_encoder()
        self.action = ActionEmbedding(recipe.actions, width)
        self.position = _embedding(recipe.context, width, 0.1) if recipe.positions == "learned" else None
        self.reward = nn.Embedding(3, width) if recipe.reward_tokens else None
        self.episode = _embedding(2, width, 0.3) if recipe.episode_embedding else None
        self.spans = [Span.of(recipe, layer) for layer in range(recipe.layers)]
        self.reads, self.scores_last_episode = self.state.reads, recipe.loss == "last_episode"
        self.shown_steps, self.muon_rate = recipe.shown_steps or None, recipe.muon_rate

    def tokens(self, steps: Steps, memo: Memo | None = None) -> Tensor:
        """(steps, tokens of a step, width), from `Steps.flattened`."""
        actions, states = self.action(steps.previous), self.state(steps.state, memo)
        rewards = [self.reward(steps.earned + 1)] if self.reward else []
        tokens = torch.stack([actions, *rewards, states.to(actions.dtype)], dim=1)
        return tokens + self.episode(steps.query.long())[:, None] if self.episode else tokens

    def forward(
        self, steps: Steps, cache: Cache | None = None, wanted: Tensor | None = None, indices: tuple[Tensor, ...] = ()
    ) -> Tensor:
        """Without a cache, the batch's real tokens go through the layers as one row, and padding costs nothing."""
        if cache is not None:
            return super().forward(steps, cache, wanted)
        each, packing = self.tokens_per_step, Packing(*indices or self.indices(steps, wanted))
        real = steps.flattened(packing.steps)
        x = self.tokens(real).flatten(0, 1)[None]  # (1, real tokens, width)
        if self.position:
            x = x + self.position(packing.position)
        *earlier, last = (functools.partial(packed_attention, span, packing) for span in self.spans)
        for block, attend in zip(self.blocks, earlier, strict=False):
            x = block(x, attend, None, None)
        states = packing.rows[:, each - 1 :: each]  # (batch, time): where each step's state token is in the row.
        if wanted is None and not in_chunks(x, packing.rows.shape[1]):
            return self.head(self.blocks[-1](x, last, None, None, each))[0, states // each]
        asked = states if wanted is None else states.gather(1, wanted)
        return self.head(self.blocks[-1](x, last, None, asked.reshape(1, -1))).view(*asked.shape, -1)

    def read(self, steps: Steps, cache: Cache | None) -> tuple[Tensor, list[Attend]]:
        """A row's real tokens must follow each other in the cache, with no padding between them."""
        assert cache is not None
        x = self.tokens(steps.flattened(), cache.memo).view(len(steps.valid), -1, self.settings.width)
        valid = cache.extend("valid", steps.valid.repeat_interleave(self.tokens_per_step, dim=1)[..., None])[..., 0]
        if self.position:
            x = x + self.position((valid.cumsum(1)[:, -x.shape[1] :] - 1).clamp(min=0))
        return x, [functools.partial(cached_attention, span, valid, x.shape[1]) for span in self.spans]

    def activations(self, steps: Steps) -> tuple[Tensor, Tensor]:
        """Attention mixes its values, so with one-hot values it gives its own weights."""
        x, attends = self.read(steps, Cache())
        hidden, weights, tokens = [x], [], x.shape[1]

        def watched(attend: Attend, q: Tensor, k: Tensor, v: Tensor, asked: Tensor | None) -> Tensor:
            one_hot = torch.eye(tokens, dtype=v.dtype, device=v.device).expand(*v.shape[:2], -1, -1)
            weights.append(attend(q, k, one_hot, asked).view(tokens, -1, tokens).transpose(0, 1))
            return attend(q, k, v, asked)

        for block, attend in zip(self.blocks, attends, strict=True):
            hidden.append(block(hidden[-1], functools.partial(watched, attend), None, None))
        return torch.cat(hidden), torch.stack(weights)

    def indices(self, steps: Steps, wanted: Tensor | None) -> tuple[Tensor, ...]:
        return Packing.of(steps.valid, self.tokens_per_step)

    def inputs(self, states: State, first: State) -> State:
        return self.state.inputs(states, first)


def _embedding(rows: int, width: int, spread: float) -> nn.Embedding:
    embedding = nn.Embedding(rows, width)
    nn.init.normal_(embedding.weight, std=spread)
    return embedding
