"""Commands tried in a saved state, to see which change the world, and which have the same effect."""

import zlib
from collections.abc import Sequence

from unseen.config.seeds import derive_seed
from unseen.envs.jericho.machine import Machine, Snapshot
from unseen.envs.jericho.objects import Objects

_RNG_STATES = [derive_seed("dice", draw) & 0xFFFFFFFF for draw in range(7)]  # Of the game's random generator.
_ATTACKS = ("hit ", "attack ", "kill ", "fight ", "stab ", "shoot ")
_LARGE_GROUP = 8
NOTHING = 0


class Trials:
    """They use fixed states of the random generator, so the valid actions reveal nothing of an episode's own draws."""

    def __init__(self, machine: Machine, objects: Objects, snapshot: Snapshot, room: int) -> None:
        self._machine, self._room = machine, room  # A move into the player's room is the same effect in any room.
        self._objects, self._state = objects, str(zlib.crc32(snapshot.memory))
        self._starts = [snapshot._replace(rng=(state, 0, 0)) for state in _RNG_STATES]
        self.snapshot = snapshot
        self._idle: list[tuple[int, int]] = []

    def answer(self, command: str) -> str:
        return (self._machine.attempt(self._starts[0], command, self._state) or "").strip()

    def is_idle(self, command: str) -> bool:
        """Whether it does no more than "look" does. The machine is left as the command leaves it."""
        idle = self._idling(0)[0]
        return self._try(command, 0)[0] in (NOTHING, idle) and not self._machine.over

    def takes(self, name: str, number: int) -> bool:
        """Whether the player can take this object by this name."""
        self.answer(f"take {name}")
        return bool(self._objects.rows(self._machine.memory())["parent"][number - 1] == self._objects.player)

    def sift(self, commands: Sequence[str]) -> list[str]:
        """A quick first pass, with one random state. It keeps every attack, since one may miss."""
        kept: set[str] = set()
        for group in self._machine.sift(self._starts[0], commands, self._state):
            # Some parsers set and clear a flag for every noun. Of a large group that write alike, one is tried.
            if len(group) < _LARGE_GROUP or self._try(group[0], 0)[0] != NOTHING:
                kept.update(group)
        return [each for each in commands if each in kept or each.startswith(_ATTACKS)]

    def effects(self, commands: Sequence[str]) -> list[int]:
        """A number for what each does. What happens anyway as a turn passes counts as NOTHING."""
        idle, idle_rng = self._idling(0)
        found = []
        for command in commands:
            effect, rng = self._try(command, 0)
            if rng not in (idle_rng, _RNG_STATES[0]):  # It drew a random number, as attacks do.
                effects = [effect, *(self._try(command, draw)[0] for draw in range(1, len(_RNG_STATES)))]
                if any(each not in (NOTHING, self._idling(draw)[0]) for draw, each in enumerate(effects)):
                    found.append(effect if len(set(effects)) == 1 else _number(effects))
                    continue
            found.append(NOTHING if effect == idle else effect)
        return found

    def _idling(self, draw: int) -> tuple[int, int]:
        while len(self._idle) <= draw:
            self._idle.append(self._try("look", len(self._idle)))
        return self._idle[draw]

    def _try(self, command: str, draw: int) -> tuple[int, int]:
        """The effect, and the random state after it. As in Jericho, a command with an implicit take has no effect."""
        machine = self._machine
        if (answer := machine.attempt(self._starts[draw], command, self._state)) is None:
            return NOTHING, _RNG_STATES[draw]
        changes, gain, over = machine.changes(), machine.score - self._starts[0].score, machine.over
        if not (changes or gain or over) or "(Taken)" in answer:
            return NOTHING, machine.rng
        moved, flags, variables = changes or ([], [], [])
        before, after, flag = self._starts[0].memory, machine.memory(), self._objects.flag
        effect = (
            [(number, -1 if parent == self._room else parent) for number, parent in moved],
            sorted({each for each in flags if flag(before, *each) != flag(after, *each)}),
            variables,
            gain,
            over,
        )
        return _number(effect) if any(effect) else NOTHING, machine.rng


def _number(value: object) -> int:
    return 1 + zlib.crc32(repr(value).encode())
