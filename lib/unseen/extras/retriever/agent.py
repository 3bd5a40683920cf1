"""The retriever as an agent."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from unseen.extras.retriever.retrieval import Follower, Library, padded
from unseen.extras.retriever.scripts import LoopBreaker
from unseen.in_context.agents import Agent, Context
from unseen.in_context.decoding import check_contexts, draw
from unseen.pipeline.devices import moved

if TYPE_CHECKING:
    from unseen.extras.retriever.model import Retriever


class RetrieverAgent(Agent):
    def __init__(self, model: "Retriever") -> None:
        self._model = model.eval()

    def start(self, contexts: Sequence[Context]) -> None:
        check_contexts(self._model, contexts)
        shown = [tuple(context.demonstrations) for context in contexts]
        libraries = {episodes: Library.of(episodes) for episodes in dict.fromkeys(shown) if episodes}
        self._followers = [Follower(libraries[episodes]) if episodes else None for episodes in shown]
        self._rngs = [context.rng for context in contexts]
        self._breakers = {
            place: LoopBreaker(libraries[episodes], self._rngs[place])
            for place, episodes in enumerate(shown)
            if episodes
        }

    def act(self, observations: Mapping[int, np.ndarray], rewards: Mapping[int, float]) -> list[int]:
        rngs = [self._rngs[place] for place in observations]
        actions = draw(self.logits(observations), self._model.settings.temperature, rngs)
        return [
            self._breakers[place].instead_of(action, follower.latest)
            if (follower := self._followers[place])
            else action
            for place, action in zip(observations, actions, strict=True)
        ]

    @torch.inference_mode()
    def logits(self, observations: Mapping[int, np.ndarray]) -> torch.Tensor:
        frames, count = np.stack(list(observations.values())), self._model.settings.neighbours
        followers = [self._followers[place] for place in observations]
        found = [each.look_up(frame[None], count) if each else 1 for each, frame in zip(followers, frames, strict=True)]
        inputs = tuple(map(torch.from_numpy, (frames, *padded(found, len(frames), count))))
        return self._model.decide(*moved(inputs, self._model.device)).cpu()
