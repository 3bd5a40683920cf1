"""The training sequences of the transformer with a token for each object: episodes of one rule, in different levels."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from unseen.extras.rules.views import BARE
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.states import GLYPHS, OPEN_DOORS, STAIRS_DOWN
from unseen.in_context.sequences import Sampler

if TYPE_CHECKING:
    from unseen.extras.rules.model import ObjectModel

_KEPT = [*BARE, *OPEN_DOORS, STAIRS_DOWN]  # They are never relabelled.
_MONSTERS = 1144  # The glyphs below this are monsters', and so are no rule's object or terrain.


class ObjectSampler(Sampler):
    model: "ObjectModel"

    def augment(self, sequence: list[Episode], step: int, rng: np.random.Generator) -> list[Episode]:
        """The first episodes, from none up to `shots` and more often many, are shown, and all the others are scored.

        Those are joined into one last episode, since the model reads none of the steps that it has played itself.
        """
        settings = self.model.settings
        shots = int(np.sqrt(rng.random()) * (settings.shots + 1))
        sequence = [*sequence[:shots], joined(sequence[shots:])]
        return with_monsters(sequence, rng) if rng.random() < settings.relabelled_glyphs else sequence


def joined(episodes: list[Episode]) -> Episode:
    steps = {name: np.concatenate([each.steps[name] for each in episodes]) for name in episodes[0].steps}
    return replace(episodes[-1], steps=steps)


def with_monsters(sequence: list[Episode], rng: np.random.Generator) -> list[Episode]:
    """Each kind of object and terrain looks like a random monster, alike in every episode."""
    table = np.arange(GLYPHS, dtype=np.int16)
    table[_MONSTERS:] = rng.integers(_MONSTERS, size=GLYPHS - _MONSTERS, dtype=np.int16)
    table[_KEPT] = _KEPT
    return [episode.renamed(table, "glyphs") for episode in sequence]
