"""Our model for pixels as an agent."""

from collections.abc import Sequence

import numpy as np
import torch

from unseen.envs.minihack_env import Observation
from unseen.extras.retriever.model import Retriever, padded
from unseen.extras.retriever.retrieval import Follower, Library
from unseen.extras.retriever.scripts import LoopBreaker
from unseen.in_context.agents import Context
from unseen.in_context.decoding import draw
from unseen.pipeline.devices import moved


class RetrieverAgent:
    def __init__(self, model: Retriever) -> None:
        self._model = model.eval()

    def start(self, contexts: Sequence[Context]) -> None:
        shown = [tuple(context.demonstrations) for context in contexts]
        libraries = {episodes: Library.of(episodes) for episodes in dict.fromkeys(shown) if episodes}
        self._followers = [Follower(libraries[episodes]) if episodes else None for episodes in shown]
        self._rngs = [context.rng for context in contexts]
        self._breakers = {
            place: LoopBreaker(libraries[episodes], self._rngs[place])
            for place, episodes in enumerate(shown)
            if episodes
        }

    def act(self, observations: dict[int, Observation]) -> list[int]:
        rngs = [self._rngs[place] for place in observations]
        actions = draw(self.logits(observations), self._model.settings.temperature, rngs)
        return [
            self._breakers[place].instead_of(action, follower.latest)
            if (follower := self._followers[place])
            else action
            for place, action in zip(observations, actions, strict=True)
        ]

    @torch.inference_mode()
    def logits(self, observations: dict[int, Observation]) -> torch.Tensor:
        frames, count = np.stack([each["frame"] for each in observations.values()]), self._model.settings.neighbours
        followers = [self._followers[place] for place in observations]
        found = [each.look_up(frame[None], count) if each else 1 for each, frame in zip(followers, frames, strict=True)]
        inputs = torch.from_numpy(frames), *padded(found, len(frames), count)
        return self._model.decide(*moved(inputs, self._model.device)).cpu()
