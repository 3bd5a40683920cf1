"""The route follower's training sequences: the paper's, with detours, wall dropout and the square's symmetries."""

from typing import TYPE_CHECKING

import numpy as np

from unseen.in_context.dataset import Mixture
from unseen.in_context.episodes import PAD, Episode
from unseen.in_context.minihack.states import MOVES, STONE, WALLS
from unseen.in_context.sequences import Sampler

if TYPE_CHECKING:
    from unseen.extras.route_follower.model import RouteFollower


class RouteSampler(Sampler):
    model: "RouteFollower"

    def __init__(self, mixture: Mixture, model: "RouteFollower", single: bool = False) -> None:
        self.mixes_in_detours = "detours" not in model.settings.without
        super().__init__(mixture, model, single)

    def augment(self, sequence: list[Episode], step: int, rng: np.random.Generator) -> list[Episode]:
        settings, symmetry, chance = self.model.settings, int(rng.integers(8)), rng.random()
        if "symmetries" not in settings.without:
            sequence = [turned(episode, symmetry) for episode in sequence]
        if "wall_dropout" not in settings.without and chance < settings.wall_dropout:
            sequence = list(map(without_walls, sequence))
        return sequence


def without_walls(episode: Episode) -> Episode:
    """Walls look like bare rock."""
    glyphs = episode.steps["glyphs"]
    return episode.with_steps(glyphs=np.where((glyphs >= WALLS.start) & (glyphs < WALLS.stop), STONE, glyphs))


def turned(episode: Episode, symmetry: int) -> Episode:
    """The same play under one of the square's eight symmetries. Its bits swap the axes, mirror x and mirror y."""
    glyphs, status, moves = episode.steps["glyphs"], episode.steps["status"].copy(), np.array(MOVES)
    if symmetry & 1:
        glyphs, status[:, :2], moves = glyphs.swapaxes(1, 2), status[:, [1, 0]], moves[:, ::-1]
    for bit, coordinate, axis in ((2, 0, 2), (4, 1, 1)):
        if symmetry & bit:
            # The crop is even, so the roll puts the player back in place. No view reaches the rolled edge.
            glyphs = np.roll(np.flip(glyphs, axis), 1, axis)
            status[:, coordinate] *= -1
            moves[:, coordinate] *= -1
    table = np.arange(PAD + 1)
    table[: len(MOVES)] = [MOVES.index(tuple(move)) for move in moves.tolist()]
    return episode.with_steps(glyphs=glyphs, status=status).renamed(table, "action", "executed", "label")
