"""An encoder turns a state into a token. It is the only part of a model that knows what a state holds."""

import numpy as np
from torch import Tensor, nn

from unseen.in_context.episodes import Episode, Fields, State

Memo = dict[bytes, Tensor]  # What a costly encoder has made of earlier states. It lasts for one batch of episodes.


class Encoder(nn.Module):
    reads: Fields  # What a state must hold.

    def forward(self, inputs: dict[str, Tensor], memo: Memo | None = None) -> Tensor:
        """A token for each row of `inputs`: (rows, width). Only play gives a `memo`."""
        raise NotImplementedError

    def inputs(self, states: State, first: State) -> State:
        """What `forward` takes in place of the states. It uses no weights, so training computes it once for an episode.

        `first` has the state in which each row's episode began, or one such state for all the rows.
        """
        return states

    def calibrate(self, states: State) -> None:
        """Take in a sample of the training data, once, before the first update."""

    def augment(self, sequence: list[Episode], rng: np.random.Generator) -> list[Episode]:
        """Change how the `inputs` of a training sequence look, alike in all of its episodes."""
        return sequence
