"""Trajectories on disk: one memory-mapped array for each field, and a JSON manifest."""

import functools
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from unseen.errors import UnseenError
from unseen.files import atomic, checksum, read_manifest, write_json
from unseen.in_context.episodes import CHOICES, Episode, Fields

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
        self.index = self._open("episodes", _INDEX, self.manifest["episodes"])
        if not (np.isin(self.index["task"], range(len(self.tasks))).all() and (self.index["length"] > 0).all()):
            raise UnseenError(f"{self.path / 'episodes.npy'} does not match its manifest. Collect the dataset again.")
        self.ends = np.cumsum(self.index["length"], dtype=np.int64)
        files = self.manifest.get("checksums") or self.path.glob("[!.]*.npy")  # Release 0.1.0 listed none.
        names = sorted({*CHOICES, *(Path(file).stem for file in files)} - {"episodes"})
        self.arrays = {name: self._open(name, CHOICES.get(name), int(self.index["length"].sum())) for name in names}

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, number: int) -> Episode:
        row = self.index[number]
        span = slice(self.ends[number] - row["length"], self.ends[number])
        steps = {name: array[span] for name, array in self.arrays.items()}
        return Episode(self.tasks[row["task"]], int(row["level"]), bool(row["success"]), steps, bool(row["detours"]))

    def __iter__(self) -> Iterator[Episode]:
        return map(self.__getitem__, range(len(self)))

    @property
    def fields(self) -> Fields:
        """Of a state."""
        return {name: (each.dtype.name, each.shape[1:]) for name, each in self.arrays.items() if name not in CHOICES}

    def verify(self) -> Self:
        """Read every array, which opening does not, and compare it with the manifest's checksum if there is one."""
        if (stored := self.manifest.get("checksums")) and stored != _checksums(self.path):
            raise UnseenError(f"{self.path} has changed since it was written. Collect the dataset again.")
        return self

    def _open(self, name: str, dtype: Any, rows: int) -> np.ndarray:
        """With a `dtype`, each row is one such value."""
        path = self.path / f"{name}.npy"
        try:
            array = np.load(path, mmap_mode="r", allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise UnseenError(f"{path} is missing or damaged ({error}). Collect the dataset again.") from None
        if array.shape[:1] != (rows,) or (dtype is not None and (array.dtype != dtype or array.ndim > 1)):
            raise UnseenError(f"{path} does not match its manifest. Collect the dataset again.")
        return np.asarray(array)


def write_dataset(path: Path, episodes: Sequence[Episode], origin: dict[str, Any]) -> None:
    tasks = sorted({episode.task for episode in episodes})
    rows = [(tasks.index(each.task), each.level, len(each), each.success, each.detours) for each in episodes]
    with atomic(path) as scratch:
        scratch.mkdir()
        for name in episodes[0].steps if episodes else CHOICES:
            parts = [episode.steps[name] for episode in episodes] or [np.empty(0, CHOICES[name])]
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
    index, filled = np.concatenate(indices), list(itertools.compress(parts, map(len, indices)))
    with atomic(path) as scratch:
        scratch.mkdir()
        for name, first in Dataset([*filled, *parts][0]).arrays.items():
            with (scratch / f"{name}.npy").open("wb") as file:
                whole = (int(index["length"].sum()), *first.shape[1:])
                header = {"descr": first.dtype.str, "fortran_order": False, "shape": whole}
                np.lib.format.write_array_header_1_0(file, header)
                for folder in filled:
                    file.write(np.load(folder / f"{name}.npy", allow_pickle=False).tobytes())
        _write_index(scratch, index, tasks, origin)


def _write_index(folder: Path, index: np.ndarray, tasks: list[str], origin: dict[str, Any]) -> None:
    manifest = {"format": "unseen-dataset", "version": VERSION, "tasks": tasks, "episodes": len(index)}
    np.save(folder / "episodes.npy", index)
    write_json(folder / "manifest.json", manifest | {"origin": origin, "checksums": _checksums(folder)})


def _checksums(folder: Path) -> dict[str, str]:
    return {path.name: checksum(path) for path in folder.glob("[!.]*.npy")}


@dataclass(frozen=True)
class TrainingSet:
    """The episodes of some datasets. With `levels`, only those of the levels whose numbers are below it."""

    paths: tuple[Path, ...]
    levels: int | None = None

    @property
    def payload(self) -> list[str]:
        """Only the episodes that it holds count, so collecting more levels changes no run that does not use them."""
        return [_digest(path, self.levels, _last_changes(path)) for path in self.paths]

    def __str__(self) -> str:
        return str(self.paths[0] if len(self.paths) == 1 else self.paths[0].parent)


class Mixture:
    """A training set, opened. `index` has a row for each episode, and `parts` says which dataset holds it."""

    def __init__(self, training_set: TrainingSet) -> None:
        self.name, self.datasets = str(training_set), [Dataset(path) for path in training_set.paths]
        tasks = list(dict.fromkeys(task for dataset in self.datasets for task in dataset.tasks))
        numbers, indices = [_below(dataset, training_set.levels) for dataset in self.datasets], []
        for dataset, kept in zip(self.datasets, numbers, strict=True):
            index = dataset.index[kept]
            index["task"] = np.array([tasks.index(task) for task in dataset.tasks])[index["task"]]
            indices.append(index)
        self.index, self._numbers = np.concatenate(indices), np.concatenate(numbers)
        self.parts = np.repeat(np.arange(len(numbers)), list(map(len, numbers)))
        self.origin = {"parts": [dataset.origin for dataset in self.datasets], "levels": training_set.levels}

    def repeat_lone_episodes(self) -> list[str]:
        """List twice the episodes of each task that has only one of each level, and return those tasks."""
        plain, repeated = ~self.index["detours"], []
        rows = np.arange(len(self.index))
        for part, task in sorted({*zip(self.parts[plain].tolist(), self.index["task"][plain].tolist(), strict=True)}):
            own = np.flatnonzero(plain & (self.parts == part) & (self.index["task"] == task))
            if len(set(self.index["level"][own])) == len(own):
                rows = np.concatenate([rows, own])
                repeated.append(self[own[0]].task)
        self.index, self._numbers, self.parts = self.index[rows], self._numbers[rows], self.parts[rows]
        return repeated

    def __getitem__(self, number: int) -> Episode:
        return self.datasets[self.parts[number]][self._numbers[number]]


def _below(dataset: Dataset, levels: int | None) -> np.ndarray:
    return np.arange(len(dataset)) if levels is None else np.flatnonzero(dataset.index["level"] < levels)


def _last_changes(path: Path) -> tuple[tuple[int, int, int], ...]:
    return tuple((each.st_ino, each.st_size, each.st_ctime_ns) for each in map(Path.stat, sorted(path.glob("*"))))


@functools.lru_cache(maxsize=256)
def _digest(path: Path, levels: int | None, last_changes: object) -> str:
    """The arrays are read again only when a file has changed."""
    dataset = Dataset(path)
    kept = _below(dataset, levels)
    digest, end = hashlib.sha256(dataset.index[kept].tobytes()), dataset.ends[kept].max(initial=0)
    for name, array in dataset.arrays.items():
        digest.update(f"{name} {array.dtype} {array.shape[1:]}".encode())
        digest.update(np.ascontiguousarray(array[:end]).data)
    return digest.hexdigest()
