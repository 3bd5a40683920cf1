"""An update's sequences as tensors: this rank's share of them, in passes that waste little on padding."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from unseen.errors import UnseenError
from unseen.in_context.episodes import PAD, Episode
from unseen.in_context.model import Policy, pick
from unseen.in_context.sequences import Sampler
from unseen.in_context.steps import Steps
from unseen.pipeline.jobs import current_compute

Sequences = list[list[Episode]]


class MicroBatch(NamedTuple):
    """One pass through the model. An update adds up the gradients of several."""

    steps: Steps
    wanted: Tensor | None
    labels: Tensor
    query: Tensor
    indices: tuple[Tensor, ...]


class Batches(Dataset):
    """`batches[step]` is that update's micro-batches, and how many sequences were too long and drawn again."""

    def __init__(self, sampler: Sampler, seed: int, rank: int = 0, ranks: int = 1) -> None:
        self._sampler, self._seed, self._share = sampler, seed, slice(rank, None, ranks)
        self._compute = current_compute()
        if sampler.batch_size < ranks:
            raise UnseenError(f"a batch of {sampler.batch_size} cannot feed {ranks} ranks. Lower compute.ranks.")

    def __getitem__(self, step: int) -> tuple[list[MicroBatch], int]:
        sampler = self._sampler
        sampler.redrawn = 0
        sequences = sampler.batch(self._seed, step, self._share)
        return micro_batches(sampler.model, sequences, self._compute.tokens_at_once), sampler.redrawn

    def read(self, steps: range, device: torch.device) -> Iterable[tuple[list[MicroBatch], int]]:
        """With `compute.loaders`, that many processes work ahead."""
        if not self._compute.loaders:
            return map(self.__getitem__, steps)
        return DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=self._compute.loaders,
            collate_fn=tuple,
            pin_memory=device.type == "cuda",
            multiprocessing_context="fork",  # They share the mapped dataset, and never touch the GPU.
        )


def micro_batches(model: Policy, sequences: Sequences, tokens: int = 0) -> list[MicroBatch]:
    """A pass has at most `tokens`, padding included, unless a single sequence has more. 0 is no limit."""
    passes = []
    for part in by_length(sequences, model.short):
        most = max(tokens // (_length(part[0]) * model.tokens_per_step), 1) if tokens else len(part)
        passes += [_micro_batch(model, part[first : first + most]) for first in range(0, len(part), most)]
    return passes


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


def _micro_batch(model: Policy, sequences: Sequences) -> MicroBatch:
    steps, wanted = Steps.of_sequences(sequences), None
    scored = steps.label != PAD
    if model.scores_last_episode:  # The scored steps come first, and any others fill the row.
        scored &= steps.query
        wanted = (~scored).argsort(dim=1, stable=True)[:, : int(scored.sum(1).max())]
    labels = pick(steps.label.masked_fill(~scored, PAD), wanted)
    return MicroBatch(steps, wanted, labels, pick(steps.query & scored, wanted), model.indices(steps, wanted))


def _length(sequence: Sequence[Episode]) -> int:
    return sum(map(len, sequence))
