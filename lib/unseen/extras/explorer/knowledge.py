"""What the explorer has learned of a game: the commands on offer, what each brings, and the map."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from unseen.envs.text_game import Turn
from unseen.extras.explorer.archive import EXIT, Room, inventory_size, room_of
from unseen.text.play import phrases_of

_PRIOR = 2.0  # Tries for which a wider estimate counts, in a narrower one.
_UNTRIED = 0.01  # Added to the chance of a command that is new in its room.
_WASTE = 0.1  # The factor on a command that has only ever cost something.


class Repertoire:
    """Asking for the valid actions is slow, so it asks only when a room, or a thing held in it, reads anew."""

    def __init__(self) -> None:
        self._asked: set[tuple[Room, str]] = set()
        # Each command, with those of its words that only the inventory had.
        self._by_text: dict[tuple[Room, str], dict[str, frozenset[str]]] = defaultdict(dict)
        self._by_room: dict[Room, dict[str, frozenset[str]]] = defaultdict(dict)

    def complete(self, turn: Turn, ask: Callable[[], Sequence[str]]) -> Turn:
        """A turn that lists only its exits, with the other commands that worked here. Some may not work now."""
        room, held, text = room_of(turn), _words(turn.inventory), turn.description
        known = self._by_text[room, text]
        if new := {(room, each) for each in (text, *phrases_of(turn.inventory))} - self._asked:
            self._asked |= new
            for command in ask():
                if not EXIT.fullmatch(command):
                    known[command] = needs = _words(command.partition(" ")[2]) & held - _words(text)
                    if needs:
                        self._by_room[room][command] = needs
        usable = (command for command, needs in (self._by_room[room] | known).items() if needs <= held)
        return turn._replace(commands=tuple(sorted({*turn.commands, *usable})))


@functools.lru_cache(maxsize=10_000)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[a-z]{3,}", text.lower()))


class CommandStatistics:
    """What each command has brought: in this room, failing that anywhere, and failing that by its words."""

    def __init__(self) -> None:
        self._progress: dict[object, float] = {}
        self._tries: Counter[object] = Counter()
        self._deaths: Counter[object] = Counter()
        self.costly: set[str] = set()  # They have lost points, or something held.
        self.rewarding: set[str] = set()

    def add(self, before: Turn, command: str, after: Turn, progress: float) -> None:
        room = room_of(before)
        for key in (*_keys(command), (room, command)):
            self._progress[key] = self._progress.get(key, 0.0) + progress
            self._tries[key] += 1
        if after.reward > 0 and not EXIT.fullmatch(command):
            self.rewarding.add(command)
        if after.done:
            self._deaths[room, command] += after.reward <= 0
        elif (after.reward < 0 or inventory_size(after) < inventory_size(before)) and not EXIT.fullmatch(command):
            self.costly.add(command)

    def chance(self, room: Room, command: str) -> float:
        """Of progress."""
        chance = 0.5
        for key in (*_keys(command), (room, command)):
            chance = (self._progress.get(key, 0.0) + _PRIOR * chance) / (self._tries.get(key, 0) + _PRIOR)
        chance += _UNTRIED / (1 + self._tries.get((room, command), 0))
        return chance * (_WASTE if command in self.costly and command not in self.rewarding else 1)

    def safety(self, room: Room, command: str) -> float:
        return 1 - self._deaths.get((room, command), 0) / (self._tries.get((room, command), 0) + 0.01)


@functools.lru_cache(maxsize=10_000)
def _keys(command: str) -> tuple[object, ...]:
    words = command.split()
    return (words[0],), (words[0], words[-1]), command


class Map:
    """Where each command last led, and where points were scored."""

    def __init__(self) -> None:
        self.leads_to: dict[Room, dict[str, Room]] = defaultdict(dict)
        self.rewards: dict[tuple[Room, str], int] = {}

    def add(self, before: Turn, command: str, after: Turn) -> None:
        room = room_of(before)
        if after.reward > 0:
            self.rewards[room, command] = after.reward
        if not after.done and room_of(after) != room:
            self.leads_to[room][command] = room_of(after)

    def ways_from(self, start: Room) -> dict[Room, tuple[str, ...]]:
        """The fewest commands to each room that can be reached."""
        ways: dict[Room, tuple[str, ...]] = {start: ()}
        rooms = [start]
        for room in rooms:
            for command, ahead in self.leads_to[room].items():
                if ahead not in ways:
                    ways[ahead] = (*ways[room], command)
                    rooms.append(ahead)
        return ways
