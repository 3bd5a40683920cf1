"""The retriever: a transformer over the few demonstrated frames that are nearest to the player's.

REGENT (Sridhar et al. 2025) shows its transformer the neighbours, and has it name an action. Ours only points: it
shares its trust among them. It is told how near each is and how it moves beside the player, but never what it shows or
which action it has, so what it learns holds in any game. With no demonstration, a convolutional policy plays.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.envs.procgen.games import ACTIONS, STATE
from unseen.extras.retriever.agent import RetrieverAgent
from unseen.extras.retriever.retrieval import FEATURES, Follower, Found, Library, padded
from unseen.extras.retriever.sequences import RetrieverSampler
from unseen.extras.retriever.settings import RetrieverSettings
from unseen.in_context.attention import Cache
from unseen.in_context.model import Policy, pick
from unseen.in_context.procgen.encoders import FrameEncoder
from unseen.in_context.steps import Steps

_UNHEARD = 1e-4  # The chance of an action that no neighbour has.


class Retriever(Policy):
    settings: RetrieverSettings
    reads = STATE
    scores_last_episode = True
    sampler = RetrieverSampler
    agent = RetrieverAgent

    def __init__(self, settings: RetrieverSettings) -> None:
        super().__init__(settings, settings.width, 1, ACTIONS)
        width, channels = settings.width, settings.channels
        self.frame = FrameEncoder(channels, width)
        self.features = nn.Sequential(nn.Linear(FEATURES, width), nn.GELU(), nn.Linear(width, width))
        self.party = nn.Embedding(settings.neighbours, width)  # The rank of the first neighbour with the same action.
        nn.init.normal_(self.party.weight, std=0.3)
        self.trust = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def indices(self, steps: Steps, wanted: Tensor | None) -> tuple[Tensor, ...]:
        """The steps that are asked for, and the actions and features of their neighbours."""
        asked = steps.query if wanted is None else steps.query & torch.zeros_like(steps.query).scatter(1, wanted, True)
        found: list[Found | int] = []
        for row, (query, shown) in enumerate(zip(steps.query, steps.valid & ~steps.query, strict=True)):
            start, frames, which = int(shown.sum()), steps.state["frame"][row].numpy(), asked[row, query].numpy()
            if start:
                library = Library(frames[:start], steps.action[row, :start].numpy(), steps.time[row, :start].numpy())
                played = frames[start : start + len(which)]
                found.append(Follower(library).look_up(played, self.settings.neighbours, which))
            else:
                found.append(int(which.sum()))
        return asked, *map(torch.from_numpy, padded(found, int(asked.sum()), self.settings.neighbours))

    def forward(
        self, steps: Steps, cache: Cache | None = None, wanted: Tensor | None = None, indices: tuple[Tensor, ...] = ()
    ) -> Tensor:
        """Whole sequences, as in training. Only the query's steps get scores."""
        asked, actions, features = indices or self.indices(steps, wanted)
        scores = features.new_zeros(*asked.shape, ACTIONS)
        scores[asked] = self.decide(steps.state["frame"][asked], actions, features)
        return pick(scores, wanted)

    def decide(self, frames: Tensor, actions: Tensor, features: Tensor) -> Tensor:
        """Log chances, (frames, actions), given each frame's neighbours from `padded`."""
        shown, scores = actions[:, 0] >= 0, features.new_zeros(len(frames), ACTIONS)
        if not shown.all():
            scores[~shown] = self.head(self.frame({"frame": frames[~shown]})).float().log_softmax(1)
        if shown.any():
            scores[shown] = self._point(actions[shown], features[shown])
        return scores

    def _point(self, actions: Tensor, features: Tensor) -> Tensor:
        real, first = actions >= 0, (actions[:, :, None] == actions[:, None]).byte().argmax(2)
        x = self.features(features) + self.party(first)

        def attend(q: Tensor, k: Tensor, v: Tensor, asked: Tensor | None) -> Tensor:
            return functional.scaled_dot_product_attention(q, k, v, real[:, None, None]).transpose(1, 2).flatten(2)

        for block in self.blocks:
            x = block(x, attend, None, None)
        trust = self.trust(x)[..., 0].float().masked_fill(~real, -torch.inf).softmax(1)
        if not self.training:  # It has learned on the expert's paths, and play strays from them.
            trust *= 1 - self.settings.loyalty
            trust[:, 0] += self.settings.loyalty
        return trust.new_full((len(trust), ACTIONS), _UNHEARD).scatter_add(1, actions.clamp(min=0), trust).log()
