"""How a notebook that is run by hand reads the study's stored runs, and keeps its own apart from them."""

import os
from collections.abc import Iterator
from pathlib import Path

_MARK = ".linked"  # Earlier releases made hard links, and left no such file.


def mirror(source: Path, target: Path) -> None:
    """Give `target` a symbolic link to each file of `source` that it lacks, and remove the links that lead nowhere.

    A link shows what the study holds now, on any disk. A run that writes there replaces the link with its own file.
    """
    target.mkdir(parents=True, exist_ok=True)
    for name in _files_below(target):
        if not (target / name).exists():
            (target / name).unlink()
    had_hard_links = not (target / _MARK).exists()
    for name in _files_below(source):
        link = target / name
        if had_hard_links and link.exists() and not link.is_symlink():  # An outdated copy, or a run of its own.
            (aside := target.with_name("before-upgrade") / name).parent.mkdir(parents=True, exist_ok=True)
            link.rename(aside)
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(source.parent.resolve() / source.name / name, link.parent.resolve()))
    (target / _MARK).touch()


def _files_below(top: Path) -> Iterator[Path]:
    """Hidden ones are work in progress."""
    for folder, folders, files in os.walk(top, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name).relative_to(top) for name in files if not name.startswith("."))
