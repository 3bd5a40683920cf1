"""What each update learns from. It is a function of the seed and the step, so any process can prepare any shard."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from unseen.config.seeds import derive_seed, generator
from unseen.errors import UnseenError
from unseen.extras.retriever.settings import RetrievalConfig
from unseen.extras.route_follower.settings import Component, UnseenConfig
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.recipe import PaperConfig
from unseen.in_context.models.steps import Steps
from unseen.in_context.models.transformer import Policy, pick
from unseen.in_context.models.unseen import turned
from unseen.in_context.projection import projected
from unseen.in_context.recipe import ModelConfig, Recipe
from unseen.in_context.sampler import Layout, Sampler, augmented
from unseen.in_context.store import Mixture

IGNORED = -100  # The label of a step that is not scored.
_PROJECTED_EPISODES = 2000  # That are kept in memory, at up to 0.3 MB each.

Sequences = list[list[Episode]]


class MicroBatch(NamedTuple):
    """One pass through the model. An update adds up the gradients of several."""

    steps: Steps
    wanted: Tensor | None
    labels: Tensor
    query: Tensor
    found: tuple[Tensor, ...]  # What the model has looked up for it.


class Shard(NamedTuple):
    """A process's part in an update."""

    rank: int = 0
    ranks: int = 1
    tokens: int = 0  # The most in one pass, padding included, unless a single sequence has more; 0 is no limit.


WHOLE = Shard()


class _Projected(Mixture):
    """The same episodes, with projections in place of frames."""

    def __init__(self, dataset: Mixture) -> None:
        vars(self).update(vars(dataset))
        self._episode = functools.lru_cache(_PROJECTED_EPISODES)(lambda number: projected(dataset[number]))

    def __getitem__(self, number: int) -> Episode:
        return self._episode(number)


class Batches:
    """`batches[step]` is that update's micro-batches, and how many sequences were too long and drawn again."""

    def __init__(self, model: Policy, dataset: Mixture, single: bool, seed: int, shard: Shard = WHOLE) -> None:
        settings = model.settings
        self._model, self._seed, self._shard = model, seed, shard
        if dataset.actions > model.actions:
            raise UnseenError(
                f"{dataset} has actions up to {dataset.actions - 1}, and the model has only {model.actions}. "
                "Set its `actions` in params.yaml to the size of the task's action set."
            )
        recipe = settings if isinstance(settings, Recipe) else None
        usual: Layout = "demonstrations" if isinstance(settings, RetrievalConfig) else "pair"
        self._sampler = Sampler(
            _Projected(dataset) if model.reads_projections else dataset,
            1 if single else settings.episodes_per_sequence,
            settings.burstiness,
            model.max_steps,
            detours=_uses(settings, "detours"),
            query_last=model.learns_from_query_only,
            layout="one_level" if recipe and recipe.one_level else usual,
            last_detours=settings.detours if isinstance(settings, PaperConfig) else 0.0,
            replays=recipe.replays if recipe else 0.0,
            random_length=bool(recipe and recipe.random_length),
        )
        more = single and not model.learns_from_query_only  # So that a control learns from as many episodes.
        self._count = settings.batch * (settings.episodes_per_sequence if more else 1)
        if self._count < shard.ranks:
            raise UnseenError(f"a batch of {self._count} cannot feed {shard.ranks} ranks. Lower compute.ranks.")

    def draw(self, step: int) -> tuple[Sequences, int]:
        """A step's sequences, and the symmetry under which they are shown."""
        rng = generator("batch", self._seed, step)
        sequences = [self._sampler.draw(rng) for _ in range(self._count)]
        return sequences, int(rng.integers(8)) if _uses(self._model.settings, "symmetries") else 0

    def __getitem__(self, step: int) -> tuple[list[MicroBatch], int]:
        self._sampler.redrawn = 0
        sequences, symmetry = self.draw(step)
        if isinstance(settings := self._model.settings, Recipe):
            rng = generator("augmentation", self._seed, step)
            sequences = [augmented(sequence, settings, step, rng) for sequence in sequences]
        seed = derive_seed("dropout", self._seed, step)
        return batches_of(self._model, sequences, symmetry, seed, self._shard), self._sampler.redrawn

    def read(self, steps: range, loaders: int = 0, pinned: bool = False) -> Iterator[tuple[list[MicroBatch], int]]:
        """With `loaders`, that many processes work ahead."""
        if not loaders:
            return map(self.__getitem__, steps)
        loader: DataLoader = DataLoader(
            self,  # type: ignore[arg-type]
            None,
            sampler=steps,
            num_workers=loaders,
            collate_fn=tuple,
            pin_memory=pinned,
            multiprocessing_context="fork",  # They shard the mapped dataset, and never touch the GPU.
        )
        return iter(loader)


def batches_of(
    model: Policy, sequences: Sequences, symmetry: int = 0, seed: int = 0, shard: Shard = WHOLE
) -> list[MicroBatch]:
    """Noise is drawn for the whole batch, so a sequence gets the same however the batch is sharded."""
    random, micro_batches, passed = torch.Generator().manual_seed(seed), [], 0
    for part in by_length(sequences, model.short):
        noise = model.noise(len(part), _length(part[0]), random)
        mine = range((shard.rank - passed) % shard.ranks, len(part), shard.ranks)
        most = max(shard.tokens // (_length(part[0]) * model.tokens_per_step), 1) if shard.tokens else len(part)
        for first in range(0, len(mine), most):
            rows = list(mine[first : first + most])
            steps = Steps.of_sequences([part[row] for row in rows])
            micro_batches.append(_micro_batch(model, turned(steps, symmetry) if symmetry else steps, noise[rows]))
        passed += len(part)
    return micro_batches


def by_length(sequences: Sequences, short: int) -> list[Sequences]:
    """The batch in parts of like length, since tasks differ tenfold in length. Those up to `short` stay together."""
    parts: list[Sequences] = []
    longest = math.inf
    for sequence in sorted(sequences, key=lambda sequence: -_length(sequence)):
        if longest > short and _length(sequence) < longest / 1.5:
            parts.append([])
            longest = _length(sequence)
        parts[-1].append(sequence)
    return parts


def _micro_batch(model: Policy, steps: Steps, noise: Tensor) -> MicroBatch:
    steps, scored = model.vary(steps, noise)
    wanted = None
    if model.learns_from_query_only:  # The scored steps come first, and any others fill the row.
        wanted = (~scored).argsort(dim=1, stable=True)[:, : int(scored.sum(1).max())]
    labels = pick(steps.label.masked_fill(~scored, IGNORED), wanted)
    return MicroBatch(steps, wanted, labels, pick(steps.query & scored, wanted), model.look_up(steps, wanted))


def _length(sequence: Sequence[Episode]) -> int:
    return sum(map(len, sequence))


def _uses(settings: ModelConfig, component: Component) -> bool:
    return isinstance(settings, UnseenConfig) and component not in settings.without
