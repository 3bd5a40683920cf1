"""Which episodes make a training sequence, and how it is augmented.

A sequence is several whole episodes of one task, in which a level tends to come back. Augmentation then changes it so
that its earlier episodes are the best guide to its last.
"""

import functools
from typing import NamedTuple

import numpy as np

from unseen.config.seeds import generator
from unseen.errors import UnseenError
from unseen.in_context.dataset import Mixture
from unseen.in_context.episodes import Episode
from unseen.in_context.model import Policy, Transformer

_TRIES = 200
_LONGEST_HOLD = 3
_PREPARED_EPISODES = 2000  # That are kept in memory, as the encoder's inputs.

Levels = list[list[int]]  # Of a task: the numbers of each level's episodes.


class Draw(NamedTuple):
    """A sequence whose steps have not been read yet."""

    numbers: list[int]
    replayed: int | None = None  # This episode is labelled with the actions that it took, detours and all.


class Sampler:
    """The paper's sequences. With probability `burstiness`, two episodes share a level; otherwise none do.

    Each dataset of the mixture is drawn from equally often, however many tasks it has. A sequence that is too long
    for the model is drawn again, and counted in `redrawn`. A control is `single`: its sequences hold one episode.
    """

    mixes_in_detours = False  # Whether episodes with detours count among a level's others.

    def __init__(self, mixture: Mixture, model: Policy, single: bool = False) -> None:
        settings = model.settings
        self.mixture, self.model, self.redrawn = mixture, model, 0
        self.episodes = 1 if single else settings.episodes_per_sequence
        more = single and not model.scores_last_episode  # So that a control learns from as many episodes.
        self.batch_size = settings.batch * (settings.episodes_per_sequence if more else 1)
        self._episode = functools.lru_cache(_PREPARED_EPISODES)(lambda number: model.prepared(mixture[number]))
        self._with_detours: dict[tuple[int, int], list[int]] = {}
        parts: dict[int, dict[int, dict[int, list[int]]]] = {}
        for number, (task, level, _, _, detours) in enumerate(mixture.index.tolist()):
            if detours:
                self._with_detours.setdefault((task, level), []).append(number)
            if self.mixes_in_detours or not detours:
                parts.setdefault(mixture.parts[number], {}).setdefault(task, {}).setdefault(level, []).append(number)
        self._parts = [[list(levels.values()) for levels in tasks.values()] for tasks in parts.values()]
        self._check(1 if single else settings.levels_needed)

    def batch(self, seed: int, step: int, share: slice = slice(None)) -> list[list[Episode]]:
        """The sequences of an update. They depend only on the seed and the step, and only the `share` is read."""
        numbered = list(enumerate(self.draws(seed, step)))[share]
        return [
            self.augment(self.read(draw), step, generator("augmentation", seed, step, place))
            for place, draw in numbered
        ]

    def draws(self, seed: int, step: int) -> list[Draw]:
        rng = generator("batch", seed, step)
        return [self.draw(rng) for _ in range(self.batch_size)]

    def draw(self, rng: np.random.Generator) -> Draw:
        tasks = self._parts[rng.integers(len(self._parts))]
        levels = tasks[rng.integers(len(tasks))]
        bursty = self.episodes > 1 and rng.random() < self.model.settings.burstiness
        for _ in range(_TRIES):
            draw = self.choose(levels, bursty, rng)
            if self.mixture.index["length"][draw.numbers].sum() <= self.model.max_steps:
                return draw
            self.redrawn += 1
        raise UnseenError(
            f"{self.episodes} episodes of {self.mixture.name} do not fit in a context of {self.model.max_steps} "
            "steps. Raise context, or lower episodes_per_sequence."
        )

    def choose(self, levels: Levels, bursty: bool, rng: np.random.Generator) -> Draw:
        """For a model that learns from the last episode alone, one of the pair comes last."""
        chosen, pair = rng.choice(len(levels), self.episodes, replace=False).tolist(), []
        if bursty:
            shared = repeated_level(levels, rng)
            pair = rng.choice(levels[shared], 2, replace=False).tolist()
            chosen = [level for level in chosen if level != shared][: self.episodes - 2]
        numbers = [levels[level][rng.integers(len(levels[level]))] for level in chosen] + pair
        shuffled = len(numbers) - self.model.scores_last_episode
        return Draw(rng.permutation(numbers[:shuffled]).tolist() + numbers[shuffled:])

    def read(self, draw: Draw) -> list[Episode]:
        episodes = {number: self._episode(number) for number in draw.numbers}
        if draw.replayed is not None:
            replayed = episodes[draw.replayed]
            episodes[draw.replayed] = replayed.with_steps(label=replayed.steps["action"])
        return [episodes[number] for number in draw.numbers]

    def augment(self, sequence: list[Episode], step: int, rng: np.random.Generator) -> list[Episode]:
        """The sequence as update `step` shows it."""
        return sequence

    def _check(self, levels_needed: int) -> None:
        tasks, name = [levels for part in self._parts for levels in part], self.mixture.name
        for dataset in self.mixture.datasets:
            self.model.require_readable(dataset.fields, str(dataset.path))
            if (last := max(dataset.arrays[each].max(initial=0) for each in ("action", "label"))) >= self.model.actions:
                raise UnseenError(
                    f"{name} has actions up to {last}, and the model has only {self.model.actions}. "
                    "Set its `actions` in params.yaml to the size of the task's action set."
                )
        if len(self._parts) < len(self.mixture.datasets) or min(map(len, tasks)) < levels_needed:
            raise UnseenError(
                f"a sequence of {self.episodes} episodes needs as many solved levels of each task in {name}. "
                "Collect more levels, or lower episodes_per_sequence."
            )
        if self.episodes > 1 and self.model.settings.burstiness and any(max(map(len, each)) < 2 for each in tasks):
            raise UnseenError(f"burstiness needs two episodes of a level, and {name} has a task without.")


class RecipeSampler(Sampler):
    """The same, with the switches of a `Recipe`."""

    model: Transformer

    def choose(self, levels: Levels, bursty: bool, rng: np.random.Generator) -> Draw:
        recipe = self.model.settings
        if bursty and recipe.one_level:  # If the level has too few episodes, some come twice.
            numbers = np.resize(rng.permutation(levels[repeated_level(levels, rng)]), self.episodes).tolist()
        else:
            numbers = super().choose(levels, bursty, rng).numbers
        if recipe.random_length:  # So that it learns to act after any number of demonstrations, or after none.
            numbers = numbers[rng.integers(len(numbers)) :]
        return self._with_a_detour(numbers, rng) if recipe.detours or recipe.replays else Draw(numbers)

    def _with_a_detour(self, numbers: list[int], rng: np.random.Generator) -> Draw:
        """An episode with detours takes the last episode's place, or in a replay the places of all of its level's.

        In a dataset that has no detours, a replay repeats the last episode.
        """
        recipe, levels = self.model.settings, self.mixture.index[numbers][["task", "level"]].tolist()
        if not (choices := self._with_detours.get(levels[-1]) if self._with_detours else numbers[-1:]):
            return Draw(numbers)
        straying = choices[rng.integers(len(choices))]
        if rng.random() < recipe.replays and levels.count(levels[-1]) > 1:
            places = zip(numbers, levels, strict=True)
            return Draw([straying if level == levels[-1] else number for number, level in places], straying)
        return Draw([*numbers[:-1], straying] if rng.random() < recipe.detours else numbers)

    def augment(self, sequence: list[Episode], step: int, rng: np.random.Generator) -> list[Episode]:
        recipe = self.model.settings
        is_replay = len(sequence) > 1 and len(set(sequence)) == 1
        if recipe.excerpt:
            sequence = excerpted(sequence, recipe.excerpt, rng)
        if recipe.scrambled_replays and is_replay:
            sequence = [with_scrambled_actions(sequence[0], recipe.actions, rng)] * len(sequence)
        sequence = self.model.state.augment(sequence, rng)
        if rng.random() < recipe.permuted_actions and step < recipe.permuted_until * recipe.steps:
            sequence = with_permuted_actions(sequence, recipe.actions, rng)
        if recipe.wrong_actions:
            sequence = [*sequence[:-1], sequence[-1].with_wrong_actions(recipe.wrong_actions, recipe.actions, rng)]
        return sequence


def repeated_level(levels: Levels, rng: np.random.Generator) -> int:
    """One that has at least two episodes."""
    while len(levels[level := int(rng.integers(len(levels)))]) < 2:
        pass
    return level


def excerpted(sequence: list[Episode], steps: int, rng: np.random.Generator) -> list[Episode]:
    """At most so many steps of each episode, from one random time on."""
    start = int(rng.integers(max(min(map(len, sequence)) - steps, 0) + 1))
    return [episode.excerpt(start, start + steps) for episode in sequence]


def with_scrambled_actions(episode: Episode, actions: int, rng: np.random.Generator) -> Episode:
    """Random actions, each held for a few steps. Only the same moment of a demonstration then tells the label."""
    held = rng.integers(1, _LONGEST_HOLD + 1, len(episode))
    drawn = rng.integers(actions, size=len(episode), dtype=np.uint8).repeat(held)[: len(episode)]
    return episode.with_steps(action=drawn, executed=drawn, label=drawn)


def with_permuted_actions(sequence: list[Episode], actions: int, rng: np.random.Generator) -> list[Episode]:
    """The actions are numbered anew, alike in every episode, so only the context tells which is which."""
    table = rng.permutation(actions)
    return [episode.renamed(table, "action", "executed", "label") for episode in sequence]
