"""A batch of step sequences, as the tensors that every model reads."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from unseen.in_context.episodes import PAD, Episode, State


class Steps(NamedTuple):
    """Each tensor is (batch, time, ...). Sequences are padded at the end."""

    state: dict[str, Tensor]
    time: Tensor  # Steps since the start of the episode. In play it is left at 0.
    action: Tensor
    previous: Tensor  # The action of the step before, across the borders of episodes.
    earned: Tensor  # The sign of the reward for that action.
    label: Tensor
    valid: Tensor  # False on padding.
    query: Tensor  # True in the episode being played, False in the demonstrations before it.

    @classmethod
    def of_sequences(cls, sequences: Sequence[Sequence[Episode]], last_is_query: bool = True) -> Self:
        """At least one of the sequences must have an episode."""
        lengths = torch.tensor([sum(map(len, sequence)) for sequence in sequences])
        time, example = torch.arange(int(lengths.max())), next(filter(None, sequences))[0]

        def padded(read: Callable[[Episode], np.ndarray], blank: int = 0) -> Tensor:
            like = read(example)
            array = np.full((len(sequences), len(time), *like.shape[1:]), blank, like.dtype)
            for row, sequence in enumerate(sequences):
                if sequence:
                    np.concatenate(list(map(read, sequence)), out=array[row, : lengths[row]])
            return torch.from_numpy(array)

        def field(name: str, blank: int = 0) -> Tensor:
            return padded(lambda episode: episode.steps[name], blank)

        action, label = field("action", PAD).long(), field("label", PAD).long()
        previous, earned = action.roll(1, 1), field("reward").sign().long().roll(1, 1)
        previous[:, :1], earned[:, :1] = PAD, 0
        valid = time < lengths[:, None]
        played = torch.tensor([len(sequence[-1]) if last_is_query else 0 for sequence in sequences])
        query = valid & (time >= (lengths - played)[:, None])
        state = {name: field(name) for name in example.states}
        return cls(
            state, padded(lambda episode: np.arange(len(episode))), action, previous, earned, label, valid, query
        )

    @classmethod
    def of_states(cls, states: State, previous: Sequence[int], rewards: Sequence[float]) -> Self:
        """The next step of each episode in play, whose action is still to be chosen. `states` has a row for each."""
        before, earned = torch.tensor(previous)[:, None], torch.tensor(rewards).sign().long()[:, None]
        state = {name: torch.from_numpy(values[:, None]) for name, values in states.items()}
        unknown, yes = torch.full_like(before, PAD), torch.ones_like(before, dtype=torch.bool)
        return cls(state, torch.zeros_like(before), unknown, before, earned, unknown, yes, yes)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One after another in time."""
        states, *others = zip(*parts, strict=True)
        state = {name: torch.cat([each[name] for each in states], dim=1) for name in states[0]}
        return cls(state, *(torch.cat(field, dim=1) for field in others))

    def map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return type(self)({name: change(each) for name, each in self.state.items()}, *map(change, self[1:]))

    def padded_first(self) -> Self:
        """With each row's padding moved before its steps, so that what is played next follows them directly."""
        time = self.valid.byte().argsort(dim=1, stable=True)
        return self.map(lambda field: field[torch.arange(len(time))[:, None], time])

    def flattened(self, kept: Tensor | None = None) -> Self:
        """With batch and time as one axis. `kept` are indices into it."""
        return self.map(
            lambda field: field.flatten(0, 1) if kept is None else field.flatten(0, 1).index_select(0, kept)
        )

    def take(self, rows: Tensor | slice = slice(None), time: slice = slice(None)) -> Self:
        return self.map(lambda field: field[rows, time])


def stacked(states: Sequence[State]) -> State:
    return {name: np.array([state[name] for state in states]) for name in states[0]}
