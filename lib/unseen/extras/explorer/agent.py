"""The explorer's episodes: return by a route, perhaps travel by the map, and try what is promising."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from unseen.envs.text_game import Turn
from unseen.extras.explorer.archive import Archive, Room, Route, inventory_size, room_of
from unseen.extras.explorer.knowledge import CommandStatistics, Map, Repertoire
from unseen.text.drrn import Drrn
from unseen.text.play import Views

_TRAVELS = 0.5  # The share of episodes that set out for another room.
_ON_THE_WAY = 20.0  # The weight of the next command of a journey, where 1 is certain progress.
_PATIENCE = 4  # Commands that lead no nearer, after which a journey is given up.


class Replayable(Protocol):
    max_score: int
    score: int

    def reset(self, commands: tuple[str, ...] = ()) -> Turn: ...

    def step(self, command: str) -> Turn: ...

    def valid_actions(self) -> tuple[str, ...]: ...


class Exploration:
    """What the episodes of one run share."""

    def __init__(self, breadth: float, random: np.random.Generator) -> None:
        self.breadth, self.random = breadth, random
        self.archive, self.repertoire = Archive(), Repertoire()
        self.statistics, self.map = CommandStatistics(), Map()
        self.best = Route()
        self._journeys: Counter[tuple[Room, int]] = Counter()

    def destination(self, room: Room, route: Route) -> Room:
        """A room with points that this route lacks, or one that is seldom seen, or that it reaches better off."""
        ways = self.map.ways_from(room)
        worth = {
            each: self.archive.novelty(each) + 0.2 * (self.archive.routes[each].score < route.score) for each in ways
        }
        for (where, command), points in self.map.rewards.items():
            if where in ways and (where, command) not in route.collected:
                worth[where] += points
        logits = np.log([value / (1 + self._journeys[each, route.score]) ** 2 for each, value in worth.items()])
        logits -= np.log([len(way) + 3 for way in ways.values()])
        chosen = list(ways)[int((logits + self.random.gumbel(size=len(ways))).argmax())]
        self._journeys[chosen, route.score] += 1
        return chosen


class ReturningGame:
    """A `TextGame` whose episodes start where a route from the archive ends."""

    def __init__(self, game: Replayable, exploration: Exploration) -> None:
        self._game, self._exploration, self.max_score = game, exploration, game.max_score

    @property
    def score(self) -> int:
        return self._game.score

    def reset(self) -> Turn:
        exploration = self._exploration
        route = exploration.archive.choose(exploration.breadth, exploration.random)
        if (turn := self._game.reset(route.commands)).done:  # The interpreter failed on the way.
            route, turn = Route(), self._game.reset()
        self._taken: Counter[tuple[Room, str]] = Counter()
        self._arrive(turn, route.commands, route.collected)
        self._way: tuple[str, ...] = ()
        self._travels = exploration.random.random() < _TRAVELS
        if self._travels:
            self._set_out()
        return self._turn

    def step(self, command: str) -> Turn:
        exploration, before, route = self._exploration, self._turn, self.route
        turn, event = self._game.step(command), (room_of(before), command)
        self._taken[event] += 1
        collected = route.collected | {event} if turn.reward > 0 else route.collected
        progress = self._arrive(turn, (*route.commands, command), collected)
        exploration.statistics.add(before, command, self._turn, progress)
        exploration.map.add(before, command, self._turn)
        if self._travels and turn.reward > 0 and not turn.done:
            self._set_out()
        elif self._way and not turn.done:
            way = exploration.map.ways_from(room_of(turn)).get(self._destination, ())
            self._delays += len(way) >= len(self._way)
            self._way = way if self._delays < _PATIENCE else ()
        return self._turn

    def _set_out(self) -> None:
        room = room_of(self._turn)
        self._destination, self._delays = self._exploration.destination(room, self.route), 0
        self._way = self._exploration.map.ways_from(room)[self._destination]

    def _arrive(self, turn: Turn, commands: tuple[str, ...], collected: frozenset[tuple[Room, str]]) -> float:
        exploration = self._exploration
        self._turn = turn if turn.done else exploration.repertoire.complete(turn, self._game.valid_actions)
        self.route = Route(commands, self._game.score, inventory_size(turn), collected)
        exploration.best = max(exploration.best, self.route, key=lambda each: each.priority)
        return 0.0 if turn.done else exploration.archive.add(self._turn, self.route)

    def bonuses(self) -> dict[str, float]:
        """For each command on offer, in the units of a softmax's logits."""
        exploration, room, commands = self._exploration, room_of(self._turn), self._turn.commands
        routes, statistics = exploration.archive.routes, exploration.statistics
        leads_to = exploration.map.leads_to[room]
        done = {command for _, command in self.route.collected}
        uncollected = [each for each in commands if each in statistics.rewarding and each not in done]
        # A command that once scored and now fails may need a free hand.
        burdened = any(self._taken[room, each] for each in uncollected)
        found, verbs = {}, Counter(command.partition(" ")[0] for command in commands)
        for command in commands:
            # Twenty ways to drop something deserve no more tries than one.
            alike = verbs[command.partition(" ")[0]]
            spreads = command in leads_to and routes[leads_to[command]].priority[:2] < self.route.priority[:2]
            frees = burdened and command in statistics.costly and command.count(" ") == 1
            chance = max(statistics.chance(room, command) / alike, 0.2 * spreads, frees / alike)
            repeats: float = self._taken[room, command]
            if command in uncollected:
                chance, repeats = 2 * _ON_THE_WAY, 1.5 * repeats
            elif self._way[:1] == (command,):
                chance, repeats = _ON_THE_WAY, 0
            found[command] = math.log(chance * statistics.safety(room, command)) - 2 * repeats
        return found


class ScriptedExplorer:
    """It draws a command by its bonus alone, with no network."""

    def __init__(self, games: Sequence[ReturningGame]) -> None:
        self._games = games

    def start(self, random: np.random.Generator) -> None:
        self._random = random

    def act(self, views: Views) -> list[int]:
        return [_draw(self._games[place], view.commands, 0.0, self._random) for place, view in views.items()]


class Explorer(Drrn):
    """The paper's agent, with an exploration bonus added to each command's Q-value."""

    def __init__(self, plain: Drrn, games: Sequence[ReturningGame], trust: float) -> None:
        """`trust` is the weight of the Q-values beside the bonuses."""
        super().__init__(plain.network, plain.lexicon, plain.temperature)
        self._games, self._trust = games, trust

    def choose(self, views: Views, ratings: np.ndarray) -> list[int]:
        return [
            _draw(self._games[place], view.commands, values[: len(view.commands)], self._random)
            for (place, view), values in zip(views.items(), self._trust * ratings, strict=True)
        ]


def _draw(game: ReturningGame, commands: Sequence[str], values: np.ndarray | float, random: np.random.Generator) -> int:
    bonuses = game.bonuses()
    return int((np.array([bonuses[each] for each in commands]) + values + random.gumbel(size=len(commands))).argmax())
