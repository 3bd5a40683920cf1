"""TWC games in plain Python. The simulator gives TextWorld's turns, word for word, without its interpreter."""

import functools
import itertools
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence

from unseen.envs.text_game import Turn
from unseen.envs.twc.house import INVENTORY, House
from unseen.errors import UnseenError

_Action = tuple[str, str, str]  # A verb, and what it acts on.


class Simulator:
    def __init__(self, house: House) -> None:
        self._house, self.max_score = house, len(house.goals)
        self._names = {key: entity.name for key, entity in house.entities.items()}
        self._actions: dict[str, _Action] = {}
        self._commands: tuple[str, ...] = ()

    @property
    def score(self) -> int:
        return len(self._scored)

    def reset(self) -> Turn:
        house = self._house
        self._room, self._opened, self._turns = house.start, set(house.opened), 1
        self._contents: dict[str, list[str]] = {key: [] for key in (INVENTORY, *house.entities)}
        for thing, holder in house.things.items():
            self._contents[holder].append(thing)
        self._scored: set[str] = set()
        self._refresh()
        return self._turn(f"{' '.join(house.objective.split())} {self._description}", 0)

    def step(self, command: str) -> Turn:
        if command not in self._actions:
            raise UnseenError(f"'{command}' is not admissible now.")
        verb, subject, place = self._actions[command]
        self._turns += 1
        answer = self._examine(subject) if verb == "examine" else self._act(verb, subject, place)
        fresh = [
            thing
            for thing, places in self._house.goals.items()
            if thing not in self._scored and any(thing in self._contents[place] for place in places)
        ]
        self._scored.update(fresh)
        if fresh:
            answer += " Your score has just gone up by one point."
        if len(self._scored) == self.max_score:
            self._actions, self._commands = {}, ()
            score = self.max_score
            answer += f" *** The End *** You scored {score} out of a possible {score}, in {self._turns} turns."
        return self._turn(answer, len(fresh))

    def tour(self) -> Iterator[Turn]:
        """Every thing put in every place, examined and taken again, to list the text that play can show."""
        house = self._house
        for (place, room), thing in itertools.product(house.furniture.items(), house.things):
            self.reset()
            self._room = room
            self._opened.add(place)
            # The first thing shares its place with another, for "are" in place of "is".
            for each in list(house.things)[: 2 if thing == next(iter(house.things)) else 0][::-1] or [thing]:
                self._move(each, house.things[each], INVENTORY)
                self._refresh()
                yield from self._perform(("put", each, place))
                yield from self._perform(("examine", place, ""))
            yield from self._perform(("take", thing, place))

    def _perform(self, action: _Action) -> list[Turn]:
        return [self.step(command) for command in [each for each, does in self._actions.items() if does == action]]

    def _examine(self, subject: str) -> str:
        answer, held = describe(self._house, subject, self._contents, self._opened), self._contents[subject]
        container = self._house.entities[subject].kind == "c"
        if held and (subject in self._opened or not container):
            where, verb = "In" if container else "On", "are" if len(held) > 1 else "is"
            answer += f" {where} the {self._names[subject]} {verb} {listing(self._house, held)}."
        return answer

    def _act(self, verb: str, subject: str, place: str) -> str:
        name, other, floor = self._names[subject], self._names.get(place), place == self._room
        if verb == "go":
            self._room, answer = subject, ""
        elif verb in ("open", "close"):
            self._opened ^= {subject}
            answer = f"You {verb} {'' if self._house.entities[subject].kind == 'd' else 'the '}{name}"
            inside = self._contents[subject]
            answer += f", revealing {listing(self._house, inside)}." if inside and verb == "open" else "."
        elif verb == "take":
            self._move(subject, place, INVENTORY)
            answer = f"You pick up the {name} from the ground." if floor else f"You take the {name} from the {other}."
        else:
            self._move(subject, INVENTORY, place)
            where = "into" if self._house.entities[place].kind == "c" else "on"
            answer = f"You drop the {name} on the ground." if floor else f"You put the {name} {where} the {other}."
        self._refresh()
        return answer or self._description

    def _move(self, thing: str, source: str, target: str) -> None:
        self._contents[source].remove(thing)
        self._contents[target].insert(0, thing)

    def _refresh(self) -> None:
        house, room, contents = self._house, self._room, self._contents
        self._description = f"-= {self._names[room].title()} =- {describe(house, room, contents, self._opened)}"
        if contents[room]:
            self._description += f" There is {listing(house, contents[room])} on the floor."
        carried = contents[INVENTORY]
        self._inventory = f"You are carrying{':' if carried else ''} {listing(house, carried)}."
        self._actions = self._admissible()
        self._commands = tuple(sorted(self._actions))

    def _admissible(self) -> dict[str, _Action]:
        house, room, names, carried = self._house, self._room, self._names, self._contents[INVENTORY]
        actions = {"look": ("go", room, "")}
        openable = []
        for (source, direction), (target, door) in house.exits.items():
            if source == room:
                openable += [door] if door else []
                if not door or door in self._opened:
                    actions[f"go {direction}"] = ("go", target, "")
        for thing in carried:
            actions[f"drop {names[thing]}"] = ("put", thing, room)
        for thing in self._contents[room]:
            actions[f"take {names[thing]}"] = ("take", thing, room)
            actions[f"examine {names[thing]}"] = ("examine", thing, "")
        for place in (key for key, where in house.furniture.items() if where == room):
            actions[f"examine {names[place]}"] = ("examine", place, "")
            verb, where = "put", "on"
            if house.entities[place].kind == "c":
                verb, where = "insert", "into"
                openable.append(place)
                if place not in self._opened:
                    continue
            for thing in carried:
                actions[f"{verb} {names[thing]} {where} {names[place]}"] = ("put", thing, place)
            for thing in self._contents[place]:
                actions[f"take {names[thing]} from {names[place]}"] = ("take", thing, place)
                actions[f"examine {names[thing]}"] = ("examine", thing, "")
        for key in openable:
            verb = "close" if key in self._opened else "open"
            actions[f"{verb} {names[key]}"] = (verb, key, "")
        return actions

    def _turn(self, observation: str, reward: int) -> Turn:
        return Turn(observation, self._description, self._inventory, self._commands, reward, not self._commands)


Contents = Mapping[str, Sequence[str]]
_Test = Callable[[Contents, Container[str]], bool]


def describe(house: House, key: str, contents: Contents, opened: Container[str]) -> str:
    """An entity's description as Inform 7 prints it, with the conditions and lists in square brackets filled in."""
    entity, words = house.entities[key], []
    for branches in _parse(entity.description.replace("[noun]", entity.name), key):
        for test, text, holder, rest in branches:
            if test is None or test(contents, opened):
                words.append(f"{text}{listing(house, contents[holder])}{rest}" if holder else text)
                break
    return " ".join("".join(words).split())


def listing(house: House, things: Sequence[str]) -> str:
    *others, last = [f"{house.entities[key].article} {house.entities[key].name}" for key in things] or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last


@functools.cache
def _parse(template: str, subject: str) -> list[list[tuple[_Test | None, str, str, str]]]:
    """Runs of alternatives. The first whose test passes is said: its text, a holder's contents, more text."""
    runs: list[list[tuple[_Test | None, str, str, str]]] = []
    parts = re.split(r"\[((?:if |else if |otherwise|end if)[^\]]*)\]", _quoted(template))
    for keyword, text in zip(["end if", *parts[1::2]], parts[::2], strict=True):
        if keyword.startswith(("if", "end")):
            runs.append([])
        condition = keyword.partition("if ")[2]
        before, holder, after = [*re.split(r"\[a list of things [io]n the (\w+)\]", text), "", ""][:3]
        runs[-1].append((_test(condition, subject) if condition else None, before, holder, after))
    return [run for run in runs if run != [(None, "", "", "")]]


def _test(condition: str, subject: str) -> _Test:
    key = next(iter(re.findall(r"\b\w_\d+", condition)), subject)
    must_be_open = "open" in condition
    if "locked" in condition:  # These games have no keys.
        return lambda contents, opened: False
    if "something" in condition or "nothing" in condition:
        full = "something" in condition
        return lambda contents, opened: bool(contents[key]) == full and (key in opened or not must_be_open)
    return lambda contents, opened: key in opened


def _quoted(text: str) -> str:
    """Inform prints an apostrophe as a quotation mark, unless it is inside a word."""
    return re.sub(r"(?<!\w)'|'(?!\w)", '"', text)
