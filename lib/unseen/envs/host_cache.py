"""A cache on disk that the processes of one machine share. Deleting it loses only time."""

import socket
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from unseen.errors import UnseenError


class HostCache:
    """Each machine has its own file in `folder`, because SQLite's locks are unsafe between the nodes of a cluster."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"{socket.gethostname()}.sqlite"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._path.with_suffix(".lock")):  # A change of journal does not wait for its turn.
            self._database = sqlite3.connect(self._path, timeout=600, isolation_level=None, check_same_thread=False)
            self._ask("PRAGMA journal_mode = WAL")
            self._ask("PRAGMA synchronous = OFF")  # Safe if killed.
            self._ask("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, value BLOB)")

    def get(self, key: bytes, compute: Callable[[], bytes]) -> bytes:
        """`compute` must give the same value in any process, so that no result depends on what the cache holds."""
        while not (stored := self._ask("SELECT value FROM answers WHERE key = ?", key)):
            self._ask("INSERT OR IGNORE INTO answers VALUES (?, ?)", key, compute())
        return stored[0][0]

    def __contains__(self, key: bytes) -> bool:
        return bool(self._ask("SELECT 1 FROM answers WHERE key = ?", key))

    def _ask(self, query: str, *values: object) -> list[Any]:
        try:
            return self._database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise UnseenError(
                f"cannot use the cache {self._path} ({error}). Delete its folder; it will be made again."
            ) from None
