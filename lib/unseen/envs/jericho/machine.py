"""The Z-machine: Jericho's interpreter, and its saved states.

The interpreter is called below Jericho's Python layer, which takes longer than most commands do.
"""

import ctypes
import signal
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import jericho

from unseen.errors import UnseenError

_TIME_LIMIT = 1.0  # Seconds of processor time for one command. The slowest games need a hundredth of that.
TRIAL_BYTES = 255  # The most in the name of a trial.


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
        """`running.value` is the trial under way, for whoever outlives this process."""
        self.story, self._running = story, SimpleNamespace() if running is None else running
        self.banned: set[bytes] = set()  # Trials that have brought down an earlier process.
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

    def attempt(self, snapshot: Snapshot, command: str, state: str = "") -> str | None:
        """The answer to a trial command; None if the interpreter cannot survive it. A ban holds in its own `state`."""
        if (trial := f"{state} {command}".encode()[:TRIAL_BYTES]) in self.banned:
            return None
        self.restore(snapshot)
        self._running.value = trial
        try:
            return self.send(command)
        except HaltedError:
            return None
        finally:
            self._running.value = b""

    def sift(self, snapshot: Snapshot, commands: Sequence[str], state: str) -> list[list[str]]:
        """Those that may change the world, by Jericho's loop in C, grouped by what they write.

        All of them, each alone, if one brings it down.
        """
        joined = ";".join(commands).encode()
        if (trial := f"{state} ".encode() + joined[: TRIAL_BYTES // 2]) in self.banned or not commands:
            return [[each] for each in commands]
        listed, kept = ctypes.create_string_buffer(joined), ctypes.create_string_buffer(len(joined) + 2)
        self.restore(snapshot)
        self._running.value = trial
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
