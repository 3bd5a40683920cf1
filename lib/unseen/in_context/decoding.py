"""A trained model as an agent: batched decoding with a key-value cache."""

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unseen.errors import UnseenError
from unseen.in_context.agents import Agent, Context, ContextError
from unseen.in_context.attention import Cache
from unseen.in_context.checkpoints import load_checkpoint, read_config
from unseen.in_context.episodes import PAD, Episode, State
from unseen.in_context.model import Policy
from unseen.in_context.recipe import ModelSettings, SequenceSettings
from unseen.in_context.steps import Steps, stacked
from unseen.pipeline.devices import autocast, device, moved, precision, without_denormals

_CHUNK = 64  # Steps read at once, which bounds the memory that attention needs.
_SAMPLE = 5  # Demonstrations, from which the length of the others is judged.
CACHE_BYTES = 8e9  # The most that the keys and values of a batch of episodes may take.


@dataclass(frozen=True)
class TrainedModel:
    """A checkpoint as a `Player`. It counts in a key by its weights and settings, and not by how it was made."""

    folder: Path
    kind: type[ModelSettings]
    source: str = ""  # The FILE.py:CLASS of a user's model.

    cost = 8.0

    @property
    def payload(self) -> list[object]:
        return [read_config(self.folder)["settings"], self.folder / "model.safetensors", self.kind, self.source]

    def load(self) -> Policy:
        return load_checkpoint(self.folder, self.kind, self.source)

    def agent(self) -> Agent:
        return agent_on_one_thread(self.load().to(device()))


def agent_on_one_thread(model: Policy) -> Agent:
    """So that scores do not depend on the number of cores."""
    torch.set_num_threads(1)
    return agent_of(model)


def agent_of(model: Policy) -> Agent:
    return (type(model).agent or DecodingAgent)(model)


def draw(logits: Tensor, temperature: float, rngs: Sequence[np.random.Generator]) -> list[int]:
    """The largest of logit plus Gumbel noise is a draw from the softmax; no noise is the greedy choice."""
    if logits.isnan().any():
        raise UnseenError("the model's scores for its actions are not numbers, so its play would mean nothing.")
    noise = np.array([rng.gumbel(size=logits.shape[1]) for rng in rngs])
    return (logits.numpy() + temperature * noise).argmax(axis=1).tolist()


def check_contexts(model: Policy, contexts: Sequence[Context]) -> None:
    """The model must be able to read the task's states, and the demonstrations' actions."""
    task = contexts[0].task
    model.require_readable(task.fields, task.name)
    for episode in set(itertools.chain(*(context.demonstrations for context in contexts))):
        model.require_actions(episode)


def cache_bytes(model: Policy, steps: int) -> int:
    """Of one episode: a key and a value for each token and layer, in buffers that grow by half."""
    numbers = min(steps, model.max_steps) * model.tokens_per_step * model.settings.layers * model.settings.width * 3
    return numbers * (2 if precision() == "bfloat16" else 4)


def _rows(wanted: Iterable[int], places: Sequence[int]) -> Tensor:
    row_of = {place: row for row, place in enumerate(places)}
    return torch.tensor([row_of[place] for place in wanted])


class DecodingAgent(Agent):
    """When its own steps fill `memory`, it forgets their older half."""

    def __init__(self, model: Policy) -> None:
        self._model, self._device = model.eval(), model.device
        assert isinstance(model.settings, SequenceSettings)
        self._memory = model.settings.memory

    def most_at_once(self, shown_steps: int) -> int:
        """No more episodes than those whose cache fits in CACHE_BYTES."""
        fitting = int(CACHE_BYTES // cache_bytes(self._model, shown_steps + self._memory))
        return max(min(fitting, super().most_at_once(shown_steps)), 1)

    def require_room(self, first: Sequence[Episode], shots: int) -> None:
        """Each that is still to come takes a step at least; after a few, half as many as the shortest so far."""
        model = self._model
        lengths = [min(len(each), model.shown_steps or len(each)) for each in first]
        least = max(min(lengths) // 2, 1) if len(lengths) >= _SAMPLE else 1
        steps, room = sum(lengths) + (shots - len(first)) * least, model.max_steps - self._memory
        if steps > room:
            where = f" of level {first[0].level} of {first[0].task}" if first else ""
            raise ContextError(
                f"a {shots}-shot context{where} takes {steps} steps{' or more' * (len(first) < shots)}, "
                f"and this model has room for {room} (context {model.settings.context} tokens, "
                f"less a memory of {self._memory} steps). Use fewer shots, or train with a larger context."
            )

    @torch.inference_mode()
    def start(self, contexts: Sequence[Context]) -> None:
        model = self._model
        check_contexts(model, contexts)
        # The episodes of a level share their demonstrations, which are read once.
        prepared = functools.cache(lambda episode: model.prepared(episode.excerpt(0, model.shown_steps)))
        shown = [tuple(map(prepared, each.demonstrations)) for each in contexts]
        distinct = list(dict.fromkeys(shown))
        for context in distinct:
            self.require_room(context, len(context))
        self._cache = Cache()
        if any(distinct):
            self._read(Steps.of_sequences(distinct, last_is_query=False).padded_first())
        self._cache.select(torch.tensor([distinct.index(context) for context in shown]))
        self._contexts, self._shown_tokens = contexts, self._cache.length
        self._places = list(range(len(contexts)))  # The episode in each row of the cache.
        self._previous = [int(context[-1].steps["action"][-1]) if context else PAD for context in shown]
        self._rewards = [float(context[-1].steps["reward"][-1]) if context else 0.0 for context in shown]
        self._own: list[tuple[list[int], Steps]] = []  # Each step, with the episodes that took it.
        self._first: State = {}  # The state in which each episode began.

    def act(self, observations: Mapping[int, Any], rewards: Mapping[int, float]) -> list[int]:
        logits = self.logits(observations, rewards)[:, : self._contexts[0].actions]
        actions = draw(logits, self._model.settings.temperature, [self._contexts[place].rng for place in observations])
        for place, action in zip(observations, actions, strict=True):
            self._previous[place] = action
        return actions

    @torch.inference_mode()
    def logits(self, observations: Mapping[int, Any], rewards: Mapping[int, float]) -> Tensor:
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
        states = stacked([self._contexts[place].task.state(observations[place]) for place in places])
        self._first = self._first or states
        inputs = self._model.inputs(states, {name: each[places] for name, each in self._first.items()})
        earned = [rewards.get(place, self._rewards[place]) for place in places]
        step = Steps.of_states(inputs, [self._previous[place] for place in places], earned)
        self._own.append((places, step))
        return self._run(step)[:, 0].float().cpu()[_rows(observations, places)]

    def _read(self, steps: Steps) -> None:
        for start in range(0, steps.valid.shape[1], _CHUNK):
            self._run(steps.take(time=slice(start, start + _CHUNK)))

    def _run(self, steps: Steps) -> Tensor:
        """Take in the steps, and score only the first of them, so that the last layer skips every other token."""
        wanted = torch.zeros(len(steps.valid), 1, dtype=torch.long)
        with autocast(), without_denormals():
            return self._model(moved(steps, self._device), self._cache, moved(wanted, self._device))
