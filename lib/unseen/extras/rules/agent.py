"""The transformer with a token for each object, as an agent."""

from collections.abc import Sequence

import torch

from unseen.envs.minihack_env import Observation
from unseen.extras.rules.model import ObjectModel, by_sequence
from unseen.in_context.agents import Context
from unseen.in_context.decoding import check_actions, draw
from unseen.in_context.episodes import PAD
from unseen.in_context.minihack.states import MOVES, state_of
from unseen.in_context.steps import Steps
from unseen.pipeline.devices import moved


class ObjectAgent:
    """It encodes the demonstrations once, and keeps nothing of its own steps."""

    def __init__(self, model: ObjectModel) -> None:
        self._model = model.eval()

    @torch.inference_mode()
    def start(self, contexts: Sequence[Context]) -> None:
        shown = [context.demonstrations for context in contexts]
        check_actions(shown, len(MOVES))
        self._rngs = [context.rng for context in contexts]
        self._shown = [torch.empty(0, self._model.settings.width, device=self._model.device)] * len(shown)
        if any(shown):
            steps = moved(Steps.of_sequences(shown, last_is_query=False), self._model.device)
            self._shown = by_sequence(self._model.encode(steps), *steps.valid.shape)

    def act(self, observations: dict[int, Observation]) -> list[int]:
        rngs = [self._rngs[place] for place in observations]
        return draw(self.logits(observations), self._model.settings.temperature, rngs)

    @torch.inference_mode()
    def logits(self, observations: dict[int, Observation]) -> torch.Tensor:
        states = [state_of(each) for each in observations.values()]
        own = self._model.encode(
            moved(Steps.of_states(states, [PAD] * len(states), [0] * len(states)), self._model.device)
        )
        return self._model.decide(own, own.step, [self._shown[place] for place in observations]).cpu()
