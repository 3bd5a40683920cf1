"""TWC games of our own, in TextWorld's JSON, with the benchmark's rules and sizes.

Where an object belongs is model-labelled. It is the answer key, so no agent may import this module.
"""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unseen.envs.twc.house import INVENTORY, PLAYER, House, parse_house

Rooms = Mapping[str, Sequence[str]]  # room -> (its containers, its supporters)
ROOMS = {
    "kitchen": (
        "refrigerator, freezer, dishwasher, kitchen cabinet, utensil drawer, garbage can, microwave",
        "countertop, kitchen table, spice rack, bar stool",
    ),
    "bedroom": ("closet, dresser, jewelry box", "bed, bedside table, writing desk, rocking chair, ottoman"),
    "bathroom": ("medicine cabinet, waste bin, bathtub", "towel bar, soap dish, toilet, vanity, step stool"),
    "laundry room": ("washing machine, hamper, tumble dryer, broom closet", "ironing board, folding table, bench"),
    "hallway": ("shoe cupboard", "coat rack, hat stand, umbrella stand, key hook, console table"),
    "lounge": ("toy chest, paper bin, fireplace", "couch, bookshelf, coffee table, television stand, recliner"),
    "garage": ("toolbox, recycling bin", "bike rack, garden shelf, workbench, sawhorse, ladder"),
    "study": ("filing cabinet, pencil case, waste basket", "bookcase, office desk, swivel chair, window sill"),
}

_CLOTHES = (
    "sweater, polo shirt, skirt, blouse, pullover, nightgown, vest, tunic, sweatshirt, jersey, kimono, leotard, "
    "turtleneck, camisole, sarong, tracksuit, poncho, romper"
)
_DISHES = "plate, bowl, mug, skillet, saucer, colander, casserole dish, wok, goblet, teacup, platter, ramekin"
_CUTLERY = "fork, teaspoon, spatula, ladle, peeler, butter knife, corkscrew, tablespoon, skewer"
_FRESH = "cucumber, lettuce, salmon fillet, yogurt, cabbage, sausage, steak, broccoli, zucchini, carrot, leek, trout"
_COLOURS = "red, blue, green, black, grey, striped"

# (things, the words that may come before them, where they then belong)
_GROUPS = (
    (_CLOTHES, "clean, ironed", "closet, dresser"),
    (_CLOTHES, "dirty, stained, muddy", "washing machine, hamper"),
    (_CLOTHES, "wet, damp", "tumble dryer"),
    (_DISHES, "clean", "kitchen cabinet"),
    (_CUTLERY, "clean", "utensil drawer"),
    (f"{_DISHES}, {_CUTLERY}", "dirty, greasy", "dishwasher"),
    (_FRESH, "fresh, raw", "refrigerator"),
    (_FRESH, "rotten, moldy", "garbage can, waste bin"),
    (_FRESH, "frozen", "freezer"),
    ("paprika, cinnamon, oregano, nutmeg, cumin, turmeric", "dried, ground", "spice rack"),
    ("necklace, bracelet, brooch, earring, pendant, anklet", "gold, silver", "jewelry box"),
    ("pillow, quilt, bedspread, comforter, bolster, bedsheet", _COLOURS, "bed"),
    ("alarm clock, reading lamp, sleep mask", "", "bedside table"),
    ("aspirin, cough syrup, bandage, thermometer, ointment, antiseptic, inhaler, painkiller, antacid", "",
     "medicine cabinet"),
    ("washcloth, bath towel, flannel", _COLOURS, "towel bar"),
    ("tissue, cotton swab, razor blade", "used", "waste bin"),
    ("hairbrush, comb, lipstick, mascara, perfume, hair dryer", "", "vanity"),
    ("mop, dustpan, broom, vacuum cleaner, feather duster, squeegee", "", "broom closet"),
    ("sneaker, sandal, loafer, boot, slipper, moccasin, clog, stiletto, galosh", _COLOURS, "shoe cupboard"),
    ("parka, raincoat, anorak, overcoat, windbreaker, cloak", _COLOURS, "coat rack"),
    ("fedora, beret, bonnet, beanie, sombrero, trilby", _COLOURS, "hat stand"),
    ("parasol, walking stick, umbrella", "", "umbrella stand"),
    ("car key, key ring, key fob", "", "key hook"),
    ("doll, teddy bear, rattle, puppet, yo-yo, spinning top, jigsaw puzzle, kazoo, action figure", "", "toy chest"),
    ("novel, atlas, dictionary, encyclopedia, biography, cookbook, thesaurus, almanac, anthology", "old, thick",
     "bookshelf, bookcase"),
    ("log, kindling, firelighter", "", "fireplace"),
    ("remote control, game console, DVD player", "", "television stand"),
    ("receipt, envelope, leaflet, wrapper, napkin, flyer", "crumpled, torn", "paper bin, waste basket"),
    ("hammer, wrench, screwdriver, chisel, mallet, hacksaw, spanner, drill bit, crowbar", "rusty, new", "toolbox"),
    ("soda can, milk carton, wine bottle, jam jar, cereal box, tin", "empty", "recycling bin"),
    ("bicycle, tandem, unicycle", _COLOURS, "bike rack"),
    ("trowel, flowerpot, watering can, seed packet, fertilizer, pruner", "", "garden shelf"),
    ("invoice, contract, tax return, bank statement, certificate, warranty", "", "filing cabinet"),
    ("crayon, eraser, highlighter, ballpoint pen, protractor, marker", "", "pencil case"),
    ("laptop, stapler, keyboard, calculator, monitor, printer", "", "office desk"),
)  # fmt: skip


@dataclass(frozen=True)
class Item:
    noun: str
    adjectives: tuple[str, ...]
    places: frozenset[str]
    article: str | None = None  # Such as "a pair of".


def names(listed: str) -> list[str]:
    return listed.split(", ")


def items(held_out: bool) -> list[Item]:
    """Every third noun is held out, whatever word comes before it."""
    nouns = list(dict.fromkeys(noun for things, _, _ in _GROUPS for noun in names(things)))
    return [
        Item(noun, tuple(names(adjectives)), frozenset(names(places)))
        for things, adjectives, places in _GROUPS
        for noun in names(things)
        if (nouns.index(noun) % 3 == 2) == held_out
    ]


# difficulty -> the fewest and the most things, and the most rooms
_SIZES = {"easy": (1, 2, 1), "medium": (2, 3, 1), "hard": (6, 7, 2)}
_OBJECTIVE = "This house is untidy. Put each stray thing where it belongs."
_Fact = tuple[str, ...]


def generate_game(
    difficulty: str, items: Sequence[Item], random: np.random.Generator, furnished: Rooms = ROOMS
) -> dict[str, Any]:
    rooms, chosen = _choose(difficulty, items, random, furnished)
    infos = {PLAYER: ("", ""), INVENTORY: ("", "")}
    facts: list[_Fact] = [("at", PLAYER, "r_0")]
    places: dict[str, str] = {}
    for number, room in enumerate(rooms):
        text = f"You stand in the {room}. Nobody else is here."
        for kind, listed in zip("cs", furnished[room], strict=True):
            for name in filter(None, names(listed)):
                key = places[name] = f"{kind}_{len(places)}"
                facts += [("at", key, f"r_{number}"), *[("open", key)] * (kind == "c")]
                state = " [if open]It stands open.[otherwise]It is shut.[end if]" if kind == "c" else ""
                infos[key] = (name, f"The [noun] has seen years of use.{state}")
                text += _mention(key, name)
        if len(rooms) == 2:
            text += f" The way out is to the {('east', 'west')[number]}."
        infos[f"r_{number}"] = (room, text)
    if len(rooms) == 2:
        facts += [("east_of", "r_1", "r_0"), ("west_of", "r_0", "r_1"), ("free", "r_0", "r_1"), ("free", "r_1", "r_0")]
        if random.random() < 0.5:
            infos["d_0"] = ("sliding door", "It is a [noun].")
            facts += [("link", "r_0", "d_0", "r_1"), ("link", "r_1", "d_0", "r_0"), ("open", "d_0")]
    quests, articles = [], {f"o_{number}": item.article for number, item in enumerate(chosen)}
    for number, item in enumerate(chosen):
        key = f"o_{number}"
        infos[key] = (f"{random.choice(item.adjectives)} {item.noun}".strip(), "Someone left the [noun] lying about.")
        goals = [places[name] for name in sorted(item.places) if name in places]
        wrong = [place for place in places.values() if place[0] == "s" and place not in goals]
        facts.append(_held(key, str(random.choice([INVENTORY, "r_0", *wrong]))))
        quests.append(_quest([_held(key, goal) for goal in goals]))
    return {
        "version": 1,
        "world": [_proposition(fact) for fact in sorted(facts)],
        "grammar": {"theme": "house"},
        "quests": quests,
        "infos": [[key, _info(key, name, text, articles.get(key))] for key, (name, text) in infos.items()],
        "KB": {"logic": _logic(), "text_grammars_path": "."},
        "metadata": {"generated_by": "unseen"},
        "objective": _OBJECTIVE,
    }


def generate_house(difficulty: str, items: Sequence[Item], random: np.random.Generator) -> House:
    """A generated game, ready for the simulator."""
    return parse_house(generate_game(difficulty, items, random))


def _choose(
    difficulty: str, items: Sequence[Item], random: np.random.Generator, furnished: Rooms
) -> tuple[list[str], list[Item]]:
    """Rooms, and things with different nouns that belong in them."""
    fewest, most, most_rooms = _SIZES[difficulty]
    count = int(random.integers(fewest, most + 1))
    for _ in range(1000):
        rooms = [str(room) for room in random.permutation(list(furnished))[: random.integers(1, most_rooms + 1)]]
        furniture = {name for room in rooms for listed in furnished[room] for name in names(listed)}
        shuffled = (items[index] for index in random.permutation(len(items)))
        fitting = {item.noun: item for item in shuffled if item.places & furniture}
        if len(fitting) >= count:
            return rooms, list(fitting.values())[:count]
    raise ValueError(f"too few things for a {difficulty} game")


def _mention(key: str, name: str) -> str:
    if key[0] == "c":
        full = f"{key} is open and there is something in the {key}"
        return f" You notice the {name}.[if {full}] It holds [a list of things in the {key}].[end if]"
    return (
        f" You notice the {name}.[if there is something on the {key}] It bears [a list of things on the {key}].[end if]"
    )


def _held(thing: str, holder: str) -> _Fact:
    return ({"r": "at", "s": "on"}.get(holder[0], "in"), thing, holder)


def _proposition(fact: _Fact) -> dict[str, Any]:
    return {"name": fact[0], "arguments": [{"name": key, "type": key[0]} for key in fact[1:]]}


def _quest(ways: list[_Fact]) -> dict[str, Any]:
    wins = []
    for fact in ways:
        before, after = [_proposition(fact)], [_proposition(fact), _proposition(("event", *fact[1:]))]
        condition = {"name": "trigger", "preconditions": before, "postconditions": after}
        wins.append({"commands": [], "actions": [], "condition": condition})
    return {"desc": "", "reward": 1, "commands": [], "win_events": wins, "fail_events": []}


def _info(key: str, name: str, text: str, article: str | None) -> dict[str, Any]:
    unused = dict.fromkeys(("noun", "adj", "room_type", "definite", "synonyms"))
    return {"id": key, "type": key[0], "name": name or None, "desc": text or None, "indefinite": article} | unused


@functools.cache
def _logic() -> str:
    """TextWorld's rules, less those that the benchmark lacks: `inventory`, and examining doors or carried things."""
    from textworld.generator import KnowledgeBase

    return re.sub(r"(?m)^\s*(inventory|examine/[Id])\s*::.*$", "", KnowledgeBase.default().logic.serialize())
