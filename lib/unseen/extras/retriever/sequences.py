"""The retriever's training sequences: episodes of one level, the last of which is scored at a few steps."""

import numpy as np

from unseen.in_context.episodes import PAD, Episode
from unseen.in_context.sequences import Draw, Levels, Sampler, repeated_level

SCORED_STEPS = 32  # At most, so that a game with long episodes counts for no more than another.


class RetrieverSampler(Sampler):
    def choose(self, levels: Levels, bursty: bool, rng: np.random.Generator) -> Draw:
        """A bursty sequence has from two up to all of a level's episodes, and any other has a single one."""
        level = levels[repeated_level(levels, rng) if bursty else rng.integers(len(levels))]
        count = rng.integers(2, min(self.episodes, len(level)) + 1) if bursty else 1
        return Draw(rng.choice(level, count, replace=False).tolist())

    def augment(self, sequence: list[Episode], step: int, rng: np.random.Generator) -> list[Episode]:
        *shown, played = sequence
        is_scored = rng.permutation(len(played)) < SCORED_STEPS
        return [*shown, played.with_steps(label=np.where(is_scored, played.steps["label"], PAD))]
