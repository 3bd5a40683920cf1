"""A story's objects, and the words that name them, read from the Z-machine's tables."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from unseen.envs.jericho.machine import Machine

_DICTIONARY, _OBJECTS = 0x08, 0x0A  # Where the header points to each.
_NOT_THINGS = re.compile(r"[nsew]{1,2}|up|down|(in|out)(side)?|the|an?|of|you|me|it|them|her|him")
CARRIED, NEAR, SCENERY = range(3)  # Distances from the player.
_HELD, _HERE = -1, -2  # In place of an object's parent, so that a situation is the same in every room.


class Objects:
    def __init__(self, machine: Machine) -> None:
        content, memory = machine.story.read_bytes(), machine.memory()
        early = content[0] <= 3
        flags, link, self._letters = (4, "u1", 6) if early else (6, ">u2", 9)
        self._row = np.dtype(
            [("flags", f"V{flags}"), ("parent", link), ("sibling", link), ("child", link), ("at", ">u2")]
        )
        self._start = _word(content, _OBJECTS) + 2 * (31 if early else 63)
        self.count: int = machine.env.frotz_lib.get_num_world_objs()
        self.player: int = machine.env.player_obj_num
        self.first_parents: list[int] = [0, *self.rows(memory)["parent"].tolist()]
        self.rooms_parent = self.first_parents[self.first_parents[self.player]]
        self.names = [each.name.lower().strip() for each in machine.env.get_world_objects()]

        entries = machine.env.get_dictionary()
        self.nouns = {entry.word for entry in entries if entry.is_noun}
        usable = self.nouns | {entry.word for entry in entries if entry.is_adj and not entry.is_dir}
        head = _word(content, _DICTIONARY)
        head += 1 + content[head]  # Past the list of separators.
        by_address = {head + 3 + index * content[head]: entry.word for index, entry in enumerate(entries)}
        self._named: dict[str, set[int]] = defaultdict(set)
        self.properties = [slice(0)]  # Where each object's are in memory.
        for number, address in enumerate(self.rows(memory)["at"].tolist(), 1):
            values, table = _read_properties(content, address, early)
            self.properties.append(table)
            # Whatever the compiler, an object lists its nouns in a property, by their addresses in the dictionary.
            listed = {by_address.get(value) for value in values}
            for word in usable & (listed | {word[: self._letters] for word in self.names[number].split()}):
                self._named[word].add(number)
        if not any(self.names[self.player - 1 :]):  # Inform 7 names its objects by code, so a noun may mean any.
            self._named |= {noun: set(range(1, self.count + 1)) for noun in self.nouns}
        self.words = functools.lru_cache(maxsize=10_000)(self._words)

    def rows(self, memory: bytes) -> np.ndarray:
        """Object n is row n − 1."""
        return np.frombuffer(memory, self._row, self.count, self._start)

    def flag(self, memory: bytes, number: int, flag: int) -> int:
        return memory[self._start + (number - 1) * self._row.itemsize + flag // 8] >> (7 - flag % 8) & 1

    def called(self, name: str) -> set[int]:
        return self._named.get(name.split()[-1][: self._letters], set())

    def is_noun(self, name: str) -> bool:
        return name.split()[-1][: self._letters] in self.nouns

    def _words(self, text: str) -> frozenset[str]:
        """Those that could name an object."""
        words = re.findall(r"[a-z][a-z'-]*", text.lower())
        words += [part for word in words if "-" in word for part in word.split("-") if part]
        return frozenset(word for word in words if self.called(word) and not _NOT_THINGS.fullmatch(word))


class Scene:
    """The objects around the player, at one moment."""

    def __init__(self, objects: Objects, memory: bytes) -> None:
        self._objects, self._memory, self._rows = objects, memory, objects.rows(memory)
        self._parents, self._siblings, self._children = (
            [0, *self._rows[link].tolist()] for link in ("parent", "sibling", "child")
        )
        self.room = self._parents[objects.player]
        outer = self._parents[self.room] if self.room <= objects.count else 0
        self.seat = self.room if outer not in (0, objects.rooms_parent) else 0  # A bed or a boat forbids some verbs.
        self.near = self._within(outer if self.seat else self.room) - {objects.player}
        self.carried = self._within(objects.player)

    def meant(self, name: str) -> list[int]:
        """Scenery is often kept outside the room, so a name with no object near may mean any."""
        called = self._objects.called(name)
        return sorted(called & self.near or called)

    def states(self, numbers: Iterable[int]) -> list[tuple[int, bytes, int]]:
        marks = {self._objects.player: _HELD, self.room: _HERE}
        parents = self._parents
        return [(each, self._condition(each), marks.get(parents[each], parents[each])) for each in numbers]

    def situation(self, name: str) -> object:
        """What mostly decides what can be done to a thing: its condition, its place, and whether it holds anything."""
        loose = [
            (number, condition, self.states([parent]) if parent in self.carried else min(parent, 0))
            for number, condition, parent in self.states(self.meant(name))
        ]
        return name, loose, self.distance(name), self.has_contents(name), self.seat

    def enclosure(self, name: str) -> object:
        """The state of whatever it is in, which may hide it."""
        return self.states(sorted({self._parents[each] for each in self.meant(name)} & self.near))

    def distance(self, name: str) -> int:
        meant = self.meant(name)
        return SCENERY if self.near.isdisjoint(meant) else NEAR if self.carried.isdisjoint(meant) else CARRIED

    def has_contents(self, name: str) -> bool:
        return any(self._children[each] for each in self.near.intersection(self.meant(name)))

    def has_moved(self, name: str) -> bool:
        first = self._objects.first_parents
        return all(self._parents[each] != first[each] > 0 for each in self.meant(name))

    def _condition(self, number: int) -> bytes:
        """Its flags, and its properties, which hold such things as how often a spell can still be cast."""
        return self._rows["flags"][number - 1].tobytes() + self._memory[self._objects.properties[number]]

    def _within(self, number: int) -> set[int]:
        found, waiting = set[int](), [number] if number <= self._objects.count else []
        while waiting:
            inside = self._inside(waiting.pop()) - found  # Two containers can be inside each other.
            found |= inside
            waiting += inside
        return found

    def _inside(self, number: int) -> set[int]:
        found, child = set[int](), self._children[number]
        while 0 < child <= self._objects.count and child not in found:
            found.add(child)
            child = self._siblings[child]
        return found


def _word(content: bytes, address: int) -> int:
    return int.from_bytes(content[address : address + 2])


def _read_properties(content: bytes, address: int, early: bool) -> tuple[list[int], slice]:
    """Every two-byte value in a table of properties, and its extent (Z-Machine Standards Document, section 12.4)."""
    values: list[int] = []
    start = address = address + 1 + 2 * sum(content[address : address + 1])  # Past the object's name.
    while address < len(content) - 1 and (head := content[address]):
        if early:
            size, address = 1 + head // 32, address + 1
        elif head & 0x80:
            size, address = content[address + 1] & 0x3F or 64, address + 2
        else:
            size, address = 2 if head & 0x40 else 1, address + 1
        values += [_word(content, address + offset) for offset in range(0, size - 1, 2)]
        address += size
    return values, slice(start, address)
