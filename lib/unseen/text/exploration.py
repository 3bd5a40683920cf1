"""Exploration that returns to promising states by replaying its own commands, as Go-Explore does.

It knows only the turns that it has been shown, the score, and the words for directions. It never saves a game.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch

from unseen.envs.text_game import Turn
from unseen.text.drrn import Drrn
from unseen.text.play import Views, phrases_of

_EXIT = re.compile(r"(north|south)?(east|west)?|[ns][ew]|up|down")
_PRIOR = 2.0  # Tries for which a wider estimate counts, in a narrower one.
_DETAIL = 0.1  # The weight of a thing held, or of a command on offer, beside that of a room.
_UNTRIED = 0.01  # Added to the chance of a command that is new in its room.
_WASTE = 0.1  # The factor on a command that has only ever cost something.


class Room(NamedTuple):
    words: tuple[str, ...]  # The first of its description.
    exits: tuple[str, ...]  # They tell a maze's rooms apart.


Feature = Room | tuple[Room, str] | str  # Being in a room, holding a thing there, or being offered a command.


class Replayable(Protocol):
    max_score: int
    score: int

    def reset(self, commands: tuple[str, ...] = ()) -> Turn: ...

    def step(self, command: str) -> Turn: ...


@dataclass(frozen=True)
class Route:
    commands: tuple[str, ...]
    score: int
    inventory_size: int  # Words in the inventory: they grow with each thing held, opened or lit.

    @property
    def priority(self) -> tuple[int, int, int]:
        return self.score, self.inventory_size, -len(self.commands)


@functools.lru_cache(maxsize=64)
def room_of(turn: Turn) -> Room:
    return Room(phrases_of(turn.description, 2), tuple(filter(_EXIT.fullmatch, turn.commands)))


def _inventory_size(turn: Turn) -> int:
    return turn.inventory.count(" ")


class Archive:
    """For each feature, the best route to a turn that has it."""

    def __init__(self) -> None:
        self.routes: dict[Feature, Route] = {}
        self._seen: Counter[Feature] = Counter()
        self._lookalikes: Counter[tuple[str, ...]] = Counter()

    def add(self, turn: Turn, commands: tuple[str, ...], score: int) -> float:
        """How much progress it is, from 0 to 1. A shorter way to what was known is none."""
        route, room, progress = Route(commands, score, _inventory_size(turn)), room_of(turn), 0.0
        self._lookalikes[room.words] += room not in self.routes
        features: list[Feature] = [room, *((room, thing) for thing in phrases_of(turn.inventory)), *turn.commands]
        for feature in features:
            known = self.routes.get(feature)
            if known is None or route.priority > known.priority:
                self.routes[feature] = route
                if known is None or route.score > known.score:
                    self._seen[feature] = 0  # Much may be possible there now that was not before.
                if feature is room and (known is None or route.priority[:2] > known.priority[:2]):
                    progress = self._weight(room)
                elif known is None and isinstance(feature, str) and feature.count(" ") < 2:
                    progress = 1.0
            self._seen[feature] += 1
        return progress

    def choose(self, breadth: float, random: np.random.Generator) -> tuple[str, ...]:
        """A route with a high score, to something seldom seen. Falling `breadth` of the best short costs a factor e."""
        if not self.routes:
            return ()
        scores = np.array([route.score for route in self.routes.values()], float)
        weights = np.array([self._weight(feature) / self._seen[feature] for feature in self.routes])
        shortfall = (scores.max() - scores) / (breadth * max(scores.max(), 10) + 1e-9)
        chosen = (np.log(weights) - shortfall + random.gumbel(size=len(scores))).argmax()
        return list(self.routes.values())[int(chosen)].commands

    def _weight(self, feature: Feature) -> float:
        """Rooms that read alike, as in a maze or in the dark, share the weight of one."""
        if isinstance(feature, Room):
            return 1 / self._lookalikes[feature.words]
        return _DETAIL if isinstance(feature, str) else _DETAIL * self._weight(feature[0])


class CommandStatistics:
    """What each command has brought: in this room, failing that anywhere, and failing that by its words."""

    def __init__(self) -> None:
        self._progress: dict[object, float] = {}
        self._tries: Counter[object] = Counter()
        self._deaths: Counter[object] = Counter()
        self._costly: set[str] = set()
        self.rewarding: set[str] = set()
        self.leads_to: dict[tuple[Room, str], Room] = {}

    def add(self, before: Turn, command: str, after: Turn, progress: float) -> None:
        room = room_of(before)
        for key in _keys(room, command):
            self._progress[key] = self._progress.get(key, 0.0) + progress
            self._tries[key] += 1
        if after.reward > 0:
            self.rewarding.add(command)
        if after.done:
            self._deaths[room, command] += after.reward <= 0
            return
        self.leads_to[room, command] = room_of(after)
        if (after.reward < 0 or _inventory_size(after) < _inventory_size(before)) and not _EXIT.fullmatch(command):
            self._costly.add(command)

    def chance(self, room: Room, command: str) -> float:
        """Of progress."""
        chance = 0.5
        for key in _keys(room, command):
            chance = (self._progress.get(key, 0.0) + _PRIOR * chance) / (self._tries[key] + _PRIOR)
        chance += _UNTRIED / (1 + self._tries[room, command])
        return chance * (_WASTE if command in self._costly and command not in self.rewarding else 1)

    def safety(self, room: Room, command: str) -> float:
        return 1 - self._deaths[room, command] / (self._tries[room, command] + 0.01)


def _keys(room: Room, command: str) -> list[object]:
    words = command.split()
    return [(words[0],), (words[0], words[-1]), command, (room, command)]


class Explorer:
    """What the episodes of one run share."""

    def __init__(self, breadth: float, random: np.random.Generator) -> None:
        self.archive, self.statistics, self.breadth, self.random = Archive(), CommandStatistics(), breadth, random


class ReturningGame:
    """A `TextGame` whose episodes start where a route from the archive ends."""

    def __init__(self, game: Replayable, explorer: Explorer) -> None:
        self._game, self._explorer, self.max_score = game, explorer, game.max_score

    def reset(self) -> Turn:
        archive = self._explorer.archive
        self._commands = archive.choose(self._explorer.breadth, self._explorer.random)
        self._turn = self._game.reset(self._commands)
        if self._turn.done:  # The interpreter failed on the way.
            self._commands, self._turn = (), self._game.reset()
        self._taken: Counter[tuple[Room, str]] = Counter()
        archive.add(self._turn, self._commands, self._game.score)
        return self._turn

    def step(self, command: str) -> Turn:
        before, self._turn = self._turn, self._game.step(command)
        self._commands += (command,)
        self._taken[room_of(before), command] += 1
        progress = 0.0 if self._turn.done else self._explorer.archive.add(self._turn, self._commands, self._game.score)
        self._explorer.statistics.add(before, command, self._turn, progress)
        return self._turn

    def bonuses(self) -> list[float]:
        """For each command on offer, in the units of a softmax's logits."""
        routes, statistics, room = self._explorer.archive.routes, self._explorer.statistics, room_of(self._turn)
        found, priority = [], (self._game.score, _inventory_size(self._turn))
        verbs = Counter(command.partition(" ")[0] for command in self._turn.commands)
        for command in self._turn.commands:
            ahead = statistics.leads_to.get((room, command), room)
            spreads = ahead != room and routes[ahead].priority[:2] < priority
            uncollected = command in statistics.rewarding and command not in self._commands
            # Twenty ways to drop something deserve no more tries than one.
            chance = max(
                statistics.chance(room, command) / verbs[command.partition(" ")[0]], 0.2 * spreads, uncollected
            )
            found.append(math.log(chance * statistics.safety(room, command)) - 2 * self._taken[room, command])
        return found


class ExploringAgent(Drrn):
    """The paper's agent, with an exploration bonus added to each command's Q-value."""

    def __init__(self, plain: Drrn, games: Sequence[ReturningGame], trust: float) -> None:
        """`trust` is the weight of the Q-values beside the bonuses."""
        super().__init__(plain.network, plain.lexicon, plain.temperature)
        self._games, self._trust = games, trust

    @torch.no_grad()
    def act(self, views: Views) -> list[int]:
        q_values, choices = self.network(self.lexicon, self.read(views))[0].cpu().numpy(), []
        for index, values in zip(views, q_values, strict=True):
            bonuses = np.array(self._games[index].bonuses())
            logits = self._trust * values[: len(bonuses)] + bonuses
            choices.append(int((logits + self._random.gumbel(size=len(logits))).argmax()))
        return choices
