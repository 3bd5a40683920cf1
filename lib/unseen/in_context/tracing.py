"""What a model computes inside, for each token of some episodes."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from unseen.errors import UnseenError
from unseen.in_context.dataset import Dataset
from unseen.in_context.episodes import Episode
from unseen.in_context.steps import Steps
from unseen.pipeline.devices import moved

if TYPE_CHECKING:
    from unseen.in_context.model import Policy

_MOST_TOKENS = 4096  # The attention of one head then takes 67 MB.

Episodes = str | os.PathLike[str] | Iterable[Episode]  # A dataset's folder, or some of its episodes.


class Trace(NamedTuple):
    """The episodes are read as one sequence, of which the last is the one being played."""

    episode: np.ndarray  # (tokens,): the place of each token's episode among those given.
    step: np.ndarray  # (tokens,): its step in that episode.
    kind: np.ndarray  # (tokens,): "action" and "reward" are of the step before. An action is predicted from "state".
    attention: np.ndarray  # (layers, heads, tokens, tokens): the weight that each query gives each key.
    hidden: np.ndarray  # (layers + 1, tokens, width): the embeddings, and then each layer's outputs.
    logits: np.ndarray  # (steps, actions)

    def tokens(self, episode: int, kind: str = "state") -> np.ndarray:
        """The index of that token at each step of an episode."""
        return np.flatnonzero((self.episode == range(self.episode[-1] + 1)[episode]) & (self.kind == kind))


@torch.no_grad()
def trace(model: "Policy", episodes: Episodes) -> Trace:
    given = Dataset(Path(episodes).expanduser()) if isinstance(episodes, str | os.PathLike) else episodes
    sequence = list(given) if isinstance(given, Iterable) else []
    if not sequence or not all(isinstance(each, Episode) for each in sequence):
        raise UnseenError("episodes should be a dataset's folder, or a list of one or more of a dataset's episodes.")
    lengths, each = list(map(len, sequence)), model.tokens_per_step
    if sum(lengths) > (most := min(model.max_steps, _MOST_TOKENS // each)):
        raise UnseenError(f"these episodes have {sum(lengths):,} steps, and a trace holds {most:,}. Give fewer.")
    for episode in sequence:
        model.require_readable(episode.fields, episode.task)
        model.require_actions(episode)
    with model.evaluating():
        hidden, attention = model.activations(
            moved(Steps.of_sequences([[*map(model.prepared, sequence)]]), model.device)
        )
        logits = model.head(hidden[-1, each - 1 :: each])
    return Trace(
        np.repeat(np.arange(len(lengths)), lengths).repeat(each),
        np.concatenate(list(map(np.arange, lengths))).repeat(each),
        np.tile([*("action", "reward")[: each - 1], "state"], sum(lengths)),
        *(tensor.float().cpu().numpy() for tensor in (attention, hidden, logits)),
    )
