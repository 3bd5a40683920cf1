"""Jericho's interpreter, called below its Python layer, which takes longer than most commands do."""

import ctypes
import signal
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import jericho

from unseen.errors import UnseenError

_PATIENCE = 1.0  # Seconds of processor time for one command. The slowest stories need a hundredth of that.
_SIFTING = ";"  # Stands for a whole batch of trial commands.


class HaltedError(Exception):
    """The story made an error from which the interpreter cannot go on."""


class Snapshot(NamedTuple):
    memory: bytes
    stack: bytes
    registers: tuple[int, ...]
    dice: tuple[int, int, int]  # The state of the story's random numbers.
    score: int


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
        signal.setitimer(signal.ITIMER_VIRTUAL, _PATIENCE)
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
        signal.setitimer(signal.ITIMER_VIRTUAL, _PATIENCE)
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
        """Jericho reads many stories' scores as one unsigned byte, in which −1 is 255."""
        score = self._frotz.get_score()
        return score - 256 if max(self.max_score, 127) < score < 256 else score

    @property
    def over(self) -> bool:
        return bool(self._frotz.game_over() or self._frotz.victory())

    @property
    def dice(self) -> int:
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
        dice = self.dice, frotz.getRngInterval(), frotz.getRngCounter()
        return Snapshot(self.memory(), self._stack.raw, tuple(get() for get in self._getters), dice, self.score)

    def restore(self, snapshot: Snapshot) -> None:
        self._frotz.setRng(*snapshot.dice)
        self._frotz.setRAM(snapshot.memory)
        self._frotz.setStack(snapshot.stack)
        for put, value in zip(self._setters, snapshot.registers, strict=True):
            put(value)
