"""Filling the caches before play, in large batches and on all cores."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import torch

from unseen.config.workspace import Executor
from unseen.pipeline.jobs import Job, report_share
from unseen.pipeline.runs import run_jobs
from unseen.text.memo import Memo

_JOBS = 4  # For each model. Each job gets long and short phrases alike, so that the time left can be told.


class _HasMemo(Protocol):
    memo: Memo


_Opener = Callable[[], _HasMemo]


def fill_in_batches(
    label: str, work: Sequence[tuple[_Opener, Iterable[str], float]], executor: Executor, size: int
) -> None:
    """Each item opens a model's cache, and gives its phrases and the relative cost of one."""
    jobs = []
    for opener, phrases, cost in work:
        ordered = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
        batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
        for first in range(min(_JOBS, len(batches))):
            share = batches[first::_JOBS]
            done = not any(opener().memo.missing(batch) for batch in share)
            jobs.append(Job(functools.partial(_fill, opener, share), done, cost * len(ordered), "gpu"))
    run_jobs(label, jobs, executor)


def _fill(opener: _Opener, batches: list[list[str]]) -> None:
    torch.set_num_threads(1)
    sizes = [sum(map(len, batch)) for batch in batches]
    for number, batch in enumerate(batches, 1):
        opener().memo.fill(batch)
        report_share(sum(sizes[:number]) / sum(sizes))
