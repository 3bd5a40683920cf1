"""Changes to a training sequence that make its earlier episodes the best guide to its last."""

from dataclasses import replace

import numpy as np

from unseen.config.schema import PaperConfig
from unseen.in_context.episodes import GLYPHS, MOVES, STONE, Episode

_BLANKED = 0.3  # The share of relabelled glyphs that become rock, which also stands for what has not been seen.


def augmented(sequence: list[Episode], settings: PaperConfig, step: int, rng: np.random.Generator) -> list[Episode]:
    """The sequence as update `step` shows it."""
    if rng.random() < settings.relabelled_glyphs:
        sequence = with_relabelled_glyphs(sequence, rng)
    if rng.random() < settings.permuted_actions and step < settings.permuted_until * settings.steps:
        sequence = with_permuted_actions(sequence, rng)
    if settings.wrong_actions:
        sequence = [*sequence[:-1], with_wrong_actions(sequence[-1], settings.wrong_actions, rng)]
    return sequence


def with_relabelled_glyphs(sequence: list[Episode], rng: np.random.Generator) -> list[Episode]:
    """A random share of the kinds of glyph become other kinds, alike in every episode."""
    draws, share = rng.random(GLYPHS, np.float32), rng.random()
    table = np.where(
        draws < share, rng.integers(GLYPHS, size=GLYPHS, dtype=np.int16), np.arange(GLYPHS, dtype=np.int16)
    )
    table[draws < _BLANKED * share] = STONE
    return [_renamed(episode, table, "glyphs") for episode in sequence]


def with_permuted_actions(sequence: list[Episode], rng: np.random.Generator) -> list[Episode]:
    """The actions are numbered anew, alike in every episode, so only the context tells which is which."""
    table = rng.permutation(len(MOVES))
    return [_renamed(episode, table, "action", "executed", "label") for episode in sequence]


def with_wrong_actions(episode: Episode, share: float, rng: np.random.Generator) -> Episode:
    """Each step shows, with chance `share`, another action than the one taken. Its label stays right."""
    actions = episode.steps["action"]
    shift = rng.integers(1, len(MOVES), len(actions)) * (rng.random(len(actions)) < share)
    wrong = ((actions + shift) % len(MOVES)).astype(actions.dtype)
    return replace(episode, steps=episode.steps | {"action": wrong})


def _renamed(episode: Episode, table: np.ndarray, *fields: str) -> Episode:
    renamed = {name: table.astype(episode.steps[name].dtype).take(episode.steps[name]) for name in fields}
    return replace(episode, steps=episode.steps | renamed)
