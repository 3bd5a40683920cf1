"""The data files that a user's code reads, which are found by watching it open them.

Each is noted with its checksum at the time of its first reading, and a key covers those that have differed since. So a
run's key is the same before and after the run that discovers them. The notes are kept beside the results, in git.
"""

import json
import os
import sys
from pathlib import Path
from types import FrameType
from typing import Any

from unseen.errors import UnseenError
from unseen.files import checksum
from unseen.fingerprints import fingerprint

_SYSTEM = (sys.prefix, sys.base_prefix, "/dev", "/etc", "/proc", "/run", "/sys", "/usr/lib", "/usr/share")
_watched: dict[str, "Reads"] = {}  # By the name that a file's functions have for it.
_written: set[Path] = set()


class Reads:
    """Those of one Python file. `root` is the workspace, if there is one."""

    def __init__(self, code: Path, root: Path | None) -> None:
        self._code, self._folder = code, code.resolve().parent
        self._home = root.resolve() if root and self._folder.is_relative_to(root.resolve()) else self._folder
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "unseen")
        place = os.path.relpath(code.resolve(), root.resolve()) if root else str(code.resolve())
        self._notes = (root / "reports" if root else cache) / "reads" / f"{code.stem}-{fingerprint(place)}.jsonl"
        self._noted: set[tuple[str, bool]] = set()

    def watch(self) -> None:
        if not _watched:
            sys.addaudithook(_audit)
        _watched.update(dict.fromkeys([str(self._code), str(self._code.resolve())], self))

    def changed(self) -> dict[str, str]:
        """The checksum of each that differs. One that lay elsewhere, and is gone, may have been a temporary file."""
        first = {name: held for name, held in self._first().items() if held is not None}
        now = {name: _held(self._home / name) for name in first}
        return {name: held for name, held in now.items() if held != first[name] and (held or name[0] != os.sep)}

    def note(self, path: Path, writes: bool) -> None:
        """A file that the code also writes, such as a log or a cache, is no input. Nor is a library's."""
        own = path.is_relative_to(self._home)
        name = path.relative_to(self._home) if own else path
        hidden = any(part.startswith(".") or part in ("site-packages", "__pycache__") for part in name.parts)
        if hidden or path.suffix in (".py", ".so") or (not own and any(map(path.is_relative_to, _SYSTEM))):
            return
        if writes:
            _written.add(path)
        if (str(name), writes) in self._noted and self._notes.exists():
            return
        self._noted.add((str(name), writes))
        first = self._first()
        was_input, is_new = first.get(str(name)) is not None, str(name) not in first and path not in _written
        if is_new or (writes and was_input):
            self._notes.parent.mkdir(parents=True, exist_ok=True)
            with self._notes.open("a", encoding="utf-8") as file:  # A line is one write, so workers need no lock.
                file.write(json.dumps([str(name), None if writes else _held(path)]) + "\n")

    def _first(self) -> dict[str, str | None]:
        """None stands for a file that the code was later seen to write."""
        first: dict[str, str | None] = {}
        for line in self._notes.read_text(encoding="utf-8").splitlines() if self._notes.exists() else ():
            try:
                name, held = json.loads(line)
            except (ValueError, TypeError):
                raise UnseenError(f"{self._notes} is damaged. Restore it, or remove the line {line!r}.") from None
            first[name] = None if held is None else first.get(name, held)
        return first


def _held(path: Path) -> str:
    return checksum(path) if path.is_file() else ""


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(arguments[0], int):
        return
    frame: FrameType | None = sys._getframe(1)
    while frame and (caller := frame.f_code.co_filename) != __file__:  # We open files too, to note them.
        if caller in _watched:
            path = Path(os.path.abspath(os.fsdecode(arguments[0])))  # noqa: PTH100
            _watched[caller].note(path.parent.resolve() / path.name, bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
            return
        frame = frame.f_back
