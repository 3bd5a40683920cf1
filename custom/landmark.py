"""A kind of hidden rule, as an example: an object marks the way."""

import math

import numpy as np

from unseen.extras.rules.kinds import Endings, Kind
from unseen.extras.rules.levels import Level
from unseen.extras.rules.things import cells_of, glyph_of, object_triples


class Landmark(Kind):
    """Two objects mark two fountains. The fountain that is nearer to the rule's object wins."""

    def families(self, split: str) -> list[tuple]:
        return list({frozenset(each[:2]): each[:2] for each in object_triples(split, "landmark")}.values())

    def furnish(self, level: Level, family: tuple) -> None:
        for thing in family:
            x, y = level.put(thing)
            level.put("fountain", [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)])

    def endings(self, secret: tuple, glyphs: np.ndarray) -> Endings:
        (mark,), (other,) = (cells_of(glyphs, glyph_of(thing)) for thing in secret)
        fountains = cells_of(glyphs, glyph_of("fountain"))
        won = [cell for cell in fountains if math.dist(cell, mark) < math.dist(cell, other)]
        return won, [cell for cell in fountains if cell not in won]

    def statement(self, secret: tuple) -> str:
        return f"The fountain beside the {secret[0]} wins."
