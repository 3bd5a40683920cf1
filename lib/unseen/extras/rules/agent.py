"""The transformer with a token for each object, as an agent."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import torch

from unseen.envs.minihack_env import Observation
from unseen.in_context.agents import Agent, Context
from unseen.in_context.decoding import check_contexts, draw
from unseen.in_context.episodes import PAD
from unseen.in_context.minihack.states import state_of
from unseen.in_context.steps import Steps, stacked
from unseen.pipeline.devices import moved

if TYPE_CHECKING:
    from unseen.extras.rules.model import ObjectModel


class ObjectAgent(Agent):
    """It encodes the demonstrations once, and keeps nothing of its own steps."""

    def __init__(self, model: "ObjectModel") -> None:
        self._model = model.eval()

    @torch.inference_mode()
    def start(self, contexts: Sequence[Context]) -> None:
        shown = [context.demonstrations for context in contexts]
        check_contexts(self._model, contexts)
        self._rngs = [context.rng for context in contexts]
        self._shown = [torch.empty(0, self._model.settings.width, device=self._model.device)] * len(shown)
        if any(shown):
            steps = moved(Steps.of_sequences(shown, last_is_query=False), self._model.device)
            self._shown = self._model.encode(steps).by_sequence(*steps.valid.shape)

    def act(self, observations: Mapping[int, Observation], rewards: Mapping[int, float]) -> list[int]:
        rngs = [self._rngs[place] for place in observations]
        return draw(self.logits(observations), self._model.settings.temperature, rngs)

    @torch.inference_mode()
    def logits(self, observations: Mapping[int, Observation]) -> torch.Tensor:
        states, count = stacked([state_of(each) for each in observations.values()]), len(observations)
        own = self._model.encode(moved(Steps.of_states(states, [PAD] * count, [0] * count), self._model.device))
        return self._model.decide(own, own.step, [self._shown[place] for place in observations]).cpu()
