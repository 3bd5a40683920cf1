"""The trajectory store: one memory-mapped array for each field, and a JSON manifest."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from unseen.errors import UnseenError
from unseen.files import atomic, checksum, read_manifest, write_json
from unseen.fingerprints import fingerprint
from unseen.in_context.episodes import Episode, fields_of

VERSION = 1
_INDEX = np.dtype([("task", "<i4"), ("level", "<i8"), ("length", "<i4"), ("success", "?"), ("detours", "?")])


class Dataset:
    """Episodes on disk. `index` has a row for each; steps are read only when asked for."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        types = {"tasks": list[str], "origin": dict, "episodes": int, "checksums": dict[str, str] | None}
        self.manifest = read_manifest(self.path / "manifest.json", "dataset", VERSION, **types)
        self.tasks: list[str] = self.manifest["tasks"]
        self.origin: dict[str, Any] = self.manifest["origin"]
        self.index = self._open("episodes", _INDEX, (self.manifest["episodes"],))
        if not (np.isin(self.index["task"], range(len(self.tasks))).all() and (self.index["length"] > 0).all()):
            raise UnseenError(f"{self.path / 'episodes.npy'} does not match its manifest. Collect the dataset again.")
        self._ends = np.cumsum(self.index["length"], dtype=np.int64)
        steps = int(self.index["length"].sum())
        self.arrays = {name: self._open(name, kind, (steps, *shape)) for name, kind, shape in _fields(self.tasks)}

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, number: int) -> Episode:
        row = self.index[number]
        span = slice(self._ends[number] - row["length"], self._ends[number])
        steps = {name: array[span] for name, array in self.arrays.items()}
        task = self.tasks[row["task"]]
        return Episode(task, int(row["level"]), bool(row["success"]), steps, bool(row["detours"]))

    def verify(self) -> Self:
        """Read every array, which opening does not. A dataset of release 0.1.0 has no checksums to compare with."""
        if (stored := self.manifest.get("checksums")) and stored != _checksums(self.path):
            raise UnseenError(f"{self.path} has changed since it was written. Collect the dataset again.")
        return self

    def _open(self, name: str, dtype: Any, shape: tuple[int, ...]) -> np.ndarray:
        path = self.path / f"{name}.npy"
        try:
            array = np.load(path, mmap_mode="r", allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise UnseenError(f"{path} is missing or damaged ({error}). Collect the dataset again.") from None
        if array.shape != shape or array.dtype != dtype:
            raise UnseenError(f"{path} does not match its manifest. Collect the dataset again.")
        return np.asarray(array)


def write_dataset(path: Path, episodes: Sequence[Episode], origin: dict[str, Any]) -> None:
    tasks = sorted({episode.task for episode in episodes})
    rows = [(tasks.index(e.task), e.level, len(e), e.success, e.detours) for e in episodes]
    with atomic(path) as scratch:
        scratch.mkdir()
        for name, dtype, shape in _fields(tasks):
            parts = [np.empty((0, *shape), dtype), *(episode.steps[name] for episode in episodes)]
            np.save(scratch / f"{name}.npy", np.concatenate(parts))
        _write_index(scratch, np.array(rows, _INDEX), tasks, origin)


def merge_datasets(path: Path, parts: Sequence[Path], origin: dict[str, Any]) -> None:
    """Join datasets in order. One part is open at a time, so memory and open files stay flat."""
    tasks: list[str] = []
    indices = []
    for part in map(Dataset, parts):
        tasks += [task for task in part.tasks if task not in tasks]
        index = part.index.copy()
        index["task"] = [tasks.index(part.tasks[task]) for task in index["task"]]
        indices.append(index)
    index = np.concatenate(indices)
    with atomic(path) as scratch:
        scratch.mkdir()
        for name, dtype, shape in _fields(tasks):
            with (scratch / f"{name}.npy").open("wb") as file:
                whole = (int(index["length"].sum()), *shape)
                header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": whole}
                np.lib.format.write_array_header_1_0(file, header)
                for folder in itertools.compress(parts, map(len, indices)):
                    file.write(np.load(folder / f"{name}.npy", allow_pickle=False).tobytes())
        _write_index(scratch, index, tasks, origin)


def _fields(tasks: Sequence[str]) -> list[tuple[str, str, tuple[int, ...]]]:
    """A dataset's tasks are all MiniHack's, or all Procgen's."""
    return [(name, *kind) for name, kind in fields_of(tasks[0] if tasks else "").items()]


def _write_index(folder: Path, index: np.ndarray, tasks: list[str], origin: dict[str, Any]) -> None:
    manifest = {"format": "unseen-dataset", "version": VERSION, "tasks": tasks, "episodes": len(index)}
    np.save(folder / "episodes.npy", index)
    write_json(folder / "manifest.json", manifest | {"origin": origin, "checksums": _checksums(folder)})


def _checksums(folder: Path) -> dict[str, str]:
    return {path.name: checksum(path) for path in folder.glob("*.npy")}


class Mixture:
    """The episodes of each dataset in turn. With `levels`, only those of its first so many solved levels."""

    def __init__(self, paths: Sequence[Path], levels: int | None = None) -> None:
        self._parts = [Dataset(path) for path in paths]
        tasks = list(dict.fromkeys(task for part in self._parts for task in part.tasks))
        indices, sources = [], []
        for number, part in enumerate(self._parts):
            kept = np.flatnonzero(np.isin(part.index["level"], np.unique(part.index["level"])[:levels]))
            index = part.index[kept]
            index["task"] = np.array([tasks.index(task) for task in part.tasks])[index["task"]]
            indices.append(index)
            sources.append(np.column_stack([np.full(len(kept), number), kept]))
        self.index, self._sources = np.concatenate(indices), np.concatenate(sources)
        parts = [part.origin for part in self._parts]
        key = fingerprint([part.get("key") for part in parts], levels)
        self.origin: dict[str, Any] = {"key": key, "parts": parts, "levels": levels}

    def __getitem__(self, number: int) -> Episode:
        part, episode = self._sources[number]
        return self._parts[part][episode]

    @property
    def actions(self) -> int:
        """The fewest that a model needs, to read and to predict all of these episodes' actions."""
        return 1 + max(int(part.arrays[name].max(initial=0)) for part in self._parts for name in ("action", "label"))

    def part_of(self, number: int) -> int:
        """Which dataset holds an episode."""
        return int(self._sources[number, 0])

    def __str__(self) -> str:
        first = self._parts[0].path
        return str(first if len(self._parts) == 1 else first.parent)
