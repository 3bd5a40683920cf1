"""A text agent's run, and how its result is stored and read."""

import gc
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from safetensors.numpy import load_file, save

from unseen.files import atomic, has_key, read_manifest, write_json
from unseen.pipeline.jobs import Job, Needs
from unseen.pipeline.keys import Run
from unseen.text.hub import Model
from unseen.text.perturbations import Perturbations
from unseen.text.play import Perturb

VERSION = 1
Result = dict[str, Any]


class Games(Protocol):
    """What a run plays."""

    @property
    def name(self) -> str: ...

    @property
    def cache(self) -> Path: ...

    @property
    def origin(self) -> dict[str, Any]:
        """For the reader of a result."""


@dataclass(frozen=True, kw_only=True)
class TextRun(Run):
    """One agent, trained and scored on some games with one seed. A subclass adds its settings, and `compute`."""

    name: str  # The agent's, in the tables.
    games: Games
    seed: int
    finetuned: bool = False  # Whether its encoder was fine-tuned, in this run or in another.
    perturbations: Perturbations | None = None  # If it plays perturbed text.
    relative_cost: float = field(default=1.0, compare=False)
    heavy: bool = field(default=False, compare=False)  # In memory.

    needs: ClassVar[Needs] = "gpu"

    def compute(self) -> Result:
        """JSON, but for `words`, which is an array, and `encoder`, which is a language model. Both are optional."""
        raise NotImplementedError

    def perturb(self, perturbation: str) -> Perturb | None:
        return self.perturbations.by(perturbation) if self.perturbations and perturbation != "none" else None

    @property
    def cost(self) -> float:
        return self.relative_cost

    @property
    def labels(self) -> dict[str, Any]:
        return {"seed": self.seed, "agent": self.name, "tuning": "finetuned" if self.finetuned else "fixed"}

    @property
    def path(self) -> Path:
        """Of its result, from the folder of its stage."""
        return Path(f"{self.name}-{self.labels['tuning']}", self.games.name, f"seed-{self.seed}")

    def job(self, out: Path) -> Job:
        return replace(super().job(out), heavy=self.heavy)

    def is_stored(self, out: Path, key: str) -> bool:
        return has_key(out / "result.json", "text-result", VERSION, key)

    def write(self, out: Path, key: str) -> None:
        torch.set_num_threads(1)  # So that results do not depend on the number of cores.
        gc.collect()  # The last run may have left gigabytes in a cycle.
        result = self.compute()
        header = {"format": "unseen-text-result", "version": VERSION, "key": key, "settings": self._settings()}
        with atomic(out) as scratch:
            words, encoder = result.pop("words", None), result.pop("encoder", None)
            write_json(scratch / "result.json", header | self.labels | self.games.origin | result)
            if words is not None:
                (scratch / "words.safetensors").write_bytes(save({"vectors": np.asarray(words, "float16")}))
            if encoder is not None:
                encoder.save(scratch / "encoder")

    def _settings(self) -> dict[str, Any]:
        """The fields that a subclass adds, for the reader of a result."""
        settings: dict[str, Any] = {"precision": self.precision}
        if self.perturbations:
            settings["perturbations"] = self.perturbations.payload
        for name in {each.name for each in fields(self)} - {each.name for each in fields(TextRun)}:
            value: Any = getattr(self, name)
            if isinstance(value, Model):
                settings |= {name: value.name, "revision": value.payload}
            else:
                settings[name] = asdict(value) if is_dataclass(type(value)) else value
        return settings


def write_run_list(folder: Path, runs: Iterable[str]) -> None:
    """List the runs that later stages read, by their paths from `folder`. Any others there are left from before."""
    listed = list(dict.fromkeys(runs))
    write_json(folder / "manifest.json", {"format": "unseen-runs", "version": VERSION, "runs": listed})


def read_result(path: Path) -> Result:
    return read_manifest(path / "result.json", "text-result", VERSION, agent=str, seed=int) | {"path": path}


def read_results(folder: Path) -> list[Result]:
    """The results of the runs that a stage listed."""
    listed = read_manifest(folder / "manifest.json", "runs", VERSION, runs=list[str])["runs"]
    return [read_result(folder / name) for name in listed]


def word_vectors(result: Result) -> Any:
    """(probes, words, width)"""
    return load_file(result["path"] / "words.safetensors")["vectors"].astype("float32")
