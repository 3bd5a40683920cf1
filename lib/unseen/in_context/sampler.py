"""Training sequences: several whole episodes of one task, in which a level tends to come back.

Augmentation then changes a sequence so that its earlier episodes are the best guide to its last.
"""

from dataclasses import replace

import numpy as np

from unseen.config.schema import PaperConfig
from unseen.errors import UnseenError
from unseen.in_context.episodes import GLYPHS, MOVES, STONE, Episode
from unseen.in_context.store import Mixture

_TRIES = 200
_BLANKED = 0.3  # The share of relabelled glyphs that become rock, which also stands for what has not been seen.


class Sampler:
    """With probability `burstiness` two episodes of a sequence share a level; otherwise none do.

    A sequence longer than `max_steps` is drawn again, never cut, and counted in `redrawn`.
    `query_last` puts one of the pair last, for a model that learns from the last episode alone.
    With `one_level`, a sequence has no other level's episodes: two or more if it is bursty, and otherwise one.

    Episodes with detours are used in three ways, where a level has one. `detours` counts them among the level's others.
    With probability `last_detours`, one takes the last episode's place. With probability `replays`, one takes the
    places of both of a pair, and is labelled with the actions taken, detours and all.
    """

    def __init__(
        self,
        dataset: Mixture,
        episodes: int,
        burstiness: float,
        max_steps: int,
        detours: bool = False,
        query_last: bool = False,
        one_level: bool = False,
        last_detours: float = 0.0,
        replays: float = 0.0,
    ) -> None:
        self._dataset, self._episodes, self._burstiness = dataset, episodes, burstiness
        self._max_steps, self._query_last, self._one_level = max_steps, query_last, one_level
        self._last_detours, self._replays = last_detours, replays
        self.redrawn = 0
        by_task: dict[int, dict[int, list[int]]] = {}
        self._with_detours: dict[tuple[int, int], list[int]] = {}
        for number, (task, level, _, _, strays) in enumerate(dataset.index.tolist()):
            if strays:
                self._with_detours.setdefault((task, level), []).append(number)
            if detours or not strays:
                by_task.setdefault(task, {}).setdefault(level, []).append(number)
        self._levels = [list(levels.values()) for levels in by_task.values()]
        self._repeated = [[i for i, level in enumerate(levels) if len(level) > 1] for levels in self._levels]
        if not self._levels or min(map(len, self._levels)) < episodes:
            raise UnseenError(
                f"a sequence of {episodes} episodes needs as many solved levels of each task in "
                f"{dataset}. Collect more levels, or lower episodes_per_sequence."
            )
        if episodes > 1 and burstiness > 0 and not all(self._repeated):
            raise UnseenError(f"burstiness needs two episodes of a level, and {dataset} has a task without.")

    def draw(self, rng: np.random.Generator) -> list[Episode]:
        task = int(rng.integers(len(self._levels)))
        bursty = self._episodes > 1 and rng.random() < self._burstiness
        for _ in range(_TRIES):
            sequence = self._varied(self._choose(task, bursty, rng), rng)
            if sum(map(len, sequence)) <= self._max_steps:
                return sequence
            self.redrawn += 1
        raise UnseenError(
            f"{self._episodes} episodes of {self._dataset} do not fit in a context of {self._max_steps} "
            "steps. Raise context, or lower episodes_per_sequence."
        )

    def _varied(self, numbers: list[int], rng: np.random.Generator) -> list[Episode]:
        sequence, levels = [self._dataset[number] for number in numbers], self._dataset.index[numbers].tolist()
        if not (self._last_detours or self._replays) or not (choices := self._with_detours.get(levels[-1][:2])):
            return sequence
        straying = self._dataset[choices[rng.integers(len(choices))]]
        paired = [episode.level == straying.level for episode in sequence]
        if rng.random() < self._replays and sum(paired) > 1:
            replayed = replace(straying, steps=straying.steps | {"label": straying.steps["action"]})
            return [replayed if same else episode for same, episode in zip(paired, sequence, strict=True)]
        return [*sequence[:-1], straying] if rng.random() < self._last_detours else sequence

    def _choose(self, task: int, bursty: bool, rng: np.random.Generator) -> list[int]:
        levels, repeated = self._levels[task], self._repeated[task]
        chosen = rng.choice(len(levels), 1 if self._one_level else self._episodes, replace=False).tolist()
        pair: list[int] = []
        if bursty:
            shared = repeated[rng.integers(len(repeated))]
            if self._one_level:
                count = rng.integers(2, min(self._episodes, len(levels[shared])) + 1)
                return rng.choice(levels[shared], count, replace=False).tolist()
            pair = rng.choice(levels[shared], 2, replace=False).tolist()
            chosen = [level for level in chosen if level != shared][: self._episodes - 2]
        numbers = [levels[level][rng.integers(len(levels[level]))] for level in chosen] + pair
        shuffled = len(numbers) - self._query_last
        return rng.permutation(numbers[:shuffled]).tolist() + numbers[shuffled:]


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
