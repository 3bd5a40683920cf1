"""A cache on disk of what a model makes of each phrase. Deleting it loses only time.

A model must give a phrase the same value alone and in any batch, so that no result depends on what the cache holds.
A batch is one file that never changes, and that every node of a cluster reads. Any other phrase is computed when it is
met, and kept in that machine's own file.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from unseen.envs.host_cache import HostCache
from unseen.errors import UnseenError
from unseen.files import atomic
from unseen.fingerprints import fingerprint
from unseen.pipeline.jobs import Job, report_share

_JOBS = 4  # For each model. Each job gets long and short phrases alike, so that the time left can be told.
_MARK = ">"  # Before each phrase in a batch's file, since safetensors reserves a name.


class Memo:
    def __init__(self, folder: Path, compute: Callable[[Sequence[str]], list[bytes]]) -> None:
        self.folder, self._compute, self._local = folder, compute, HostCache(folder)
        self._batches: set[Path] = set()
        self._batch_of: dict[str, Path] = {}

    def get(self, phrases: Sequence[str]) -> list[bytes]:
        new = self.missing(dict.fromkeys(phrases))
        computed = dict(zip(new, self._compute(new), strict=True)) if new else {}
        wanted, found = defaultdict(list), {}
        for phrase in phrases:
            if phrase in self._batch_of:
                wanted[self._batch_of[phrase]].append(phrase)
            else:
                found[phrase] = self._local.get(phrase.encode(), functools.partial(computed.__getitem__, phrase))
        for batch, held in wanted.items():
            with _open(batch) as file:
                found |= {phrase: file.get_tensor(_MARK + phrase).tobytes() for phrase in held}
        return [found[phrase] for phrase in phrases]

    def missing(self, phrases: Iterable[str]) -> list[str]:
        self._find_batches()
        return [each for each in phrases if each not in self._batch_of and each.encode() not in self._local]

    def fill(self, phrases: Sequence[str]) -> None:
        """Compute those that are missing in one batch, and store all of them or none."""
        if missing := self.missing(phrases):
            values = zip(missing, self._compute(missing), strict=True)
            with atomic(self.folder / f"{fingerprint(missing)}.safetensors") as scratch:
                scratch.write_bytes(save({_MARK + phrase: np.frombuffer(value, "uint8") for phrase, value in values}))

    def _find_batches(self) -> None:
        """Other processes add batches, and a user may delete them."""
        batches = set(self.folder.glob("*.safetensors"))
        if not self._batches <= batches:
            self._batches, self._batch_of = set(), {}
        for batch in batches - self._batches:
            with _open(batch) as file:
                names = file.keys()
            self._batch_of |= {name.removeprefix(_MARK): batch for name in names}
        self._batches = batches


def _open(batch: Path) -> safe_open:
    try:
        return safe_open(batch, "numpy")
    except SafetensorError as error:
        raise UnseenError(f"cannot use the cache {batch} ({error}). Delete it; it will be made again.") from None


class _HasMemo(Protocol):
    memo: Memo


def fill_jobs(opener: Callable[[], _HasMemo], phrases: Iterable[str], size: int, cost: float = 1) -> dict[Path, Job]:
    """Jobs that fill a cache in batches of `size`, which is several times as fast as one phrase at a time in play.

    `opener` gives the model, and `cost` is that of one phrase, relative to other models. A job's path is no file: it
    names the cache and the phrases, so that a sweep runs equal jobs once.
    """
    memo, ordered, jobs = opener().memo, sorted(phrases, key=lambda phrase: (-len(phrase), phrase)), {}
    batches, missing = [ordered[at : at + size] for at in range(0, len(ordered), size)], set(memo.missing(ordered))
    for first in range(min(_JOBS, len(batches))):
        share = batches[first::_JOBS]
        done = all(map(missing.isdisjoint, share))
        jobs[memo.folder / fingerprint(share)] = Job(
            functools.partial(_fill, opener, share), done, cost * len(ordered), "gpu"
        )
    return jobs


def _fill(opener: Callable[[], _HasMemo], batches: list[list[str]]) -> None:
    torch.set_num_threads(1)
    sizes = [sum(map(len, batch)) for batch in batches]
    for number, batch in enumerate(batches, 1):
        opener().memo.fill(batch)
        report_share(sum(sizes[:number]) / sum(sizes))
