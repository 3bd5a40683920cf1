"""A user's class at play in one episode, as an agent or as a demonstrator."""

import operator
from collections.abc import Callable, Sequence

import numpy as np

from unseen.envs.minihack_env import Observation
from unseen.envs.tasks import action_count
from unseen.errors import UnseenError, forbid_exit
from unseen.in_context.episodes import Episode, state_of

_HIDDEN = ("executed", "label")  # No player knows these fields of a demonstration.


def custom_player(
    made: type, task: str, demonstrations: Sequence[Episode], rng: np.random.Generator
) -> Callable[[Observation], int]:
    """A new instance, with its own copy of the demonstrations. It may take any of the task's actions."""
    shown = [{k: v.copy() for k, v in each.steps.items() if k not in _HIDDEN} for each in demonstrations]
    count = action_count(task)
    with forbid_exit(made.__name__):
        player = made(shown, rng)

    def act(observation: Observation) -> int:
        with forbid_exit(f"{made.__name__}.act"):
            action = player.act(state_of(observation))
        try:
            if 0 <= operator.index(action) < count:
                return int(action)
        except TypeError:
            pass
        raise UnseenError(f"{made.__name__}.act should return a whole number from 0 to {count - 1}, not {action!r}.")

    return act
