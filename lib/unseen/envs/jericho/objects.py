"""A story's objects, as the tables of the Z-machine give them, and those that are around the player."""

import functools
import re
from collections import defaultdict

import numpy as np

from unseen.envs.jericho.machine import Machine

_DICTIONARY, _OBJECTS, _GLOBALS, _COMPILER = 0x08, 0x0A, 0x0C, 0x3C  # Places in the header.
_INDIVIDUAL = 3  # The property by which Inform 6 points to those that an object has of its own.
_NOT_THINGS = re.compile(r"[nsew]{1,2}|up|down|(in|out)(side)?|the|an?|of|you|me|it|them|her|him")
CARRIED, NEAR, SCENERY = range(3)  # Distances from the player.


class Objects:
    """A game's objects, and the words that name them."""

    def __init__(self, machine: Machine) -> None:
        content, memory = machine.story.read_bytes(), machine.memory()
        early = content[0] <= 3
        flags, link, self._letters = (4, "u1", 6) if early else (6, ">u2", 9)
        self._row = np.dtype(
            [("flags", f"V{flags}"), ("parent", link), ("sibling", link), ("child", link), ("at", ">u2")]
        )
        self._start = _word(content, _OBJECTS) + 2 * (31 if early else 63)
        self.count, end = 0, len(content)  # The table ends where the first properties begin.
        while (row_end := self._start + (self.count + 1) * self._row.itemsize) <= end:
            self.count, end = self.count + 1, min(end, _word(content, row_end - 2))
        self.variables = slice(start := _word(content, _GLOBALS), start + 2 * 240)
        self.player: int = machine.env.player_obj_num
        self.first_parents: list[int] = [0, *self.rows(memory)["parent"].tolist()]
        self.rooms_parent = self.first_parents[self.first_parents[self.player]]
        self.names = [each.name.lower().strip() for each in machine.env.get_world_objects()]
        self.names += [""] * (self.count + 1 - len(self.names))  # Jericho leaves out the last objects of some stories.

        entries = machine.env.get_dictionary()
        self.nouns = {entry.word for entry in entries if entry.is_noun}
        usable = self.nouns | {entry.word for entry in entries if entry.is_adj and not entry.is_dir}
        head = _word(content, _DICTIONARY)
        head += 1 + content[head]  # Past the list of separators.
        by_address = {head + 3 + index * content[head]: entry.word for index, entry in enumerate(entries)}
        self._named: dict[str, set[int]] = defaultdict(set)
        self._properties: list[list[slice]] = [[]]  # Where each object's are in memory.
        is_inform = content[_COMPILER : _COMPILER + 2] == b"6."
        for number, address in enumerate(self.rows(memory)["at"].tolist(), 1):
            properties, table = _read_properties(content, address, early)
            values = [value for each in properties.values() for value in each]
            own = properties.get(_INDIVIDUAL, ()) if is_inform else ()
            self._properties.append([table, *(_individual_properties(content, at) for at in own)])
            # Whatever the compiler, an object lists its nouns in a property, by their addresses in the dictionary.
            listed = {by_address.get(value) for value in values}
            for word in usable & (listed | {word[: self._letters] for word in self.names[number].split()}):
                self._named[word].add(number)
        if not any(self.names[self.player - 1 :]):  # Inform 7 names its objects by code, so a noun may mean any.
            self._named |= {noun: set(range(1, self.count + 1)) for noun in self.nouns}
        self.called = functools.cache(self._called)
        self.words = functools.lru_cache(maxsize=10_000)(self._words)

    def rows(self, memory: bytes | bytearray) -> np.ndarray:
        """Object n is row n − 1."""
        return np.frombuffer(memory, self._row, self.count, self._start)

    def condition(self, number: int) -> np.ndarray:
        """The addresses of its flags, and of its properties, which hold such things as a spell's remaining uses."""
        flags = self._start + (number - 1) * self._row.itemsize
        return np.r_[flags : flags + self._row["flags"].itemsize, *self._properties[number]]

    def flag(self, memory: bytes, number: int, flag: int) -> int:
        return memory[self._start + (number - 1) * self._row.itemsize + flag // 8] >> (7 - flag % 8) & 1

    def _called(self, name: str) -> set[int]:
        """Those that its last word names, or those among them that its other words fit too."""
        *others, last = (self._named.get(word[: self._letters], set()) for word in name.split())
        return last.intersection(*filter(None, others)) or last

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
        self._objects, rows = objects, objects.rows(memory)
        self.parents, self._siblings, self._children = (
            [0, *rows[link].tolist()] for link in ("parent", "sibling", "child")
        )
        self.room = self.parents[objects.player]
        outer = self.parents[self.room] if self.room <= objects.count else 0
        self.outer = self.room if outer in (0, objects.rooms_parent) else outer  # The room around a bed or a boat.
        self.near = self.within(self.outer) - {objects.player}
        self.carried = self.within(objects.player)

    def meant(self, name: str) -> set[int]:
        """Scenery is often kept outside the room, so a name with no object near may mean any."""
        called = self._objects.called(name)
        return called & self.near or called

    def distance(self, name: str) -> int:
        meant = self.meant(name)
        return SCENERY if self.near.isdisjoint(meant) else NEAR if self.carried.isdisjoint(meant) else CARRIED

    def has_contents(self, name: str) -> bool:
        return any(self._children[each] for each in self.near & self.meant(name))

    def has_moved(self, number: int) -> bool:
        """Whether it, or what holds it, is not where the story began."""
        first = self._objects.first_parents
        return any(self.parents[each] != first[each] for each in self.holders(number) | {number})

    def assembly(self, number: int) -> tuple[int, set[int]]:
        """The outermost thing that it has been in or on from the start, and all that is still in that as it began."""
        first, holders = self._objects.first_parents, self.holders(number) - self.holders(self._objects.player)
        while first[number] == self.parents[number] and first[number] in holders:
            holders.remove(number := first[number])
        found = {number}
        while more := {each for each in self.near - found if first[each] == self.parents[each] in found}:
            found |= more
        return number, found

    def holders(self, number: int) -> set[int]:
        """All that it is in or on, up to the room."""
        found = set[int]()
        while (number := self.parents[number]) in self.near and number not in found:
            found.add(number)
        return found

    def within(self, number: int) -> set[int]:
        found, waiting = set[int](), [number] if number <= self._objects.count else []
        while waiting:
            child = self._children[waiting.pop()]
            while 0 < child <= self._objects.count and child not in found:  # Two containers can be inside each other.
                found.add(child)
                waiting.append(child)
                child = self._siblings[child]
        return found


def _word(content: bytes, address: int) -> int:
    return int.from_bytes(content[address : address + 2])


def _read_properties(content: bytes, address: int, early: bool) -> tuple[dict[int, list[int]], slice]:
    """The two-byte values of each property, and the table's extent (Z-Machine Standards Document, section 12.4)."""
    values = {}
    start = address = address + 1 + 2 * sum(content[address : address + 1])  # Past the object's name.
    while address < len(content) - 1 and (head := content[address]):
        if early:
            size, address = 1 + head // 32, address + 1
        elif head & 0x80:
            size, address = content[address + 1] & 0x3F or 64, address + 2
        else:
            size, address = 2 if head & 0x40 else 1, address + 1
        values[head & (31 if early else 63)] = [_word(content, address + offset) for offset in range(0, size - 1, 2)]
        address += size
    return values, slice(start, address)


def _individual_properties(content: bytes, start: int) -> slice:
    """Each has a number of two bytes, a size of one, and its value (Inform Technical Manual, section 9.6)."""
    address = start
    while address < len(content) - 2 and _word(content, address):
        address += 3 + content[address + 2]
    return slice(start, address)
