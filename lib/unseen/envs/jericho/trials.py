"""Trying commands in a saved state, to see which change the world, and which do the same as each other."""

import zlib
from collections.abc import Sequence

from unseen.config.seeds import derive_seed
from unseen.envs.jericho.machine import Machine, Snapshot
from unseen.envs.jericho.objects import Objects

_THROWS = [derive_seed("dice", throw) & 0xFFFFFFFF for throw in range(7)]  # Fixed states of the story's dice.
_BLOWS = ("hit ", "attack ", "kill ", "fight ", "stab ", "shoot ")
_CROWD = 8
NOTHING = 0


class Trials:
    """They never throw the episode's own dice, so a list of valid commands tells nothing of its luck."""

    def __init__(self, machine: Machine, objects: Objects, snapshot: Snapshot, room: int) -> None:
        self._machine, self._room = machine, room  # A move into the player's room is the same effect in any room.
        self._objects = objects
        self._starts = [snapshot._replace(dice=(throw, 0, 0)) for throw in _THROWS]
        self._idle: list[tuple[int, int]] = []

    def answer(self, command: str) -> str:
        return (self._machine.attempt(self._starts[0], command) or "").strip()

    def sift(self, commands: Sequence[str]) -> list[str]:
        """A quick first pass, with one throw of the dice. It keeps every blow, since one may miss."""
        kept: set[str] = set()
        for group in self._machine.sift(self._starts[0], commands):
            # Some parsers set and clear a flag for every noun. One of a crowd that write alike speaks for all.
            if len(group) < _CROWD or self._try(group[0], 0)[0] != NOTHING:
                kept.update(group)
        return [each for each in commands if each in kept or each.startswith(_BLOWS)]

    def effects(self, commands: Sequence[str]) -> list[int]:
        """A number for what each does. What happens anyway as a turn passes counts as NOTHING."""
        idle, idle_dice = self._idling(0)
        found = []
        for command in commands:
            effect, dice = self._try(command, 0)
            if dice not in (idle_dice, _THROWS[0]):  # It threw the dice, as a blow does, and might have missed.
                effects = [effect, *(self._try(command, throw)[0] for throw in range(1, len(_THROWS)))]
                if any(each not in (NOTHING, self._idling(throw)[0]) for throw, each in enumerate(effects)):
                    found.append(effect if len(set(effects)) == 1 else _number(effects))
                    continue
            found.append(NOTHING if effect == idle else effect)
        return found

    def _idling(self, throw: int) -> tuple[int, int]:
        while len(self._idle) <= throw:
            self._idle.append(self._try("look", len(self._idle)))
        return self._idle[throw]

    def _try(self, command: str, throw: int) -> tuple[int, int]:
        """The effect, and the dice afterwards. As in Jericho, a command that takes something in passing has none."""
        machine = self._machine
        if (answer := machine.attempt(self._starts[throw], command)) is None:
            return NOTHING, _THROWS[throw]
        changes, gain, over = machine.changes(), machine.score - self._starts[0].score, machine.over
        if not (changes or gain or over) or "(Taken)" in answer:
            return NOTHING, machine.dice
        moved, flags, variables = changes or ([], [], [])
        before, after, flag = self._starts[0].memory, machine.memory(), self._objects.flag
        effect = (
            [(number, -1 if parent == self._room else parent) for number, parent in moved],
            sorted({each for each in flags if flag(before, *each) != flag(after, *each)}),
            variables,
            gain,
            over,
        )
        return _number(effect) if any(effect) else NOTHING, machine.dice


def _number(value: object) -> int:
    return 1 + zlib.crc32(repr(value).encode())
