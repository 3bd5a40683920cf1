"""The Z-machine: Jericho's interpreter, and a game's objects as its tables give them.

The interpreter is called below Jericho's Python layer, which takes longer than most commands do.
"""

import ctypes
import functools
import re
import signal
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import jericho
import numpy as np

from unseen.errors import UnseenError

_TIME_LIMIT = 1.0  # Seconds of processor time for one command. The slowest games need a hundredth of that.
_SIFTING = ";"  # Stands for a whole batch of trial commands.


class HaltedError(Exception):
    """The game made an error from which the interpreter cannot go on."""


class Snapshot(NamedTuple):
    memory: bytes
    stack: bytes
    registers: tuple[int, ...]
    rng: tuple[int, int, int]  # The state of the game's random generator.
    score: int
    played: tuple[str, ...] = ()  # The commands so far, where TextWorld's rules follow the game.


class Changes(NamedTuple):
    moved: list[tuple[int, int]]  # An object, and its new parent.
    flags: list[tuple[int, int]]  # An object, and a flag of its that was written, perhaps with the value that it had.
    variables: list[tuple[int, int]]


class Machine:
    """A command that never ends kills the process, by a timer. So a machine belongs in a process of its own."""

    def __init__(self, story: Path, running: Any = None) -> None:
        """`running.value` is the trial command under way, for whoever outlives this process."""
        self.story, self._running = story, SimpleNamespace() if running is None else running
        self.banned: set[str] = set()  # Trial commands that have brought down an earlier process.
        with story.open("rb") as file:
            if file.read(1) not in [bytes([version]) for version in range(1, 9)]:
                raise UnseenError(f"{story} is not a Z-machine story file.")
        with warnings.catch_warnings(action="ignore"):
            self.env = jericho.FrotzEnv(str(story))
        if not self.env.is_fully_supported:
            raise UnseenError(f"Jericho does not support the story {story}, so it cannot tell its score.")
        self.max_score: int = self.env.get_max_score()
        self._frotz = frotz = self.env.frotz_lib
        self._memory = ctypes.create_string_buffer(frotz.getRAMSize())
        self._stack = ctypes.create_string_buffer(frotz.getStackSize())
        self._special = ctypes.create_string_buffer(frotz.get_special_ram_size())
        self._getters = frotz.getPC, frotz.getSP, frotz.getFP, frotz.get_opcode, frotz.getFrameCount
        self._setters = frotz.setPC, frotz.setSP, frotz.setFP, frotz.set_opcode, frotz.setFrameCount

    def start(self, seed: int) -> str:
        """The opening text. Jericho takes seed 0 to mean its walkthrough's, which it is not fair to play."""
        self.env.seed(seed + 1)
        return self.env.reset()[0]

    def send(self, command: str) -> str:
        signal.setitimer(signal.ITIMER_VIRTUAL, _TIME_LIMIT)
        answer = self._frotz.step(command.encode()[: jericho.INPUT_BUFFER_SIZE] + b"\n")
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if self._frotz.halted():
            self.env.reset()
            raise HaltedError(command)
        return answer.decode("cp1252", "replace")

    def attempt(self, snapshot: Snapshot, command: str) -> str | None:
        """The answer to a trial command; None if the interpreter cannot survive it."""
        if command in self.banned:
            return None
        self.restore(snapshot)
        self._running.value = command.encode()[: jericho.INPUT_BUFFER_SIZE]
        try:
            return self.send(command)
        except HaltedError:
            return None
        finally:
            self._running.value = b""

    def sift(self, snapshot: Snapshot, commands: Sequence[str]) -> list[list[str]]:
        """Those that may change the world, by Jericho's loop in C, grouped by what they write.

        All of them, each alone, if one brings it down.
        """
        if _SIFTING in self.banned or not commands:
            return [[each] for each in commands]
        joined = ";".join(commands).encode()
        listed, kept = ctypes.create_string_buffer(joined), ctypes.create_string_buffer(len(joined) + 2)
        self.restore(snapshot)
        self._running.value = _SIFTING.encode()
        signal.setitimer(signal.ITIMER_VIRTUAL, _TIME_LIMIT)
        writes = (ctypes.c_uint16 * (128 * len(commands)))()
        self._frotz.filter_candidate_actions(listed, kept, writes)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        self._running.value = b""
        if self._frotz.halted():
            self.env.reset()
            return [[each] for each in commands]
        groups: dict[bytes, list[str]] = {}
        for number, command in enumerate(kept.value.decode().split(";")[:-1]):
            groups.setdefault(ctypes.string_at(ctypes.byref(writes, 256 * number), 256), []).append(command)
        return list(groups.values())

    @property
    def score(self) -> int:
        """Jericho reads many games' scores as one unsigned byte, in which −1 is 255."""
        score = self._frotz.get_score()
        return score - 256 if max(self.max_score, 127) < score < 256 else score

    @property
    def over(self) -> bool:
        return bool(self._frotz.game_over() or self._frotz.victory())

    @property
    def rng(self) -> int:
        return int(self._frotz.getRngA()) & 0xFFFFFFFF  # The higher bits never reach a random number.

    def special_memory(self) -> bytes:
        """The few variables that Jericho counts as part of the world, beside its objects."""
        self._frotz.get_special_ram(self._special)
        return self._special.raw

    def changes(self) -> Changes | None:
        """Those of the last command that Jericho does not know to be noise."""
        if not self._frotz.world_changed():
            return None
        found = (ctypes.c_uint16 * 128)()
        self._frotz.get_cleaned_world_diff(found, ctypes.byref(found, 128))
        listed = found[:]  # Four lists of 16 objects, and then what goes with each.
        moved, raised, lowered, variables = (
            [(listed[at], listed[at + 64]) for at in range(first, first + 16 - listed[first : first + 16].count(0))]
            for first in (0, 16, 32, 48)
        )
        return Changes(moved, raised + lowered, variables)

    def memory(self) -> bytes:
        self._frotz.getRAM(self._memory)
        return self._memory.raw

    def save(self) -> Snapshot:
        frotz = self._frotz
        frotz.getStack(self._stack)
        rng = self.rng, frotz.getRngInterval(), frotz.getRngCounter()
        return Snapshot(self.memory(), self._stack.raw, tuple(get() for get in self._getters), rng, self.score)

    def restore(self, snapshot: Snapshot) -> None:
        self._frotz.setRng(*snapshot.rng)
        self._frotz.setRAM(snapshot.memory)
        self._frotz.setStack(snapshot.stack)
        for put, value in zip(self._setters, snapshot.registers, strict=True):
            put(value)


_DICTIONARY, _OBJECTS = 0x08, 0x0A  # Where the header points to each.
_NOT_THINGS = re.compile(r"[nsew]{1,2}|up|down|(in|out)(side)?|the|an?|of|you|me|it|them|her|him")
CARRIED, NEAR, SCENERY = range(3)  # Distances from the player.
_HELD, _HERE = -1, -2  # In place of an object's parent, so that a situation is the same in every room.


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
