"""A Jericho game as a `TextGame`. Its interpreter has its own process, so a hang or a crash ends only an episode."""

import contextlib
import multiprocessing
import os
import re
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from unseen.config.main_script import without_script
from unseen.config.story_files import rules_of
from unseen.envs.jericho.actions import ValidActions
from unseen.envs.jericho.admissible import AdmissibleCommands
from unseen.envs.jericho.machine import TRIAL_BYTES, HaltedError, Machine, Snapshot
from unseen.envs.text_game import Turn
from unseen.errors import UnseenError
from unseen.files import checksum
from unseen.fingerprints import code_fingerprint, fingerprint


class CrashError(Exception):
    """The process died. The next call starts another."""


class Guard:
    """An object in a process of its own, which may hang or crash without harm to its caller."""

    def __init__(self, build: Callable[..., Any], *arguments: object) -> None:
        self._build, self._arguments = build, arguments
        self._process: Any = None

    def call(self, method: str, *arguments: object) -> Any:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs, self._build, self._arguments), daemon=True)
            with without_script():
                self._process.start()
            theirs.close()
        try:
            self._pipe.send((method, arguments))
            reply = self._pipe.recv()
        except (EOFError, ConnectionError):
            self.close()
            raise CrashError from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        if self._process is not None:
            self._pipe.close()
            self._process.join()
            self._process = None


def _serve(pipe: Connection, build: Callable[..., Any], arguments: tuple[object, ...]) -> None:
    """It ends when the pipe closes, and so with its caller, however that ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Jericho's C code prints each trial command that halts it.
    served = None
    try:
        while True:
            method, values = pipe.recv()
            try:
                served = served or build(*arguments)
                reply = getattr(served, method)(*values)
            except (UnseenError, OSError) as error:
                reply = error
            pipe.send(reply)
    except (EOFError, ConnectionError):
        return


_RETRIES = 10  # Of one turn, each without the trial command that brought down the last.
_LOST = Turn("The interpreter failed.", "", "", (), 0, True)


class Reply(NamedTuple):
    snapshot: Snapshot
    turn: Turn
    seconds: float  # Spent on valid actions.


class Interpreter:
    """Shared by any number of episodes, each of which keeps its own snapshot."""

    def __init__(self, story: Path, cache: Path | None = None) -> None:
        """With a `cache`, the valid actions that it finds are kept in that folder, for any other run of the story."""
        self.story, self._running = story, multiprocessing.get_context("spawn").RawArray("c", TRIAL_BYTES + 1)
        if cache:
            name = fingerprint(checksum(story), version("jericho"), code_fingerprint(ValidActions.__module__))
            cache = cache.absolute() / "valid_actions" / name
        self._guard = Guard(_Server, story.absolute(), self._running, cache)
        self.seconds = 0.0
        try:
            self.max_score: int = self._guard.call("max_score")
        except CrashError:
            raise UnseenError(f"Jericho crashes on loading {story}. Is it a whole Z-machine story file?") from None
        except UnseenError:
            self.close()
            raise

    def advance(self, start: Snapshot | int, commands: Sequence[str], moves_only: bool = False) -> Reply | None:
        """From a snapshot, or from the opening with a seed. None if the game hangs or crashes."""
        banned: set[bytes] = set()
        while len(banned) <= _RETRIES:
            self._running.value = b""
            try:
                if reply := self._guard.call("advance", start, commands, banned, moves_only):
                    self.seconds += reply.seconds
                return reply
            except CrashError:
                if (trial := self._running.value) in {b"", *banned}:
                    break
                banned.add(trial)
        return None

    def close(self) -> None:
        self._guard.close()


@contextlib.contextmanager
def open_game(story: Path, cache: Path | None = None) -> Iterator[Interpreter]:
    with contextlib.closing(Interpreter(story, cache)) as interpreter:
        yield interpreter


class JerichoGame:
    """A `TextGame`. Every episode has the same seed, so the same commands give the same turns."""

    def __init__(self, interpreter: Interpreter, seed: int, moves_only: bool = False) -> None:
        """With `moves_only`, a turn lists just "wait" and the exits, which is far quicker. `valid_actions` has all."""
        self._moves_only = moves_only
        self._interpreter, self._seed, self.max_score = interpreter, seed, interpreter.max_score
        self.score = self.moves = 0
        self.crashes = 0  # Episodes lost to the interpreter.

    def reset(self, commands: Sequence[str] = ()) -> Turn:
        """Start again, and play `commands` without stopping to list valid actions."""
        self.score = self.moves = 0
        return self._advance(self._seed, commands)._replace(reward=0)

    def step(self, command: str) -> Turn:
        return self._advance(self.snapshot, [command])

    def valid_actions(self) -> tuple[str, ...]:
        reply = self._interpreter.advance(self.snapshot, [])
        return reply.turn.commands if reply else ()

    def _advance(self, start: Snapshot | int, commands: Sequence[str]) -> Turn:
        self.moves += len(commands)
        if reply := self._interpreter.advance(start, commands, self._moves_only):
            self.snapshot, self.score = reply.snapshot, reply.snapshot.score
            return reply.turn
        if isinstance(start, int) and not commands:
            raise UnseenError(f"{self._interpreter.story} hangs or crashes before its first turn.")
        self.crashes += 1
        return _LOST


class _Server:
    def __init__(self, story: Path, running: Any, cache: Path | None) -> None:
        self._machine = Machine(story, running)
        self._actions = ValidActions(self._machine, cache)
        self._rules = next(map(AdmissibleCommands, rules_of(story)), None)
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)  # It is gone at once, so that "save" and "script" write no file, and "restore" finds none.

    def max_score(self) -> int:
        return self._machine.max_score

    def advance(
        self, start: Snapshot | int, commands: Sequence[str], banned: set[bytes], moves_only: bool
    ) -> Reply | None:
        machine, answer = self._machine, ""
        machine.banned = banned
        if isinstance(start, int):
            answer, before = machine.start(start), machine.score
        else:
            machine.restore(start)
            before = start.score
        try:
            for command in commands:
                answer = machine.send(command)
                if machine.over:
                    break
        except HaltedError:
            return None
        snapshot, began = machine.save(), time.perf_counter()
        over = bool(commands) and machine.over
        offered = None
        if self._rules:
            snapshot = snapshot._replace(played=(*(() if isinstance(start, int) else start.played), *commands))
            offered = self._rules.after(snapshot.played)
        description, inventory, valid = ("", "", []) if over else self._actions.see(snapshot, offered, moves_only)
        description, inventory = _without_events(description, inventory)
        turn = Turn(_prose(answer), _prose(description), _prose(inventory), tuple(valid), snapshot.score - before, over)
        return Reply(snapshot, turn, time.perf_counter() - began)


def _without_events(description: str, inventory: str) -> tuple[str, str]:
    """Looking takes a turn that is then undone. What else happened in it ends both texts alike, and never was."""
    first, second = description.splitlines(), inventory.splitlines()
    while min(len(first), len(second)) > 1 and first[-1] == second[-1]:
        del first[-1], second[-1]
    return "\n".join(first), "\n".join(second)


def _prose(text: str) -> str:
    """On one line. A line with no closing mark, such as a room's name or an item, gets a full stop."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    return " ".join(line if re.search(r"[.!?:,\"-]$", line) else f"{line}." for line in lines if line)
