"""A game's definition, read from TextWorld's JSON."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unseen.errors import UnseenError

PLAYER, INVENTORY = "P", "I"
MEND = "Run `unseen data twc` to get the benchmark's files again, and then `dvc repro`."


@dataclass(frozen=True)
class Entity:
    kind: str  # TextWorld's letter: room, container, supporter, door, object or food.
    name: str
    article: str
    description: str  # With Inform 7's conditions in square brackets.


@dataclass(frozen=True)
class House:
    objective: str
    entities: dict[str, Entity]
    start: str
    furniture: dict[str, str]  # container or supporter -> its room
    things: dict[str, str]  # portable thing -> what holds it at first, in the order that the game lists them
    opened: frozenset[str]
    exits: dict[tuple[str, str], tuple[str, str | None]]  # (room, direction) -> (next room, the door between)
    goals: dict[str, frozenset[str]]  # The answer key: thing -> where it scores. Never for an agent.


def read_house(path: Path) -> House:
    try:
        return parse_house(json.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise UnseenError(f"cannot read the game {path}: {error.strerror}. {MEND}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UnseenError(f"the game {path} is corrupt ({type(error).__name__}: {error}). {MEND}") from None


def parse_house(game: dict[str, Any]) -> House:
    entities = {}
    for key, info in game["infos"]:
        if info["type"] in ("r", "c", "s", "d", "o", "f"):
            article = info["indefinite"] or ("an" if info["name"][0].lower() in "aeiou" else "a")
            entities[key] = Entity(info["type"], info["name"], article, info["desc"])
    facts = sorted((fact["name"], *(each["name"] for each in fact["arguments"])) for fact in game["world"])
    holders = {fact[1]: fact[2] for fact in facts if fact[0] in ("at", "in", "on")}
    start = holders.pop(PLAYER)
    doors = {(fact[1], fact[3]): fact[2] for fact in facts if fact[0] == "link"}
    things = sorted((key for key in holders if entities[key].kind in "fo"), key=lambda key: entities[key].kind)
    goals = {}
    for quest in game["quests"]:
        wins = [
            [each["name"] for each in win["condition"]["preconditions"][0]["arguments"]] for win in quest["win_events"]
        ]
        goals[wins[0][0]] = frozenset(place for _, place in wins)
    named = {start, *holders.values(), *goals, *(place for places in goals.values() for place in places)}
    if not goals or not named <= {*entities, INVENTORY}:
        raise ValueError("it has no goal, or names something that it does not define")
    return House(
        objective=game["objective"],
        entities=entities,
        start=start,
        furniture={key: room for key, room in holders.items() if entities[key].kind in "cs"},
        things={key: holders[key] for key in things},
        opened=frozenset(fact[1] for fact in facts if fact[0] == "open"),
        exits={
            (fact[2], fact[0].removesuffix("_of")): (fact[1], doors.get((fact[2], fact[1])))
            for fact in facts
            if fact[0] in ("north_of", "south_of", "east_of", "west_of")
        },
        goals=goals,
    )
