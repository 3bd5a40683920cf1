"""The 45 games of TextWorld Commonsense (Murugesan et al. 2021; Apache-2.0), each known by its checksum."""

import hashlib
import http.client
import urllib.request
from collections.abc import Callable
from pathlib import Path

from unseen.errors import UnseenError
from unseen.files import atomic

URL = "https://raw.githubusercontent.com/IBM/commonsense-rl/fbbe4fa4a21865095783845fce2f0c4f4346e40f/games/twc"
_MAX_BYTES = 1_000_000
_FROM = "Get the folder games/twc of github.com/IBM/commonsense-rl, and run `unseen data twc --from` that folder."


class UnreachableError(UnseenError):
    """The download did not happen, as opposed to bringing the wrong files."""


def checksums() -> dict[str, str]:
    """difficulty/split/name.json -> SHA-256"""
    lines = Path(__file__).with_name("benchmark.sha256").read_text().splitlines()
    return {name: digest for digest, name in map(str.split, lines)}


def download(out: Path, url: str = URL) -> None:
    def read(name: str) -> tuple[str, bytes]:
        try:
            with urllib.request.urlopen(f"{url}/{name}", timeout=20) as response:
                return f"{url}/{name}", response.read(_MAX_BYTES)
        except (OSError, http.client.HTTPException) as error:
            raise UnreachableError(f"cannot download {url}/{name} ({error}). {_FROM}") from None

    _install(read, out)


def import_folder(folder: Path, out: Path) -> None:
    """`folder` is games/twc, or any folder above it."""
    if not folder.is_dir():
        raise UnseenError(f"--from: {folder} is not a folder. {_FROM}")
    found = {path.name: path for path in sorted(folder.rglob("tw-*.json"), reverse=True)}

    def read(name: str) -> tuple[str, bytes]:
        path = folder / name if (folder / name).exists() else found.get(Path(name).name)
        if path is None:
            raise UnseenError(f"--from: {folder} lacks the game {name}. {_FROM}")
        with path.open("rb") as file:
            return str(path), file.read(_MAX_BYTES)

    _install(read, out)


def verify(folder: Path) -> None:
    for name, digest in checksums().items():
        path = folder / name
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != digest:
            state = "corrupt: its checksum is wrong" if path.exists() else "missing"
            raise UnseenError(f"the game {path} is {state}. Run `unseen data twc`, with or without `--from DIR`.")


def _install(read: Callable[[str], tuple[str, bytes]], out: Path) -> None:
    """Write nothing until all 45 are checked, and leave other files in `out` alone."""
    games = {}
    for name, digest in checksums().items():
        source, games[name] = read(name)
        if hashlib.sha256(games[name]).hexdigest() != digest:
            raise UnseenError(f"the game {source} is corrupt, or of another version: its checksum is wrong. {_FROM}")
    for name, content in games.items():
        with atomic(out / name) as scratch:
            scratch.write_bytes(content)
