"""Reduced states: a story's opening, with only some of a later state's objects and variables put into it.

Many states reduce to the same one. A trial runs in the reduced state itself, so its result can be cached exactly.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from unseen.envs.jericho.machine import Snapshot
from unseen.envs.jericho.objects import Objects, Scene

# Which variables a reduction keeps: those that name the player's room, also those with a small value, or all.
ROOM, SWITCHES, ALL = range(3)
_SWITCH = 4
Part = frozenset[tuple[int, int, bytes]]  # Objects, each with its parent, and its condition if that is altered.


class Reduced(NamedTuple):
    parts: tuple[Part, ...]  # What is kept. It holds nothing else, and all other objects are as at the opening.
    variables: bytes
    room: int

    @property
    def objects(self) -> list[tuple[int, int, bytes]]:
        return sorted(frozenset().union(*self.parts))


class Opening:
    def __init__(self, objects: Objects, snapshot: Snapshot, scratch: np.ndarray) -> None:
        """`scratch` marks the variables that the parser and the clock write, which always stay as they are here."""
        self.objects, self.snapshot, self.scratch = objects, snapshot, scratch
        self.name = hashlib.blake2b(snapshot.memory + snapshot.stack, digest_size=10).digest()
        self.scene, self.memory = Scene(objects, snapshot.memory), np.frombuffer(snapshot.memory, "u1")
        self.variables = variables_of(objects, snapshot.memory)
        self.conditions = [np.zeros(0, int), *map(objects.condition, range(1, objects.count + 1))]
        self.owners = np.zeros(len(self.memory), int)  # Of each byte, the object whose condition it is part of.
        self.contents: dict[int, set[int]] = defaultdict(set)
        for number, addresses in enumerate(self.conditions):
            self.conditions[number] = addresses = addresses[addresses < len(self.memory)]
            self.owners[addresses] = number
            self.contents[self.scene.parents[number]].add(number)

    def build(self, reduced: Reduced) -> Snapshot:
        memory, kept = bytearray(self.snapshot.memory), reduced.objects
        memory[self.objects.variables] = reduced.variables
        rows, view = self.objects.rows(memory), np.frombuffer(memory, "u1")
        parents = {each: 0 for number, _, _ in kept for each in self.contents[number]}
        for number, parents[number], condition in kept:
            if condition:
                view[self.conditions[number]] = np.frombuffer(condition, "u1")
        moved = {number for number, parent in parents.items() if parent != self.scene.parents[number]}
        parent_of, sibling_of, child_of = (rows[link] for link in ("parent", "sibling", "child"))
        for number in moved:
            parent_of[number - 1], sibling_of[number - 1] = parents[number], 0
        for holder in {each for number in moved for each in (parents[number], self.scene.parents[number])}:
            if 0 < holder <= self.objects.count:
                held = sorted(self.contents[holder] - moved | {each for each in moved if parents[each] == holder})
                child_of[holder - 1], *siblings = *held, 0
                sibling_of[[each - 1 for each in held]] = siblings
        return self.snapshot._replace(memory=bytes(memory))

    def holding(self, *parts: Part) -> Reduced:
        """The opening room, with nothing in it but the player and these."""
        room = self.scene.outer
        place = frozenset({(self.objects.player, room, b""), (room, self.scene.parents[room], b"")})
        return Reduced((place, *parts), self.variables.tobytes(), room)


class Reducer:
    """The reductions of one state."""

    def __init__(self, opening: Opening, snapshot: Snapshot) -> None:
        self.opening, self.scene = opening, (scene := Scene(opening.objects, snapshot.memory))
        memory = np.frombuffer(snapshot.memory, "u1")
        altered = set(opening.owners[memory != opening.memory].tolist()) - {0}
        self._conditions = {number: memory[opening.conditions[number]].tobytes() for number in altered}
        now, first = variables_of(opening.objects, snapshot.memory), opening.variables
        moved = np.where(first == opening.scene.outer, scene.outer, first)
        self._variables = [
            np.where(kept & ~opening.scratch, now, moved).astype(">u2").tobytes()
            for kept in (False, (now < _SWITCH) & (first < _SWITCH), True)
        ]
        player = opening.objects.player
        self._place = self.part({player, scene.room, scene.outer, *scene.holders(player)} - {0})

    def part(self, numbers: Iterable[int], moved: Mapping[int, int] = {}) -> Part:
        """These objects, with those that are `moved` in a new parent."""
        parents, conditions = self.scene.parents, self._conditions
        return frozenset((each, moved.get(each, parents[each]), conditions.get(each, b"")) for each in numbers)

    def far_fixtures(self) -> set[int]:
        """Those that are altered, such as a door that was opened. Other rooms are left out: a visit alters them."""
        first, rooms = self.opening.scene.parents, self.opening.objects.rooms_parent
        return {each for each in self._conditions if self.scene.parents[each] == first[each] != rooms}

    def to(self, *parts: Part, variables: int) -> Reduced:
        """The player and the room are always kept."""
        return Reduced((self._place, *parts), self._variables[variables], self.scene.room)


def variables_of(objects: Objects, memory: bytes) -> np.ndarray:
    return np.frombuffer(memory[objects.variables], ">u2")
