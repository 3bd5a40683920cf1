"""Valid actions: "wait", and one command for each way in which the player can change the world.

Jericho tries every template with every pair of things, in every state. Here each thing and each pair is surveyed in a
reduced state that has little else, and what worked is then checked in one that has all that is near. Many states share
those reductions, so most answers come from a cache. None depends on what the cache holds.
"""

import functools
import hashlib
import itertools
import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jericho.defines import BASIC_ACTIONS
from jericho.util import clean, recognized, verb_usage_count

from unseen.envs.host_cache import HostCache
from unseen.envs.jericho.machine import Machine, Snapshot
from unseen.envs.jericho.objects import CARRIED, NEAR, SCENERY, Objects, Scene
from unseen.envs.jericho.reduction import ALL, ROOM, SWITCHES, Opening, Reduced, Reducer, variables_of
from unseen.envs.jericho.trials import NOTHING, Trials

# Jericho has no templates for the games that TextWorld compiles. These serve where its rules are not at hand.
_TEXTWORLD = [f"{verb} OBJ" for verb in ("take", "drop", "open", "close", "eat")] + [
    f"{verb} OBJ {link} OBJ" for verb, link in (("put", "on"), ("insert", "into"), ("lock", "with"), ("unlock", "with"))
]
_SWITCHING = [f"{verb} OBJ" for verb in ("push", "pull", "turn", "open")]
_MOST_KNOWN = 100_000  # Answers in memory.
_PROBED_STATES = 3  # In which scratch variables are looked for: the opening, and rooms next to it.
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
    def __init__(self, machine: Machine, cache: Path | None = None) -> None:
        """Processes that are given the same folder as their `cache` share their answers."""
        machine.start(0)
        self._machine, self._start, self._objects = machine, machine.save(), Objects(machine)
        self._known: dict[object, Any] = {}
        self._stored = HostCache(cache) if cache else None
        templates = set(machine.env.act_gen.templates if machine.env.act_gen else _TEXTWORLD + BASIC_ACTIONS)
        templates.discard("take all")  # It is always tried, as "take" with the name "all".
        self._templates = [sorted(each for each in templates if each.count("OBJ") == gaps) for gaps in range(3)]
        self._moves = [Command(each) for each in self._templates[0] if _MOVES.fullmatch(each)]

    def see(self, snapshot: Snapshot, offered: list[str] | None = None, moves_only: bool = False) -> Observation:
        """No turn passes. `offered` are the commands, if the game can list them itself."""
        trials = Trials(self._machine, self._objects, snapshot, 0)
        description, inventory = trials.answer("look"), trials.answer("inventory")
        if offered is not None:
            return Observation(description, inventory, offered)
        opening = self._opening
        if snapshot.registers[0] != opening.snapshot.registers[0]:  # The story asks a question, outside its parser.
            opening = Opening(self._objects, snapshot, opening.scratch)
        state, carried = Reducer(opening, snapshot), self._objects.words(inventory)
        words, scene = self._objects.words(description) | carried, state.scene
        world = state.to(state.part(scene.near.union(*map(scene.meant, words), state.far_fixtures())), variables=ALL)
        if moves_only:
            commands = self._ask(opening, world, "moves", lambda trials: _working(trials, self._moves))
        else:
            # TextWorld's games are slow, and there a command with two things needs one of them in hand.
            held = None if self._machine.env.act_gen else tuple(sorted(carried))
            find = functools.partial(self._find, opening, words, held)
            commands = self._ask(opening, world, (tuple(sorted(words)), held), find)
        return Observation(description, inventory, commands)

    @functools.cached_property
    def _opening(self) -> Opening:
        """Its scratch variables are those that commands write there while they change nothing in the world."""
        machine, objects, states = self._machine, self._objects, [self._start]
        scratch = np.zeros(len(variables_of(objects, self._start.memory)), bool)
        for state in states:
            trials = Trials(machine, objects, state, Scene(objects, state.memory).room)
            names = [*sorted(objects.words(trials.answer("look") + trials.answer("inventory")))[:2], "me", "all", "it"]
            for template, name in itertools.product(itertools.chain(*self._templates), names):
                if trials.is_idle(template.replace("OBJ", name)):
                    scratch |= variables_of(objects, machine.memory()) != variables_of(objects, state.memory)
                elif len(states) < _PROBED_STATES and _MOVES.fullmatch(template) and not machine.over:
                    states += [machine.save()] * (name == "me")
        return Opening(objects, self._start, scratch)

    def _ask(self, opening: Opening, reduced: Reduced, question: Hashable, find: Callable[[Trials], Any]) -> Any:
        """What `find` gives in the reduced state. It must depend on nothing but that state and the `question`."""

        def answer() -> bytes:
            return json.dumps(find(Trials(self._machine, self._objects, opening.build(reduced), reduced.room))).encode()

        if (found := self._known.get(key := (opening.name, reduced, question))) is None:
            named = opening.name + reduced.variables + repr((reduced.objects, question)).encode()
            digest = hashlib.blake2b(named, digest_size=12).digest()
            if len(self._known) >= _MOST_KNOWN:
                self._known.clear()
            found = self._known[key] = json.loads(self._stored.get(digest, answer) if self._stored else answer())
        return found

    def _find(self, opening: Opening, words: frozenset[str], held: Sequence[str] | None, trials: Trials) -> list[str]:
        state = Reducer(opening, trials.snapshot)
        scene, things = state.scene, self._things(trials, state.scene, words)
        distances = {name: scene.distance(name) for name in things}
        known = [
            (Command(template, names, sum(map(distances.__getitem__, names))), effect)
            for names, reduced in self._subjects(state, trials, distances)
            if held is None or len(names) < 2 or not set(held).isdisjoint(names)
            for template, effect in self._ask(opening, reduced, names, functools.partial(self._survey, names))
        ]
        candidates = _plainest(known)
        candidates += [Command(each.template, ("all", *each.names[1:])) for each in candidates if each.names]
        candidates += [
            Command(each.template, (each.names[0], "all")) for each in candidates if "OBJ OBJ" in each.template
        ]
        # Whether these work depends on the player's load, on machinery far away, and on much else.
        candidates += [Command("take OBJ", [name]) for name in [*things, "all"] if distances.get(name) != CARRIED]
        switches = [Command(each, [name], NEAR) for each in _SWITCHING for name in things if distances[name] == NEAR]
        others = {each.text: each for each in [*map(Command, self._templates[0]), *switches]}
        candidates += map(others.__getitem__, trials.sift(list(others)))
        candidates += [Command("take OBJ from OBJ", ["all", name]) for name in things if scene.has_contents(name)]
        return _working(trials, list({each.text: each for each in candidates}.values()))

    def _things(self, trials: Trials, scene: Scene, words: frozenset[str]) -> list[str]:
        """One name for each thing that the player can examine."""
        objects = self._objects
        full = {objects.names[each] for each in scene.near if re.fullmatch(r"[a-z][a-z' -]*", objects.names[each])}
        heads = {name.split()[-1] for name in full}
        names = words.union(*map(objects.words, full), (name for name in full if " " in name and objects.called(name)))
        found: dict[object, str] = {}
        for name in sorted(names, key=lambda name: (not objects.is_noun(name), " " in name, name not in heads, name)):
            near = objects.called(name) & scene.near
            if (only := min(near) if len(near) == 1 else None) not in found and (answer := _examine(trials, name)):
                # A room answers for its own scenery, often in the same words for all of it.
                found.setdefault(only or answer + name * (scene.room in objects.called(name)), name)
        return list(found.values())

    def _subjects(
        self, state: Reducer, trials: Trials, distances: dict[str, int]
    ) -> Iterator[tuple[tuple[str, ...], Reduced]]:
        """Each thing and each pair, with the state in which to try the templates on it.

        A loose thing is one that the player holds, or has moved and can take again. Any other is a fixture. A puzzle is
        mostly about a fixture, so a subject that has one keeps more of the state.
        """
        scene, opening, player = state.scene, state.opening, self._objects.player
        loose = {}
        for name, distance in distances.items():
            number, *others = scene.meant(name)
            if not others and (distance == CARRIED or (scene.has_moved(number) and trials.takes(name, number))):
                loose[name] = number
        portable = scene.carried.union(loose.values(), *map(scene.within, loose.values()))
        fixtures, parts, anywhere = state.part(scene.near - portable), {}, set()
        for name in distances:
            if number := loose.get(name, 0):
                holder = player if distances[name] == CARRIED else scene.room
                whole, pieces = scene.assembly(number)
                yield (name,), state.to(state.part(pieces | scene.within(number), {whole: holder}), variables=ROOM)
                # In a pair it is always in hand, where the most can be done with it, with nothing put into it.
                parts[name] = state.part(pieces, {whole: player})
                survey, is_seated = functools.partial(self._survey, (name,)), scene.room != scene.outer
                if not is_seated and self._ask(opening, opening.holding(parts[name]), (name,), survey):
                    anywhere.add(name)
            else:
                meant = scene.meant(name)
                placed = meant.union(*map(scene.holders, meant))
                inside = set[int]().union(*map(scene.within, meant & scene.near))
                yield (name,), state.to(state.part(placed | inside), fixtures, variables=SWITCHES)
                parts[name] = state.part(placed | inside - portable)
        for pair in itertools.permutations(distances, 2):
            both = parts[pair[0]], parts[pair[1]]
            if anywhere.issuperset(pair):  # They do the same in any room, so the first serves, if anything works there.
                yield pair, opening.holding(*both)
            elif (apart := sorted(map(distances.__getitem__, pair)))[0] < SCENERY:  # Scenery does nothing to scenery.
                is_plain = loose.keys() >= {*pair} or apart[1] == SCENERY
                yield pair, state.to(*both, variables=ROOM if is_plain else SWITCHES)

    def _survey(self, names: Sequence[str], trials: Trials) -> list[tuple[str, int]]:
        commands = {(each := Command(template, names)).text: each for template in self._templates[len(names)]}
        kept = trials.sift(list(commands))
        effects = dict(zip(map(commands.__getitem__, kept), trials.effects(kept), strict=True))
        return [(each.template, effects[each]) for each in _plainest(effects.items())]


def _working(trials: Trials, candidates: Sequence[Command]) -> list[str]:
    effects = trials.effects([each.text for each in candidates])
    return sorted({"wait", *(each.text for each in _plainest(zip(candidates, effects, strict=True)))})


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
