"""A cache on disk of what a model makes of each phrase. Processes share it, and deleting it loses only time."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from unseen.errors import UnseenError

VERSION = 1  # In the file's name, so that another format starts a new file.


class Memo:
    def __init__(self, folder: Path, name: str, compute: Callable[[Sequence[str]], list[bytes]]) -> None:
        self._path, self._compute = folder / f"{name}.v{VERSION}.sqlite", compute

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
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with contextlib.closing(sqlite3.connect(self._path, timeout=600)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # Safe if killed; waiting for the disk takes 20 ms.
                database.execute("CREATE TABLE IF NOT EXISTS memo (phrase TEXT PRIMARY KEY, value BLOB)")
                database.execute("BEGIN")
                yield database
        except sqlite3.Error as error:
            raise UnseenError(
                f"cannot use the cache {self._path} ({error}). Delete it; it will be made again."
            ) from None
