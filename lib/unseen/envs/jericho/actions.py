"""Valid actions: "wait", and one command for each way in which the player can change the world.

Jericho tries every template with every pair of things, in every state. Here each thing and each pair is tried once in
each situation, and a new state needs only a check of the few commands that did something then.
"""

import functools
import hashlib
import itertools
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from jericho.defines import BASIC_ACTIONS
from jericho.util import clean, recognized, verb_usage_count

from unseen.config.seeds import derive_seed
from unseen.envs.jericho.machine import NEAR, SCENERY, Machine, Objects, Scene, Snapshot


def digest(value: object) -> bytes:
    return hashlib.blake2b(repr(value).encode(), digest_size=10).digest()


class ActionCache:
    """The results of trial commands. It starts empty, so its answers depend only on the states that it is shown.

    Runs must not share one: an answer stands for like states, so the state that asks first decides it.
    """

    def __init__(self) -> None:
        self._known: dict[bytes, Any] = {}

    def get(self, key: bytes, find: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = find()
        return self._known[key]


_RNG_STATES = [derive_seed("dice", draw) & 0xFFFFFFFF for draw in range(7)]  # Of the game's random generator.
_ATTACKS = ("hit ", "attack ", "kill ", "fight ", "stab ", "shoot ")
_LARGE_GROUP = 8
NOTHING = 0


class Trials:
    """Commands tried in a saved state, to see which change the world, and which have the same effect.

    Trials use fixed states of the random generator, so the valid actions reveal nothing of the episode's own draws.
    """

    def __init__(self, machine: Machine, objects: Objects, snapshot: Snapshot, room: int) -> None:
        self._machine, self._room = machine, room  # A move into the player's room is the same effect in any room.
        self._objects = objects
        self._starts = [snapshot._replace(rng=(state, 0, 0)) for state in _RNG_STATES]
        self._idle: list[tuple[int, int]] = []

    def answer(self, command: str) -> str:
        return (self._machine.attempt(self._starts[0], command) or "").strip()

    def sift(self, commands: Sequence[str]) -> list[str]:
        """A quick first pass, with one random state. It keeps every attack, since one may miss."""
        kept: set[str] = set()
        for group in self._machine.sift(self._starts[0], commands):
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
        if (answer := machine.attempt(self._starts[draw], command)) is None:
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


# Jericho has no templates for the games that TextWorld compiles. These serve where its rules are not at hand.
_TEXTWORLD = [f"{verb} OBJ" for verb in ("take", "drop", "open", "close", "eat")] + [
    f"{verb} OBJ {link} OBJ" for verb, link in (("put", "on"), ("insert", "into"), ("lock", "with"), ("unlock", "with"))
]
_MOVES = re.compile(r"(north|south)?(east|west)?|[ns][ew]|up|down|enter|exit")


class Observation(NamedTuple):
    description: str
    inventory: str
    commands: list[str]


class Command(NamedTuple):
    template: str
    names: Sequence[str] = ()
    distance: int = 0  # Of its things from the player.

    @property
    def text(self) -> str:
        return self.template.replace("OBJ", "{}").format(*self.names)

    @property
    def awkwardness(self) -> tuple[object, ...]:
        """Of those that do the same, the plainest is offered."""
        is_move, text = _MOVES.fullmatch(self.template), self.text
        return not is_move, "all" in self.names, len(self.names), self.distance, -_usage(self.template), len(text), text


class ValidActions:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._cache, self._objects = machine, ActionCache(), Objects(machine)
        templates = set(machine.env.act_gen.templates if machine.env.act_gen else _TEXTWORLD + BASIC_ACTIONS)
        templates.discard("take all")  # It is always tried, as "take" with the name "all".
        self._templates = [sorted(each for each in templates if each.count("OBJ") == gaps) for gaps in range(3)]
        self._moves = [Command(each) for each in self._templates[0] if _MOVES.fullmatch(each)]

    def see(self, snapshot: Snapshot, offered: list[str] | None = None, moves_only: bool = False) -> Observation:
        """No turn passes. `offered` are the commands, if the game can list them itself."""
        objects, scene = self._objects, Scene(self._objects, snapshot.memory)
        trials = Trials(self._machine, objects, snapshot, scene.room)
        self._machine.restore(snapshot)
        special = self._machine.special_memory()
        description, inventory = trials.answer("look"), trials.answer("inventory")
        if offered is not None:
            return Observation(description, inventory, offered)
        words = objects.words(description) | objects.words(inventory)
        matter = sorted(scene.near.union(*map(scene.meant, words)))
        # The world as far as it bears on this room. The text tells of variables that the objects do not.
        world = scene.room, scene.states(matter), special, sorted(f"{description}\n{inventory}".splitlines())
        if moves_only:
            moves = self._cache.get(digest(world) + b"moves", lambda: _working(trials, self._moves))
            return Observation(description, inventory, moves)
        place = digest((scene.room, description.splitlines()[:2]))
        commands = self._cache.get(digest(world), lambda: self._find(trials, scene, place, words, inventory))
        return Observation(description, inventory, commands)

    def _find(self, trials: Trials, scene: Scene, place: bytes, words: frozenset[str], inventory: str) -> list[str]:
        # TextWorld's games are slow, and there a command with two things needs one of them in hand.
        held = None if self._machine.env.act_gen else self._objects.words(inventory)
        things = self._things(trials, scene, place, words)
        distances = {name: scene.distance(name) for name in things}
        known = [
            (Command(template, names, sum(map(distances.__getitem__, names))), effect)
            for names, key in _subjects(scene, things, distances, place)
            if held is None or len(names) < 2 or not held.isdisjoint(names)
            for template, effect in self._cache.get(key, functools.partial(self._survey, trials, names))
        ]
        candidates = _plainest(known)
        candidates += [Command(each.template, ("all", *each.names[1:])) for each in candidates if each.names]
        # Whether these work depends on the player's load, and on much else.
        candidates += self._moves + [
            Command("take OBJ", [name]) for name in [*things, "all"] if distances.get(name, NEAR)
        ]
        candidates += [Command("take OBJ from OBJ", ["all", name]) for name in things if scene.has_contents(name)]
        return _working(trials, list({each.text: each for each in candidates}.values()))

    def _things(self, trials: Trials, scene: Scene, place: bytes, words: frozenset[str]) -> dict[str, bytes]:
        """One name for each thing that the player can examine, with its situation."""
        objects = self._objects
        full = {objects.names[each] for each in scene.near if re.fullmatch(r"[a-z][a-z' -]*", objects.names[each])}
        heads = {name.split()[-1] for name in full}
        names = words.union(*map(objects.words, full), (name for name in full if " " in name and objects.called(name)))
        by_answer: dict[str, tuple[str, bytes]] = {}
        for name in sorted(names, key=lambda name: (not objects.is_noun(name), " " in name, name not in heads, name)):
            situation = digest(scene.situation(name))
            key = digest(("examine", situation, scene.enclosure(name), place))
            if answer := self._cache.get(key, functools.partial(_examine, trials, name)):
                # A room answers for its own scenery, often in the same words for all of it.
                by_answer.setdefault(answer + name * (scene.room in objects.called(name)), (name, situation))
        return dict(by_answer.values())

    def _survey(self, trials: Trials, names: Sequence[str]) -> list[tuple[str, int]]:
        commands = {(each := Command(template, names)).text: each for template in self._templates[len(names)]}
        kept = trials.sift(list(commands))
        effects = dict(zip(map(commands.__getitem__, kept), trials.effects(kept), strict=True))
        return [(each.template, effects[each]) for each in _plainest(effects.items())]


def _working(trials: Trials, candidates: Sequence[Command]) -> list[str]:
    effects = trials.effects([each.text for each in candidates])
    return sorted({"wait", *(each.text for each in _plainest(zip(candidates, effects, strict=True)))})


def _subjects(
    scene: Scene, things: dict[str, bytes], distances: dict[str, int], place: bytes
) -> Iterator[tuple[tuple[str, ...], bytes]]:
    """What to try the templates on: nothing, each thing, and pairs. Each has the key under which it is cached."""
    fixtures = {name for name in things if distances[name] == NEAR and not scene.has_moved(name)}
    yield (), digest([things[name] if name in fixtures else name for name in things]) + b"alone" + place
    for name, situation in things.items():
        yield (name,), situation + b"@" + place
    for pair in itertools.permutations(things, 2):
        # Scenery does nothing to scenery, and only a fixture makes a pair's room matter.
        if min(distances[pair[0]], distances[pair[1]]) < SCENERY:
            yield pair, things[pair[0]] + things[pair[1]] + (b"" if fixtures.isdisjoint(pair) else b"@" + place)


def _examine(trials: Trials, name: str) -> str:
    """The first line of the answer, past the parser's asides; nothing if there is no such thing here."""
    answer = trials.answer(f"examine {name}")
    lines = [line for line in answer.splitlines() if line and not line.startswith("(")]
    return lines[0] if lines and recognized(clean(answer)) else ""


def _plainest(tried: Iterable[tuple[Command, int]]) -> list[Command]:
    alike: dict[int, list[Command]] = {}
    for command, effect in tried:
        if effect != NOTHING:
            alike.setdefault(effect, []).append(command)
    return [each[0] if len(each) == 1 else min(each, key=lambda one: one.awkwardness) for each in alike.values()]


@functools.cache
def _usage(template: str) -> int:
    """How often people type its verb."""
    return verb_usage_count(template.split()[0])
