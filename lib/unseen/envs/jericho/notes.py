"""What trials of a story's commands have shown, kept on disk for every process that plays it."""

import hashlib
import json
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from unseen.errors import UnseenError

VERSION = 1  # In the file's name, so that another format starts a new file.


def digest(value: object) -> bytes:
    return hashlib.blake2b(repr(value).encode(), digest_size=10).digest()


class Notes:
    def __init__(self, folder: Path, name: str) -> None:
        self._path = folder / f"{name}.v{VERSION}.sqlite"
        self._known: dict[bytes, Any] = {}
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._path.with_suffix(".lock")):  # A change of journal does not wait for its turn.
            self._database = sqlite3.connect(self._path, timeout=600, isolation_level=None)
            self._ask("PRAGMA journal_mode = WAL")
            self._ask("PRAGMA synchronous = OFF")  # Safe if killed.
            self._ask("CREATE TABLE IF NOT EXISTS notes (key BLOB PRIMARY KEY, value TEXT) WITHOUT ROWID")

    def get(self, key: bytes, find: Callable[[], Any]) -> Any:
        """The first answer that any process stores stands, so that a run repeated on this cache is the same run."""
        if key not in self._known:
            while not (stored := self._ask("SELECT value FROM notes WHERE key = ?", key)):
                self._ask("INSERT OR IGNORE INTO notes VALUES (?, ?)", key, json.dumps(find()))
            self._known[key] = json.loads(stored[0][0])
        return self._known[key]

    def _ask(self, query: str, *values: object) -> list[Any]:
        try:
            return self._database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise UnseenError(
                f"cannot use the cache {self._path} ({error}). Delete its folder; it will be made again."
            ) from None
