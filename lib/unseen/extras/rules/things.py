"""The objects and terrains that rules are about. None is in two splits."""

import functools
import itertools
import re

import numpy as np
from nle import nethack

from unseen.config.seeds import SPLITS, generator
from unseen.errors import UnseenError, suggest
from unseen.in_context.minihack.states import OPEN_DOORS, STAIRS_DOWN, STAIRS_UP, STONE

Cell = tuple[int, int]  # x and y.

MOST_FAMILIES = 1000
TERRAINS = {
    "train": ("corridor", "sink", "grave"),
    "validation": ("altar", "air"),
    "test": ("fountain", "throne", "ice"),
}
# What is no object: its glyph, and how NetHack's `.des` language puts it on a cell.
_FIXTURES = {
    "corridor": (STONE + 22, "TERRAIN: {}, '#'"),
    "altar": (STONE + 27, "ALTAR: {}, neutral, altar"),
    "grave": (STONE + 28, 'GRAVE: {}, ""'),
    "throne": (STONE + 29, "TERRAIN: {}, '\\'"),
    "sink": (STONE + 30, "TERRAIN: {}, 'K'"),
    "fountain": (STONE + 31, "TERRAIN: {}, '{{'"),
    "ice": (STONE + 33, "TERRAIN: {}, 'I'"),
    "air": (STONE + 39, "TERRAIN: {}, 'A'"),
    "stairs": (STAIRS_DOWN, "STAIR: {}, down"),
    "door": (OPEN_DOORS[0], "DOOR: open, {}"),
}


@functools.cache
def objects() -> dict[str, int]:
    """The weapons, tools and food that look the same in every game, with NetHack's number for each."""
    classes = (nethack.WEAPON_CLASS, nethack.TOOL_CLASS, nethack.FOOD_CLASS)
    kinds = (nethack.objclass(index) for index in range(nethack.NUM_OBJECTS))
    names = {nethack.OBJ_NAME(kind): index for index, kind in enumerate(kinds) if ord(kind.oc_class) in classes}
    odd = re.compile("corpse|crysknife|glob of|Candelabrum|Bell of")  # These change on the floor, or are unique.
    return {name: index for name, index in names.items() if name and not odd.search(name)}


@functools.cache
def objects_of(split: str) -> list[str]:
    return generator("objects").permutation(sorted(objects())).tolist()[list(SPLITS).index(split) :: len(SPLITS)]


def object_triples(split: str, kind: str) -> list[tuple[str, ...]]:
    """A thousand sets of three of the split's objects, drawn anew for each name of a kind."""
    triples = list(itertools.combinations(objects_of(split), 3))
    return [triples[index] for index in generator("rules", kind, split).permutation(len(triples))[:MOST_FAMILIES]]


def glyph_of(thing: str) -> int:
    """Of an object, a terrain, `stairs`, `door` or `start`."""
    if thing in _FIXTURES:
        return _FIXTURES[thing][0]
    if thing in objects():
        return nethack.GLYPH_OBJ_OFF + objects()[thing]
    if thing == "start":
        return STAIRS_UP
    raise UnseenError(f"there is no object or terrain '{thing}'. {suggest(thing, [*_FIXTURES, *objects()])}")


def look_of(name: str) -> tuple[str, int]:
    """An object's symbol and colour."""
    kind = nethack.objclass(objects()[name])
    return nethack.class_sym.from_oc_class(kind.oc_class).sym, kind.oc_color


def cells_of(glyphs: np.ndarray, *kinds: int) -> list[Cell]:
    """From west to east."""
    return sorted((x, y) for kind in kinds for y, x in np.argwhere(glyphs == kind).tolist())


def object_literal(name: str) -> str:
    return f"('{look_of(name)[0]}', \"{name}\")"


def placing(thing: str, where: str) -> str:
    """The line of a `.des` file that puts it on a cell."""
    return _FIXTURES[thing][1].format(where) if thing in _FIXTURES else f"OBJECT: {object_literal(thing)}, {where}"
