"""What is kept of a step, and of an episode."""

import string
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

State = dict[str, np.ndarray]  # What a model reads of an observation. Several states share a leading axis.
Fields = Mapping[str, tuple[str, tuple[int, ...]]]  # For each name, the dtype and the shape of one step.

CHOICES = {
    "action": "uint8",  # What the player chose.
    "executed": "uint8",  # What the game received, after stickiness.
    "label": "uint8",  # What the expert advised: the action, except on a detour.
    "reward": "float32",
}
PAD = 255  # Above every task's actions. As an action it means that none is shown, and as a label that none is scored.
DIGITS = string.digits + string.ascii_letters + "".join(map(chr, range(0x100, 0x1C2)))  # A character for each action.


@dataclass(frozen=True, eq=False)
class Episode:
    task: str
    level: int
    success: bool
    steps: dict[str, np.ndarray]  # The fields of the state and of CHOICES, each with a leading axis of time.
    detours: bool = False

    @classmethod
    def of_rows(cls, task: str, level: int, success: bool, rows: list[dict[str, Any]], detours: bool = False) -> Self:
        steps = {name: np.array([row[name] for row in rows], CHOICES.get(name)) for name in rows[0]}
        return cls(task, level, success, steps, detours)

    def __len__(self) -> int:
        return len(self.steps["action"])

    @property
    def seed(self) -> int:
        """That starts its level. A dataset keeps one of 64 bits as the negative number with the same bits."""
        return self.level % 2**64

    @property
    def fields(self) -> Fields:
        return {name: (values.dtype.name, values.shape[1:]) for name, values in self.states.items()}

    @property
    def states(self) -> State:
        return {name: values for name, values in self.steps.items() if name not in CHOICES}

    def choices(self) -> Iterator[tuple[State, int]]:
        """Each step's state, and the action that was chosen in it."""
        states = self.states
        for time, action in enumerate(self.steps["action"].tolist()):
            yield {name: values[time] for name, values in states.items()}, action

    def with_steps(self, **fields: np.ndarray) -> Self:
        return replace(self, steps=self.steps | fields)

    def excerpt(self, start: int, stop: int | None) -> Self:
        return replace(self, steps={name: values[start:stop] for name, values in self.steps.items()})

    def renamed(self, table: np.ndarray, *names: str) -> Self:
        """With each value of these fields looked up in `table`."""
        return self.with_steps(**{name: table.astype(self.steps[name].dtype).take(self.steps[name]) for name in names})

    def with_wrong_actions(self, share: float, actions: int, rng: np.random.Generator) -> Self:
        """Each step shows, with chance `share`, another of the first `actions`. Its label stays right."""
        shift = rng.integers(1, actions, len(self)) * (rng.random(len(self)) < share)
        return self.with_steps(action=((self.steps["action"] + shift) % actions).astype(CHOICES["action"]))


def digits(actions: Iterable[int]) -> str:
    return "".join(DIGITS[action] for action in actions)


def actions_in(text: str) -> list[int]:
    return list(map(DIGITS.index, text))
