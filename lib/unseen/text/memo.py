"""A cache on disk of what a model makes of each phrase. Processes share it, and deleting it loses only time."""

import contextlib
import functools
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import torch

from unseen.errors import UnseenError
from unseen.fingerprints import fingerprint
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job, report_share

VERSION = 1  # In the file's name, so that another format starts a new file.


class Memo:
    def __init__(self, folder: Path, name: str, compute: Callable[[Sequence[str]], list[bytes]]) -> None:
        self.path, self._compute = folder / f"{name}.v{VERSION}.sqlite", compute

    def get(self, phrases: Sequence[str]) -> list[bytes]:
        """A phrase not yet stored is computed alone: in a batch, its rounding would depend on its company."""
        found = self._read(phrases)
        for phrase in phrases:
            if phrase not in found:
                self.fill([phrase])
                found |= self._read([phrase])
        return [found[phrase] for phrase in phrases]

    def missing(self, phrases: Sequence[str]) -> list[str]:
        found = self._read(phrases)
        return [phrase for phrase in phrases if phrase not in found]

    def stored(self) -> set[str]:
        with self._open() as database:
            return {phrase for (phrase,) in database.execute("SELECT phrase FROM memo")}

    def fill(self, phrases: Sequence[str]) -> None:
        """Compute those that are missing in one batch, and store all of them or none."""
        if missing := self.missing(phrases):
            rows = list(zip(missing, self._compute(missing), strict=True))
            with self._open() as database:
                database.executemany("INSERT OR IGNORE INTO memo VALUES (?, ?)", rows)

    def _read(self, phrases: Sequence[str]) -> dict[str, bytes]:
        with self._open() as database:
            query = "SELECT phrase, value FROM memo WHERE phrase = ?"
            return dict(row for phrase in phrases for row in database.execute(query, (phrase,)))

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with contextlib.closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # Safe if killed; waiting for the disk takes 20 ms.
                database.execute("CREATE TABLE IF NOT EXISTS memo (phrase TEXT PRIMARY KEY, value BLOB)")
                database.execute("BEGIN")
                yield database
        except sqlite3.Error as error:
            raise UnseenError(
                f"cannot use the cache {self.path} ({error}). Delete it; it will be made again."
            ) from None


_JOBS = 4  # For each model. Each job gets long and short phrases alike, so that the time left can be told.


class _HasMemo(Protocol):
    memo: Memo


_Opener = Callable[[], _HasMemo]


def fill_jobs(work: Sequence[tuple[_Opener, Iterable[str], float]], size: int) -> dict[Path, Job]:
    """Jobs that fill caches in batches of `size`, which is several times as fast as one phrase at a time in play.

    Each item of `work` opens a model's cache, and gives its phrases and the relative cost of one.
    A job's path is no file: it names the cache and the phrases, so that a sweep runs equal jobs once.
    """
    jobs = {}
    for opener, phrases, cost in work:
        memo, ordered = opener().memo, sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
        batches, stored = [ordered[start : start + size] for start in range(0, len(ordered), size)], memo.stored()
        for first in range(min(_JOBS, len(batches))):
            shard = batches[first::_JOBS]
            done = all(map(stored.issuperset, shard))
            job = Job(functools.partial(_fill, opener, shard), done, cost * len(ordered), "gpu")
            jobs[memo.path / fingerprint(shard)] = job
    return jobs


def fill_in_batches(
    label: str, work: Sequence[tuple[_Opener, Iterable[str], float]], executor: Executor, size: int
) -> None:
    """Run `fill_jobs` now, outside a sweep."""
    run_jobs(label, list(fill_jobs(work, size).values()), executor)


def _fill(opener: _Opener, batches: list[list[str]]) -> None:
    torch.set_num_threads(1)
    sizes = [sum(map(len, batch)) for batch in batches]
    for number, batch in enumerate(batches, 1):
        opener().memo.fill(batch)
        report_share(sum(sizes[:number]) / sum(sizes))
