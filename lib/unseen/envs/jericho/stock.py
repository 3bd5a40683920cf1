"""Jericho's own valid actions, as the peer that ours are measured against. It belongs behind a `Guard`."""

import importlib.util
import re
import signal
import time
from collections.abc import Sequence
from pathlib import Path

import jericho.util

from unseen.envs.jericho.machine import Machine, Snapshot

_TIME_LIMIT = 20.0  # Seconds of processor time for one state.


def has_tagger() -> bool:
    """Whether the spaCy model is here that Jericho would otherwise download."""
    return importlib.util.find_spec("en_core_web_sm") is not None


class Stock:
    def __init__(self, story: Path) -> None:
        self._machine = Machine(story)
        self._env = self._machine.env
        if not has_tagger():
            entries = self._env.get_dictionary()
            nouns, letters = {entry.word for entry in entries if entry.is_noun}, self._env.bindings["max_word_length"]
            jericho.util.extract_objs = lambda text: {
                (word, "NOUN") for word in re.findall(r"[a-z]+", text.lower()) if word[:letters] in nouns
            }
        jericho.util.extract_objs("Loading the tagger is not timed.")

    def walkthrough(self) -> list[Snapshot]:
        """The state before each of its commands."""
        self._env.reset()
        snapshots = []
        for command in self._env.get_walkthrough():
            snapshots.append(self._machine.save())
            self._machine.send(command)
        return snapshots

    def valid(self, snapshot: Snapshot) -> tuple[list[str], float]:
        """The actions, and the seconds that they took on one core."""
        self._machine.restore(snapshot)
        self._env.frotz_lib.set_narrative_text(b"")  # If the last text told of a death, it would list nothing.
        signal.setitimer(signal.ITIMER_VIRTUAL, _TIME_LIMIT)
        start, actions = time.perf_counter(), self._env.get_valid_actions(use_parallel=False)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return actions, time.perf_counter() - start

    def reached(self, snapshot: Snapshot, commands: Sequence[str]) -> list[str]:
        """The world after each, by Jericho's own hash."""
        survived = (self._machine.attempt(snapshot, command) is not None for command in commands)
        return [self._env.get_world_state_hash() if each else "halted" for each in survived]
