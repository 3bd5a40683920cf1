"""The kinds of hidden rule.

Rules come in families. The members of a family have the very same levels, and differ in the right thing to do there.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from unseen.config.seeds import SPLITS, generator
from unseen.extras.rules.levels import Level
from unseen.extras.rules.things import MOST_FAMILIES, TERRAINS, Cell, cells_of, glyph_of, object_triples
from unseen.in_context.minihack.states import MOVES, OPEN_DOORS, STAIRS_DOWN

DOORS = ("west", "north", "east")
_COMPASS = ("N", "E", "S", "W", "NE", "SE", "SW", "NW")

Endings = tuple[list[Cell], list[Cell]]  # Where an episode is won, and where it is lost.


class Kind:
    """Subclass it for a kind of your own. A rule's `secret` is its family, with another of its things first."""

    def families(self, split: str) -> Sequence[tuple]:
        """Tuples of one length, at least 2. By default, each has three objects that no other split has."""
        return object_triples(split, type(self).__name__.lower())

    def furnish(self, level: Level, family: tuple) -> None:
        """Put things into a level. It never learns which member is played, so the screen cannot give that away."""
        for thing in family:
            level.put(thing)

    def endings(self, secret: tuple, glyphs: np.ndarray) -> Endings:
        """On the level's first map."""
        raise NotImplementedError

    def moves(self, secret: tuple) -> Sequence[int]:
        """The move that each action makes."""
        return range(len(MOVES))

    def statement(self, secret: tuple) -> str:
        """The rule in words, for a replay's caption."""
        return f"Its secret is {', '.join(map(str, secret))}."


class Controls(Kind):
    def families(self, split: str) -> Sequence[tuple]:
        """A permutation and its mirror image, which turns every move round."""
        back = (2, 3, 0, 1, 6, 7, 4, 5)
        firsts = [each for each in itertools.permutations(range(8)) if each[0] < back[each[0]]]
        chosen = generator("permutations").permutation(len(firsts))[list(SPLITS).index(split) :: 3][:MOST_FAMILIES]
        return [(firsts[index], tuple(back[move] for move in firsts[index])) for index in chosen]

    def furnish(self, level: Level, family: tuple) -> None:
        level.put("stairs")

    def endings(self, secret: tuple, glyphs: np.ndarray) -> Endings:
        return cells_of(glyphs, STAIRS_DOWN), []

    def moves(self, secret: tuple) -> Sequence[int]:
        return secret[0]

    def statement(self, secret: tuple) -> str:
        return f"Actions 0 to 7 go {', '.join(_COMPASS[move] for move in secret[0])}."


class Goal(Kind):
    def endings(self, secret: tuple, glyphs: np.ndarray) -> Endings:
        first, *others = map(glyph_of, secret)
        return cells_of(glyphs, first), cells_of(glyphs, *others)

    def statement(self, secret: tuple) -> str:
        return "The {} wins, and the {} and the {} lose.".format(*secret)


class Hazard(Kind):
    def families(self, split: str) -> Sequence[tuple]:
        return list(itertools.combinations(TERRAINS[split], 2))

    def furnish(self, level: Level, family: tuple) -> None:
        """Two bands of both terrains lie between the start and the stairs."""
        level.put("start", [(0, y) for y in range(level.height)])
        level.put("stairs", [(level.width - 1, y) for y in range(level.height)])
        bands = level.rng.permutation(range(1, level.width - 1))[:2].tolist()
        for cell in level.free:
            if cell[0] in bands:
                level.things[cell] = family[level.rng.integers(2)]

    def endings(self, secret: tuple, glyphs: np.ndarray) -> Endings:
        return cells_of(glyphs, STAIRS_DOWN), cells_of(glyphs, glyph_of(secret[0]))

    def statement(self, secret: tuple) -> str:
        return "The {} loses, and the {} is safe.".format(*secret)


class Cue(Kind):
    def furnish(self, level: Level, family: tuple) -> None:
        """A door in each of three walls, and one of the family's signs in the last row."""
        level.enclose()
        across, down = range(1, level.width - 1), range(1, level.height - 2)
        for wall in ([(0, y) for y in down], [(x, 0) for x in across], [(level.width - 1, y) for y in down]):
            level.put("door", wall)
        level.put(family[level.rng.integers(len(family))], [(x, level.height - 2) for x in across])
        level.put("start", itertools.product(across, down))

    def endings(self, secret: tuple, glyphs: np.ndarray) -> Endings:
        doors = cells_of(glyphs, *OPEN_DOORS)
        right = [door for door, sign in zip(doors, secret, strict=True) if glyph_of(sign) in glyphs]
        return right, [door for door in doors if door not in right]

    def statement(self, secret: tuple) -> str:
        return f"The sign gives the door: {', '.join(map(' '.join, zip(secret, DOORS, strict=True)))}."


OURS: dict[str, Kind] = {each.__name__.lower(): each() for each in (Controls, Goal, Hazard, Cue)}
