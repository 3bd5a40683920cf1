"""The routes that the explorer can replay, and its choice among them."""

import functools
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unseen.envs.text_game import Turn
from unseen.text.play import phrases_of

EXIT = re.compile(r"(north|south)?(east|west)?|[ns][ew]|up|down")
_DETAIL = 0.1  # The weight of a thing held, or of a command on offer, beside that of a room.


class Room(NamedTuple):
    words: tuple[str, ...]  # The first of its description.
    exits: tuple[str, ...]  # They tell a maze's rooms apart, and an open door from a shut one.


# Being in a room, holding a thing there, being offered a command, or having a score.
Feature = Room | tuple[Room, str] | str | int


@dataclass(frozen=True)
class Route:
    commands: tuple[str, ...] = ()
    score: int = 0
    inventory_size: int = 0
    collected: frozenset[tuple[Room, str]] = frozenset()  # Each command that scored on the way, after its room.

    @functools.cached_property
    def priority(self) -> tuple[int, int, int]:
        return self.score, self.inventory_size, -len(self.commands)


@functools.lru_cache(maxsize=64)
def room_of(turn: Turn) -> Room:
    return Room(phrases_of(turn.description, 2), tuple(filter(EXIT.fullmatch, turn.commands)))


def inventory_size(turn: Turn) -> int:
    """In words: they grow with each thing held, opened or lit."""
    return turn.inventory.count(" ")


class Archive:
    """For each feature, the best route to a turn that has it."""

    def __init__(self) -> None:
        self.routes: dict[Feature, Route] = {}
        self._seen: Counter[Feature] = Counter()
        self._lookalikes: Counter[tuple[str, ...]] = Counter()

    def add(self, turn: Turn, route: Route) -> float:
        """How much progress it is, from 0 to 1. A shorter way to what was known is none."""
        room, progress = room_of(turn), 0.0
        self._lookalikes[room.words] += room not in self.routes
        held = ((room, thing) for thing in phrases_of(turn.inventory))
        features: list[Feature] = [room, route.score, *held, *turn.commands]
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

    def choose(self, breadth: float, random: np.random.Generator) -> Route:
        """A route with a high score, to something seldom seen. Falling `breadth` of the best short costs a factor e."""
        if not self.routes:
            return Route()
        scores = np.array([route.score for route in self.routes.values()], float)
        shortfall = (scores.max() - scores) / (breadth * max(scores.max(), 10) + 1e-9)
        logits = np.log([self.novelty(feature) for feature in self.routes]) - shortfall
        return list(self.routes.values())[int((logits + random.gumbel(size=len(scores))).argmax())]

    def novelty(self, feature: Feature) -> float:
        return self._weight(feature) / self._seen[feature]

    def _weight(self, feature: Feature) -> float:
        """Rooms that read alike, as in a maze or in the dark, share the weight of one."""
        if isinstance(feature, Room):
            return 1 / self._lookalikes[feature.words]
        if isinstance(feature, int):
            return 1.0
        return _DETAIL if isinstance(feature, str) else _DETAIL * self._weight(feature[0])
