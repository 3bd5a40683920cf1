"""Filling the caches before play, in large batches and on all cores."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import torch

from unseen.jobs import Job, run_jobs
from unseen.text.memo import Memo


class _HasMemo(Protocol):
    memo: Memo


_Opener = Callable[[], _HasMemo]


def fill_in_batches(label: str, work: Sequence[tuple[_Opener, Iterable[str], float]], workers: int, size: int) -> None:
    """Each item opens a model's cache, and gives its phrases and its relative cost. The batches are always the same."""
    jobs = []
    for opener, phrases, cost in work:
        ordered = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
        for start in range(0, len(ordered), size):
            batch = ordered[start : start + size]
            jobs.append(Job(functools.partial(_fill, opener, batch), not opener().memo.missing(batch), cost))
    run_jobs(label, jobs, workers)


def _fill(opener: _Opener, phrases: list[str]) -> None:
    torch.set_num_threads(1)
    opener().memo.fill(phrases)
