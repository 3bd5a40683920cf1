"""A trained model as an agent: batched decoding with a key-value cache."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from unseen.envs.minihack_env import Observation
from unseen.errors import UnseenError
from unseen.in_context.agents import Context, ContextError
from unseen.in_context.episodes import Episode, State, state_of
from unseen.in_context.models.steps import PAD, Steps
from unseen.in_context.models.transformer import Cache, Policy
from unseen.in_context.procgen.recipe import PixelConfig
from unseen.in_context.projection import project, projected
from unseen.in_context.recipe import SequenceConfig
from unseen.pipeline.devices import autocast, moved, precision, without_denormals

_CHUNK = 64  # Steps read at once, which bounds the memory that attention needs.
CACHE_BYTES = 8e9  # The most that the keys and values of a batch of episodes may take.


def draw(logits: Tensor, temperature: float, rngs: Sequence[np.random.Generator]) -> list[int]:
    """The largest of logit plus Gumbel noise is a draw from the softmax; no noise is the greedy choice."""
    if logits.isnan().any():
        raise UnseenError("the model's scores for its actions are not numbers, so its play would mean nothing.")
    noise = np.array([rng.gumbel(size=logits.shape[1]) for rng in rngs])
    return (logits.numpy() + temperature * noise).argmax(axis=1).tolist()


def check_actions(contexts: Iterable[Sequence[Episode]], known: int) -> None:
    for episode in itertools.chain(*contexts):
        if (action := int(episode.steps["action"].max())) >= known:
            raise UnseenError(
                f"a demonstration of {episode.task} takes action {action}, and this model has only {known} actions. "
                "Train one with a larger `actions`."
            )


def cache_bytes(model: Policy, steps: int) -> int:
    """Of one episode: a key and a value for each token and layer, in buffers that grow by half."""
    numbers = min(steps, model.max_steps) * model.tokens_per_step * model.settings.layers * model.settings.width * 3
    return numbers * (2 if precision() == "bfloat16" else 4)


def _rows(wanted: Iterable[int], places: Sequence[int]) -> Tensor:
    row_of = {place: row for row, place in enumerate(places)}
    return torch.tensor([row_of[place] for place in wanted])


class ModelAgent:
    """When its own steps fill `memory`, it forgets their older half."""

    def __init__(self, model: Policy, actions: int | None = None) -> None:
        self._model, self._device, self._actions = model.eval(), model.device, actions
        assert isinstance(model.settings, SequenceConfig)
        self._memory = model.settings.memory

    def most_at_once(self, shown_steps: int) -> int:
        """The episodes whose cache fits in CACHE_BYTES, after demonstrations of this length."""
        return max(int(CACHE_BYTES // cache_bytes(self._model, shown_steps + self._memory)), 1)

    @torch.inference_mode()
    def start(self, contexts: Sequence[Context]) -> None:
        # The episodes of a level share their demonstrations, which are read once.
        cut = functools.cache(self._cut)
        shown = [tuple(map(cut, each.demonstrations)) for each in contexts]
        distinct = list(dict.fromkeys(shown))
        check_actions(distinct, self._model.actions)
        for context in distinct:
            self._check_fits(context)
        self._cache = Cache()
        self._read(Steps.of_sequences(distinct, last_is_query=False).padded_first())
        self._cache.select(torch.tensor([distinct.index(context) for context in shown]))
        self._shown_tokens = self._cache.length
        self._places = list(range(len(contexts)))  # The episode in each row of the cache.
        self._previous = [int(context[-1].steps["action"][-1]) if context else PAD for context in shown]
        self._rewards = [float(context[-1].steps["reward"][-1]) if context else 0.0 for context in shown]
        self._rngs = [each.rng for each in contexts]
        self._own: list[tuple[list[int], Steps]] = []  # Each step, with the episodes that took it.
        self._first_frames: np.ndarray | None = None  # Their projections, a row for each episode.

    def act(self, observations: dict[int, Observation]) -> list[int]:
        rngs = [self._rngs[place] for place in observations]
        actions = draw(self.logits(observations)[:, : self._actions], self._model.settings.temperature, rngs)
        for place, action in zip(observations, actions, strict=True):
            self._previous[place] = action
        return actions

    @torch.inference_mode()
    def logits(self, observations: dict[int, Observation]) -> Tensor:
        """Take in the next step of each running episode, and score its actions."""
        for row in reversed(range(len(self._places))):
            if self._places[row] not in observations:
                self._cache.drop(row)
                self._places[row] = self._places[-1]
                del self._places[-1]
        places = list(self._places)
        if len(self._own) == self._memory:
            del self._own[: self._memory - self._memory // 2]
            self._cache.length = self._shown_tokens
            if self._own:
                kept = [step if then == places else step.take(_rows(places, then)) for then, step in self._own]
                self._read(Steps.joined(kept))
        states = [state_of(observations[place]) for place in places]
        if self._model.reads_projections:
            states = [{"projection": each} for each in self._projected(states, places)]
        rewards = [float(observations[place].get("reward", self._rewards[place])) for place in places]
        step = Steps.of_states(states, [self._previous[place] for place in places], rewards)
        self._own.append((places, step))
        return self._run(step)[:, 0].float().cpu()[_rows(observations, places)]

    def _cut(self, episode: Episode) -> Episode:
        """For pixels, to its first `shown_steps`, and in the form that the model reads."""
        if not isinstance(settings := self._model.settings, PixelConfig):
            return episode
        episode = replace(episode, steps={name: each[: settings.shown_steps] for name, each in episode.steps.items()})
        return projected(episode) if self._model.reads_projections else episode

    def _projected(self, states: Sequence[State], places: list[int]) -> np.ndarray:
        """As `projected` gives them, a step at a time. Every episode takes the first step."""
        features = project(np.stack([state["frame"] for state in states]))
        if self._first_frames is None:
            self._first_frames = features[np.argsort(places)]
        return features - self._first_frames[places]

    def _read(self, steps: Steps) -> None:
        for start in range(0, steps.valid.shape[1], _CHUNK):
            self._run(steps.take(time=slice(start, start + _CHUNK)))

    def _run(self, steps: Steps) -> Tensor:
        """Take in the steps, and score only the first of them, so that the last layer skips every other token."""
        wanted = torch.zeros(len(steps.valid), 1, dtype=torch.long)
        with autocast(), without_denormals():
            return self._model(moved(steps, self._device), self._cache, moved(wanted, self._device))

    def _check_fits(self, context: Sequence[Episode]) -> None:
        steps, room = sum(map(len, context)), self._model.max_steps - self._memory
        if steps > room:
            raise ContextError(
                f"a {len(context)}-shot context of level {context[0].level} of {context[0].task} takes {steps} "
                f"steps, and this model has room for {room} (context {self._model.settings.context} tokens, "
                f"less a memory of {self._memory} steps). Use fewer shots, or train with a larger context."
            )
