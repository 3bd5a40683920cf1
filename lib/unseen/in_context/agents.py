"""What an agent is, and the built-in ones, which need no training."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import gymnasium as gym
import numpy as np

from unseen.envs.minihack_env import Observation
from unseen.errors import UnseenError
from unseen.in_context.episodes import CROP, MOVES, Episode, State, state_of
from unseen.in_context.expert import Expert
from unseen.in_context.expert.terrain import FLOOR, KINDS
from unseen.in_context.procgen.expert import ExpertSpec


class ContextError(UnseenError):
    """The demonstrations do not fit in an agent's context."""


@dataclass(frozen=True)
class Context:
    """All that an agent is given before an episode."""

    demonstrations: Sequence[Episode]
    rng: np.random.Generator


class Agent(Protocol):
    """Plays a batch of episodes in step."""

    def start(self, briefings: Sequence[Context]) -> None: ...

    def act(self, observations: dict[int, Observation]) -> list[int]:
        """An action for each episode still running. Keys are places in `briefings`, in rising order.

        After the first step, an observation also has the last step's "reward".
        """
        ...


Player = Callable[[Observation], int]


class Separately:
    """An agent made of one independent player for each episode."""

    def __init__(self, new_player: Callable[[Context], Player]) -> None:
        self._new_player = new_player
        self._players: list[Player] = []

    def start(self, briefings: Sequence[Context]) -> None:
        self._players = [self._new_player(briefing) for briefing in briefings]

    def act(self, observations: dict[int, Observation]) -> list[int]:
        return [self._players[place](observation) for place, observation in observations.items()]


class Consulting:
    """A Procgen expert at play. Alone among agents, it is handed the games themselves."""

    def __init__(self, teacher: ExpertSpec) -> None:
        self._teacher = teacher
        self.games: Sequence[gym.Env] = ()

    def start(self, briefings: Sequence[Context]) -> None:
        self._advisors = [
            self._teacher.advisor(*each) for each in zip(self.games, (b.rng for b in briefings), strict=False)
        ]

    def act(self, observations: dict[int, Observation]) -> list[int]:
        return [self._advisors[place].act(observation["frame"]) for place, observation in observations.items()]


def random_player(briefing: Context) -> Player:
    return lambda observation: int(briefing.rng.integers(len(MOVES)))


def expert_player(briefing: Context) -> Player:
    return Expert(int(briefing.rng.integers(2**31))).act


def _identity(state: State) -> bytes:
    """The place, and the cells beside it. On validation levels, every wider view made a weaker Hashmap."""
    beside = slice(CROP // 2 - 1, CROP // 2 + 2)
    return state["glyphs"][beside, beside].tobytes() + state["status"][:2].tobytes()


def choices_in(episode: Episode) -> Iterator[tuple[bytes, int]]:
    """Each step's state, as Hashmap tells states apart, and the action chosen in it."""
    for glyphs, status, action in zip(*map(episode.steps.get, ("glyphs", "status", "action")), strict=True):
        yield _identity({"glyphs": glyphs, "status": status}), int(action)


def hashmap_player(briefing: Context) -> Player:
    """Repeats the latest action shown in the same state; else moves at random."""
    shown = dict(choice for episode in briefing.demonstrations for choice in choices_in(episode))
    guess = random_player(briefing)

    def act(observation: Observation) -> int:
        action = shown.get(_identity(state_of(observation)))
        return guess(observation) if action is None else action

    return act


def nearest_player(briefing: Context) -> Player:
    """Repeats the action of the nearest shown step: by place, then by view, then the latest.

    When its last move changed nothing it moves at random, or it would walk into one wall for ever.
    """
    if not briefing.demonstrations:
        return random_player(briefing)
    glyphs, status, actions = (
        np.concatenate([episode.steps[name] for episode in briefing.demonstrations])[::-1]
        for name in ("glyphs", "status", "action")
    )
    guess, before = random_player(briefing), b""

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


def homing_player(briefing: Context) -> Player:
    """Repeats the latest action shown at this cell. Anywhere else, it steps to the free cell nearest to a shown one.

    Each time that it takes a move from a cell, that move counts as two cells longer, so it leaves dead ends.
    """
    if not briefing.demonstrations:
        return random_player(briefing)
    shown = {
        (x, y): action
        for episode in briefing.demonstrations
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
