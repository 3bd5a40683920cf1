"""Episodes of text games, stepped together, and the agents that need no training."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from unseen.envs.text_game import TextGame
from unseen.text.view import Reword, View

Views = dict[int, View]  # By the game's place in the batch.


class Agent(Protocol):
    def start(self, random: np.random.Generator) -> None:
        """Forget the last episodes."""

    def act(self, views: Views) -> list[int]:
        """For each game still running, the place of a command in its view."""
        ...


@dataclass(frozen=True)
class Outcome:
    score: float  # As a share of the maximum.
    moves: int


def play(
    agent: Agent,
    games: Sequence[TextGame],
    steps: int,
    random: np.random.Generator,
    reword: Reword | None = None,
    watch: Callable[[Views, list[int], Views], None] | None = None,
) -> list[Outcome]:
    """One episode of each game. `watch` is told each step's views, choices and next views."""
    agent.start(random)
    turns = [game.reset() for game in games]
    views = {place: View(turn, reword) for place, turn in enumerate(turns)}
    scores, moves = [0] * len(games), [0] * len(games)
    while views and max(moves) < steps:
        choices, after = agent.act(views), {}
        for place, choice in zip(views, choices, strict=True):
            turns[place] = games[place].step(turns[place].commands[choice])
            after[place] = View(turns[place], reword)
            scores[place] += turns[place].reward
            moves[place] += 1
        if watch:
            watch(views, choices, after)
        views = {place: view for place, view in after.items() if not view.done}
    return [Outcome(score / game.max_score, count) for game, score, count in zip(games, scores, moves, strict=True)]


def mean_outcome(outcomes: Sequence[Outcome]) -> dict[str, float]:
    score, moves = np.mean([(each.score, each.moves) for each in outcomes], axis=0).tolist()
    return {"score": score, "moves": moves}


class Random:
    def start(self, random: np.random.Generator) -> None:
        self._random = random

    def act(self, views: Views) -> list[int]:
        return [int(self._random.integers(len(view.commands))) for view in views.values()]


class NoRepeat:
    """Random, but never the same command twice in a state, until it has tried them all.

    It knows a state by the commands on offer, which in these games name all that can change within sight.
    """

    def start(self, random: np.random.Generator) -> None:
        self._random = random
        self._tries: dict[tuple[int, tuple[str, ...]], Counter[int]] = {}

    def act(self, views: Views) -> list[int]:
        choices = []
        for place, view in views.items():
            tries = self._tries.setdefault((place, view.commands), Counter())
            fewest = tries.total() // len(view.commands)
            fresh = [choice for choice in range(len(view.commands)) if tries[choice] == fewest]
            choices.append(fresh[self._random.integers(len(fresh))])
            tries[choices[-1]] += 1
        return choices


CONTROLS: dict[str, Callable[[], Agent]] = {"random": Random, "no_repeat": NoRepeat}
