"""What an agent is; the built-in ones for MiniHack, which need no training; and a user's own."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import gymnasium as gym
import numpy as np

from unseen.envs.minihack_env import Observation
from unseen.errors import UnseenError
from unseen.in_context.custom_player import custom_player
from unseen.in_context.demonstrations import advisor_for
from unseen.in_context.episodes import CROP, MOVES, Episode, State, state_of
from unseen.in_context.expert import Expert, ExpertSpec
from unseen.in_context.terrain import FLOOR, KINDS


class ContextError(UnseenError):
    """The demonstrations do not fit in an agent's context."""


@dataclass(frozen=True)
class Context:
    """All that an agent is given before an episode."""

    demonstrations: Sequence[Episode]
    rng: np.random.Generator


class Agent(Protocol):
    """Plays a batch of episodes in step."""

    def start(self, contexts: Sequence[Context]) -> None: ...

    def act(self, observations: dict[int, Observation]) -> list[int]:
        """An action for each episode still running. Keys are places in `contexts`, in rising order.

        After the first step, an observation also has the last step's "reward".
        """
        ...


Player = Callable[[Observation], int]


class Separately:
    """An agent made of one independent player for each episode."""

    def __init__(self, new_player: Callable[[Context], Player]) -> None:
        self._new_player = new_player
        self._players: list[Player] = []

    def start(self, contexts: Sequence[Context]) -> None:
        self._players = [self._new_player(context) for context in contexts]

    def act(self, observations: dict[int, Observation]) -> list[int]:
        return [self._players[place](observation) for place, observation in observations.items()]


class ProcgenExpert:
    """A Procgen expert at play. Alone among agents, it is handed the games themselves."""

    def __init__(self, expert: ExpertSpec) -> None:
        self._expert = expert
        self.games: Sequence[gym.Env] = ()

    def start(self, contexts: Sequence[Context]) -> None:
        self._advisors = [
            advisor_for(self._expert, game, context.rng) for game, context in zip(self.games, contexts, strict=False)
        ]

    def act(self, observations: dict[int, Observation]) -> list[int]:
        return [self._advisors[place].act(observation) for place, observation in observations.items()]


def random_player(context: Context) -> Player:
    return lambda observation: int(context.rng.integers(len(MOVES)))


def expert_player(context: Context) -> Player:
    return Expert(int(context.rng.integers(2**31))).act


def _identity(state: State) -> bytes:
    """The place, and the cells beside it. On validation levels, every wider view made a weaker Hashmap."""
    beside = slice(CROP // 2 - 1, CROP // 2 + 2)
    return state["glyphs"][beside, beside].tobytes() + state["status"][:2].tobytes()


def choices_in(episode: Episode) -> Iterator[tuple[bytes, int]]:
    """Each step's state, as Hashmap tells states apart, and the action chosen in it."""
    for glyphs, status, action in zip(*map(episode.steps.get, ("glyphs", "status", "action")), strict=True):
        yield _identity({"glyphs": glyphs, "status": status}), int(action)


def hashmap_player(context: Context) -> Player:
    """Repeats the latest action shown in the same state; else moves at random."""
    shown = dict(choice for episode in context.demonstrations for choice in choices_in(episode))
    guess = random_player(context)

    def act(observation: Observation) -> int:
        action = shown.get(_identity(state_of(observation)))
        return guess(observation) if action is None else action

    return act


def nearest_player(context: Context) -> Player:
    """Repeats the action of the nearest shown step: by place, then by view, then the latest.

    When its last move changed nothing it moves at random, or it would walk into one wall for ever.
    """
    if not context.demonstrations:
        return random_player(context)
    glyphs, status, actions = (
        np.concatenate([episode.steps[name] for episode in context.demonstrations])[::-1]
        for name in ("glyphs", "status", "action")
    )
    guess, before = random_player(context), b""

    def act(observation: Observation) -> int:
        nonlocal before
        state = state_of(observation)
        stuck, before = _identity(state) == before, _identity(state)
        if stuck:
            return guess(observation)
        distance = np.abs(status[:, :2] - state["status"][:2]).sum(axis=1)
        closest = np.flatnonzero(distance == distance.min())
        return int(actions[closest[(glyphs[closest] != state["glyphs"]).sum(axis=(1, 2)).argmin()]])

    return act


def homing_player(context: Context) -> Player:
    """Repeats the latest action shown at this cell. Anywhere else, it steps to the free cell nearest to a shown one.

    Each time that it takes a move from a cell, that move counts as two cells longer, so it leaves dead ends.
    """
    if not context.demonstrations:
        return random_player(context)
    shown = {
        (x, y): action
        for episode in context.demonstrations
        for (x, y), action in zip(
            episode.steps["status"][:, :2].tolist(), episode.steps["action"].tolist(), strict=True
        )
    }
    taken: Counter[tuple[int, int, int]] = Counter()

    def act(observation: Observation) -> int:
        x, y = observation["blstats"][:2].tolist()
        if (x, y) in shown:
            return shown[x, y]
        blocked = KINDS[state_of(observation)["glyphs"]] < FLOOR

        def cost(move: int) -> tuple[bool, float]:
            dx, dy = MOVES[move]
            distance = min(math.dist(cell, (x + dx, y + dy)) for cell in shown)
            return bool(blocked[CROP // 2 + dy, CROP // 2 + dx]), distance + 2 * taken[x, y, move]

        best = min(range(len(MOVES)), key=cost)
        taken[x, y, best] += 1
        return best

    return act


BUILT_IN = {
    "random": random_player,
    "hashmap": hashmap_player,
    "nearest": nearest_player,
    "homing": homing_player,
    "expert": expert_player,
}


def custom_agent(made: type, task: str) -> Agent:
    return Separately(lambda context: custom_player(made, task, context.demonstrations, context.rng))
