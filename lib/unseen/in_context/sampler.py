"""Training sequences: several whole episodes of one task, in which a level tends to come back.

Augmentation then changes a sequence so that its earlier episodes are the best guide to its last.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from unseen.envs.procgen.games import ACTIONS, is_procgen
from unseen.errors import UnseenError
from unseen.in_context.episodes import GLYPHS, MOVES, STONE, Episode
from unseen.in_context.minihack.recipe import PaperConfig
from unseen.in_context.procgen.recipe import PixelConfig
from unseen.in_context.recipe import Recipe
from unseen.in_context.store import Mixture

Layout = Literal["pair", "one_level", "demonstrations"]

_TRIES = 200
_LONGEST_HOLD = 3
_BLANKED = 0.3  # The share of relabelled glyphs that become rock, which also stands for what has not been seen.


class Sampler:
    """With probability `burstiness` a level comes back within a sequence; otherwise each episode is of another level.

    | `layout` | a bursty sequence | any other |
    |---|---|---|
    | `pair` | two episodes of a level, among others | |
    | `one_level` | all of one level; if that has too few, some come twice | |
    | `demonstrations` | from two up to all of a level's episodes | a single episode |

    `query_last` puts one of a pair last, for a model that learns from the last episode alone. `random_length` then
    drops a random number of the first episodes, so that it learns to act after any number of them, or after none.
    A sequence longer than `max_steps` is drawn again, and counted in `redrawn`. Each dataset of the mixture is
    drawn from equally often, however many tasks it has.

    Episodes with detours are used in three ways, where a level has one. `detours` counts them among the level's others.
    With probability `last_detours`, one takes the last episode's place. With probability `replays`, one takes the
    places of all of its level's, and is labelled with the actions taken, detours and all. In a dataset that has
    no detours, a replay repeats the last episode.
    """

    def __init__(
        self,
        dataset: Mixture,
        episodes: int,
        burstiness: float,
        max_steps: int,
        detours: bool = False,
        query_last: bool = False,
        layout: Layout = "pair",
        last_detours: float = 0.0,
        replays: float = 0.0,
        random_length: bool = False,
    ) -> None:
        self._dataset, self._episodes, self._burstiness = dataset, episodes, burstiness
        self._max_steps, self._query_last, self._layout = max_steps, query_last, layout
        self._last_detours, self._replays, self._random_length = last_detours, replays, random_length
        self.redrawn = 0
        by_task: dict[int, dict[int, list[int]]] = {}
        self._with_detours: dict[tuple[int, int], list[int]] = {}
        for number, (task, level, _, _, strays) in enumerate(dataset.index.tolist()):
            if strays:
                self._with_detours.setdefault((task, level), []).append(number)
            if detours or not strays:
                by_task.setdefault(task, {}).setdefault(level, []).append(number)
        self._levels = [list(levels.values()) for levels in by_task.values()]
        parts: dict[int, list[int]] = {}
        for task, levels in enumerate(self._levels):
            parts.setdefault(dataset.part_of(levels[0][0]), []).append(task)
        self._parts = list(parts.values()) if 1 < len(parts) < len(self._levels) else []
        self._repeated = [[i for i, level in enumerate(levels) if len(level) > 1] for levels in self._levels]
        needed = 1 if layout == "one_level" and burstiness == 1 else episodes
        if not self._levels or min(map(len, self._levels)) < needed:
            raise UnseenError(
                f"a sequence of {episodes} episodes needs as many solved levels of each task in "
                f"{dataset}. Collect more levels, or lower episodes_per_sequence."
            )
        if episodes > 1 and burstiness > 0 and not all(self._repeated):
            raise UnseenError(f"burstiness needs two episodes of a level, and {dataset} has a task without.")

    def draw(self, rng: np.random.Generator) -> list[Episode]:
        task = int(rng.integers(len(self._levels)))
        if self._parts:
            task = int(rng.choice(self._parts[rng.integers(len(self._parts))]))
        bursty = self._episodes > 1 and rng.random() < self._burstiness
        for _ in range(_TRIES):
            numbers = self._choose(task, bursty, rng)
            sequence = self._varied(numbers[rng.integers(len(numbers)) if self._random_length else 0 :], rng)
            if sum(map(len, sequence)) <= self._max_steps:
                return sequence
            self.redrawn += 1
        raise UnseenError(
            f"{self._episodes} episodes of {self._dataset} do not fit in a context of {self._max_steps} "
            "steps. Raise context, or lower episodes_per_sequence."
        )

    def _varied(self, numbers: list[int], rng: np.random.Generator) -> list[Episode]:
        sequence, levels = [self._dataset[number] for number in numbers], self._dataset.index[numbers].tolist()
        choices = self._with_detours.get(levels[-1][:2]) if self._with_detours else numbers[-1:]
        if not (self._last_detours or self._replays) or not choices:
            return sequence
        straying = self._dataset[choices[rng.integers(len(choices))]]
        paired = [episode.level == straying.level for episode in sequence]
        if rng.random() < self._replays and sum(paired) > 1:
            replayed = replace(straying, steps=straying.steps | {"label": straying.steps["action"]})
            return [replayed if same else episode for same, episode in zip(paired, sequence, strict=True)]
        return [*sequence[:-1], straying] if rng.random() < self._last_detours else sequence

    def _choose(self, task: int, bursty: bool, rng: np.random.Generator) -> list[int]:
        levels, repeated = self._levels[task], self._repeated[task]
        if bursty and self._layout == "one_level":
            return np.resize(rng.permutation(levels[rng.choice(repeated)]), self._episodes).tolist()
        chosen = rng.choice(
            len(levels), 1 if self._layout == "demonstrations" else self._episodes, replace=False
        ).tolist()
        pair: list[int] = []
        if bursty:
            shared = repeated[rng.integers(len(repeated))]
            if self._layout == "demonstrations":
                count = rng.integers(2, min(self._episodes, len(levels[shared])) + 1)
                return rng.choice(levels[shared], count, replace=False).tolist()
            pair = rng.choice(levels[shared], 2, replace=False).tolist()
            chosen = [level for level in chosen if level != shared][: self._episodes - 2]
        numbers = [levels[level][rng.integers(len(levels[level]))] for level in chosen] + pair
        shuffled = len(numbers) - self._query_last
        return rng.permutation(numbers[:shuffled]).tolist() + numbers[shuffled:]


def augmented(sequence: list[Episode], settings: Recipe, step: int, rng: np.random.Generator) -> list[Episode]:
    """The sequence as update `step` shows it."""
    actions = settings.actions if isinstance(settings, PaperConfig) else ACTIONS
    if isinstance(settings, PaperConfig) and rng.random() < settings.relabelled_glyphs:
        sequence = with_relabelled_glyphs(sequence, rng)
    if isinstance(settings, PixelConfig):
        is_replay = len(sequence) > 1 and all(each is sequence[0] for each in sequence)
        if settings.excerpt:
            sequence = excerpted(sequence, settings.excerpt, rng)
        if settings.scrambled_replays and is_replay:
            sequence = [with_scrambled_actions(sequence[0], rng)] * len(sequence)
        if rng.random() < settings.recoloured_frames:
            sequence = with_recoloured_frames(sequence, rng)
    if rng.random() < settings.permuted_actions and step < settings.permuted_until * settings.steps:
        sequence = with_permuted_actions(sequence, rng, actions)
    if settings.wrong_actions:
        sequence = [*sequence[:-1], with_wrong_actions(sequence[-1], settings.wrong_actions, rng, actions)]
    return sequence


def with_relabelled_glyphs(sequence: list[Episode], rng: np.random.Generator) -> list[Episode]:
    """A random share of the kinds of glyph become other kinds, alike in every episode."""
    draws, share = rng.random(GLYPHS, np.float32), rng.random()
    table = np.where(
        draws < share, rng.integers(GLYPHS, size=GLYPHS, dtype=np.int16), np.arange(GLYPHS, dtype=np.int16)
    )
    table[draws < _BLANKED * share] = STONE
    return [_renamed(episode, table, "glyphs") for episode in sequence]


def excerpted(sequence: list[Episode], steps: int, rng: np.random.Generator) -> list[Episode]:
    """At most so many steps of each episode, from one random time on."""
    start = rng.integers(max(min(map(len, sequence)) - steps, 0) + 1)
    return [replace(each, steps={k: v[start : start + steps] for k, v in each.steps.items()}) for each in sequence]


def with_scrambled_actions(episode: Episode, rng: np.random.Generator) -> Episode:
    """Random actions, each held for a few steps. Only the same moment of a demonstration then tells the label."""
    held = rng.integers(1, _LONGEST_HOLD + 1, len(episode))
    actions = rng.integers(_actions(episode), size=len(episode), dtype=np.uint8).repeat(held)[: len(episode)]
    return replace(episode, steps=episode.steps | dict.fromkeys(("action", "executed", "label"), actions))


def with_recoloured_frames(sequence: list[Episode], rng: np.random.Generator) -> list[Episode]:
    """The colours of projected frames are turned or mirrored at random, alike in every episode. Distances stay."""
    mix = (np.linalg.qr(rng.standard_normal((3, 3)))[0] * rng.choice([-1, 1], 3)).astype(np.float32)
    return [replace(each, steps=each.steps | {"projection": mix @ each.steps["projection"]}) for each in sequence]


def with_permuted_actions(sequence: list[Episode], rng: np.random.Generator, count: int = 0) -> list[Episode]:
    """The actions are numbered anew, alike in every episode, so only the context tells which is which."""
    table = rng.permutation(count or _actions(sequence[0]))
    return [_renamed(episode, table, "action", "executed", "label") for episode in sequence]


def with_wrong_actions(episode: Episode, share: float, rng: np.random.Generator, count: int = 0) -> Episode:
    """Each step shows, with chance `share`, another action than the one taken. Its label stays right."""
    actions, count = episode.steps["action"], count or _actions(episode)
    shift = rng.integers(1, count, len(actions)) * (rng.random(len(actions)) < share)
    wrong = ((actions + shift) % count).astype(actions.dtype)
    return replace(episode, steps=episode.steps | {"action": wrong})


def _actions(episode: Episode) -> int:
    """Of an expert of ours, which is what the functions above take for a `count` of 0."""
    return ACTIONS if is_procgen(episode.task) else len(MOVES)


def _renamed(episode: Episode, table: np.ndarray, *fields: str) -> Episode:
    renamed = {name: table.astype(episode.steps[name].dtype).take(episode.steps[name]) for name in fields}
    return replace(episode, steps=episode.steps | renamed)
