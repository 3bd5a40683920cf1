"""Batched play with a key-value cache, beside one episode at a time with its context read again at every step."""

import time
from collections.abc import Sequence

import torch

from unseen.config.schema import Sequential
from unseen.envs.minihack_env import Observation
from unseen.in_context.agents import Context
from unseen.in_context.decoding import ModelAgent
from unseen.in_context.episodes import state_of
from unseen.in_context.models.steps import Steps
from unseen.in_context.models.transformer import Policy
from unseen.in_context.rollouts import Trial, play


class Rereading:
    """Greedy, for one episode that has a demonstration and stays within the model's memory."""

    def __init__(self, model: Policy) -> None:
        self._model = model

    def start(self, briefings: Sequence[Context]) -> None:
        (briefing,) = briefings
        self._context = Steps.of_sequences([briefing.demonstrations], last_is_query=False)
        self._previous, self._reward = (briefing.demonstrations[-1].steps[name][-1] for name in ("action", "reward"))

    @torch.inference_mode()
    def act(self, observations: dict[int, Observation]) -> list[int]:
        (seen,) = observations.values()
        step = Steps.of_states([state_of(seen)], [int(self._previous)], [float(seen.get("reward", self._reward))])
        self._context = Steps.joined([self._context, step])
        last = torch.tensor([[self._context.valid.shape[1] - 1]])
        self._previous = int(self._model(self._context, wanted=last).argmax())
        return [self._previous]


def rollout_rates(model: Policy, task: str, trials: Sequence[Trial], steps: int) -> tuple[float, float, int, int]:
    """Steps a second, ours and the peer's; the episodes in which they choose alike; the distinct actions chosen."""
    settings = model.settings
    assert isinstance(settings, Sequential) and steps <= settings.memory and not settings.temperature
    torch.set_num_threads(1)
    play(ModelAgent(model), task, trials, 0.1, 0, 1)  # It builds the games, which both then use.
    start = time.perf_counter()
    ours = [each.chosen for each in play(ModelAgent(model), task, trials, 0.1, 0, steps)]
    middle = time.perf_counter()
    theirs = [play(Rereading(model), task, [trial], 0.1, 0, steps)[0].chosen for trial in trials]
    rates = sum(map(len, ours)) / (middle - start), sum(map(len, theirs)) / (time.perf_counter() - middle)
    return *rates, sum(one == other for one, other in zip(ours, theirs, strict=True)), len(set().union(*ours))
