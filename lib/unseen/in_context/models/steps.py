"""A batch of step sequences, as the tensors that every model reads."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from unseen.in_context.episodes import CHOICES, PIXELS, STATE, Episode, State
from unseen.in_context.projection import PROJECTED

PAD = 255  # Above every task's actions. It pads, and also means "no action shown".
_ACTIONS = ("action", "label")
_STATES = STATE | PIXELS | PROJECTED


class Steps(NamedTuple):
    """Each field is (batch, time, ...). Sequences are padded at the end. Another kind of game's fields are empty."""

    glyphs: Tensor
    status: Tensor
    message: Tensor
    frame: Tensor
    projection: Tensor  # Of the frame, for a model that reads this instead.
    time: Tensor  # Steps since the start of the episode. In play it is left at 0.
    action: Tensor
    previous: Tensor  # The action of the step before, across the borders of episodes.
    earned: Tensor  # The sign of the reward for that action.
    label: Tensor
    valid: Tensor  # False on padding.
    query: Tensor  # True in the episode being played, False in the demonstrations before it.

    @classmethod
    def of_sequences(cls, sequences: Sequence[Sequence[Episode]], last_is_query: bool = True) -> Self:
        lengths = torch.tensor([sum(map(len, sequence)) for sequence in sequences])
        time = torch.arange(int(lengths.max()))
        fields = {}
        kept = {name for sequence in sequences for episode in sequence for name in episode.steps}
        for name in (*_STATES, "reward", *_ACTIONS, "time"):
            dtype, shape = (_STATES | CHOICES).get(name, ("int64", ()))
            absent = name in _STATES and name not in kept
            array = np.zeros((len(sequences), len(time), *((0,) if absent else shape)), dtype)
            if name in _ACTIONS:
                array = np.full(array.shape, PAD)
            for row, sequence in enumerate(() if absent else sequences):
                if parts := [np.arange(len(each)) if name == "time" else each.steps[name] for each in sequence]:
                    np.concatenate(parts, out=array[row, : lengths[row]])
            fields[name] = torch.from_numpy(array)
        previous, earned = fields["action"].roll(1, 1), fields.pop("reward").sign().long().roll(1, 1)
        previous[:, :1], earned[:, :1] = PAD, 0
        valid = time < lengths[:, None]
        played = torch.tensor([len(sequence[-1]) if last_is_query else 0 for sequence in sequences])
        query = valid & (time >= (lengths - played)[:, None])
        return cls(**fields, previous=previous, earned=earned, valid=valid, query=query)

    @classmethod
    def of_states(cls, states: Sequence[State], previous: Sequence[int], rewards: Sequence[float]) -> Self:
        """The next step of each episode in play, whose action is still to be chosen."""
        fields = dict.fromkeys(_STATES, torch.zeros(len(states), 1, 0)) | {"time": torch.zeros(len(states), 1).long()}
        fields |= {name: torch.from_numpy(np.array([state[name] for state in states])[:, None]) for name in states[0]}
        unknown, yes = torch.full((len(states), 1), PAD), torch.ones(len(states), 1, dtype=torch.bool)
        before, earned = torch.tensor(previous)[:, None], torch.tensor(rewards).sign().long()[:, None]
        return cls(**fields, action=unknown, previous=before, earned=earned, label=unknown, valid=yes, query=yes)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(torch.cat(field, dim=1) for field in zip(*parts, strict=True)))

    def padded_first(self) -> Self:
        """With each row's padding moved before its steps, so that what is played next follows them directly."""
        time = self.valid.byte().argsort(dim=1, stable=True)
        return type(self)(*(field[torch.arange(len(time))[:, None], time] for field in self))

    def flattened(self, kept: Tensor | None = None) -> Self:
        """With batch and time as one axis. `kept` are indices into it."""
        fields = (field.flatten(0, 1) for field in self)
        return type(self)(*(fields if kept is None else (field.index_select(0, kept) for field in fields)))

    def take(self, rows: Tensor | slice = slice(None), time: slice = slice(None)) -> Self:
        return type(self)(*(field[rows, time] for field in self))
