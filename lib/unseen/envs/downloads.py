"""Files that are not ours to commit, each known by its checksum: downloaded, or imported from a folder."""

import hashlib
import http.client
import urllib.request
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from unseen.config.custom import find_root
from unseen.errors import UnseenError
from unseen.files import atomic


def data_root() -> Path:
    """Where `data/` and `.cache/` are: in the workspace, or outside one, in the user's cache folder."""
    return find_root() or user_cache_path("unseen")


class UnreachableError(UnseenError):
    """The download did not happen, as opposed to bringing the wrong files."""


@dataclass(frozen=True)
class Pinned:
    name: str  # As `unseen data` knows it.
    origin: str  # Where a person finds the files.
    url: str
    checksums: Mapping[str, str]  # By each file's path below `url`.
    algorithm: str = "sha256"
    max_bytes: int = 1_000_000

    def folder(self, root: Path) -> Path:
        return root / "data" / self.name

    def download(self, out: Path) -> None:
        def read(name: str) -> tuple[str, bytes]:
            try:
                with urllib.request.urlopen(f"{self.url}/{name}", timeout=20) as response:
                    return f"{self.url}/{name}", response.read(self.max_bytes)
            except (OSError, http.client.HTTPException) as error:
                raise UnreachableError(f"cannot download {self.url}/{name} ({error}). {self.mend}") from None

        self._install(read, out)

    def import_folder(self, folder: Path, out: Path) -> None:
        """The files may be at any depth, and named in any letter case."""
        if not folder.is_dir():
            raise UnseenError(f"--from: {folder} is not a folder. {self.mend}")
        found: dict[str, list[Path]] = {Path(name).name.lower(): [] for name in self.checksums}
        for path in sorted(folder.rglob("*")):
            if path.name.lower() in found and path.is_file():
                found[path.name.lower()].append(path)

        def read(name: str) -> tuple[str, bytes]:
            if not (paths := found[Path(name).name.lower()]):
                raise UnseenError(f"--from: {folder} lacks the game {name}. {self.mend}")
            path = next((path for path in paths if self._is_right(name, self._read(path))), paths[0])
            return str(path), self._read(path)

        self._install(read, out)

    def verify(self, folder: Path) -> None:
        for name in self.checksums:
            path = folder / name
            if not path.is_file() or not self._is_right(name, self._read(path)):
                state = "corrupt: its checksum is wrong" if path.exists() else "missing"
                raise UnseenError(
                    f"the game {path} is {state}. Run `unseen data {self.name}`, with or without `--from DIR`."
                )

    def provide(self, folder: Path) -> None:
        """Download the files unless `folder` is there, and check them."""
        if not folder.exists():
            self.download(folder)
        self.verify(folder)

    @property
    def mend(self) -> str:
        return f"Get {self.origin}, and run `unseen data {self.name} --from` that folder."

    def _read(self, path: Path) -> bytes:
        with path.open("rb") as file:
            return file.read(self.max_bytes)

    def _is_right(self, name: str, content: bytes) -> bool:
        return hashlib.new(self.algorithm, content).hexdigest() == self.checksums[name]

    def _install(self, read: Callable[[str], tuple[str, bytes]], out: Path) -> None:
        """Write nothing until all are checked, and leave other files in `out` alone."""
        contents = {}
        for name in self.checksums:
            source, contents[name] = read(name)
            if not self._is_right(name, contents[name]):
                raise UnseenError(
                    f"the game {source} is corrupt, or of another version: its checksum is wrong. {self.mend}"
                )
        for name, content in contents.items():
            with atomic(out / name) as scratch:
                scratch.write_bytes(content)
