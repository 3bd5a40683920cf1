"""How a text agent's result is stored, and known to be current."""

import functools
import gc
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from safetensors.numpy import load_file, save

from unseen.config.workspace import Executor
from unseen.errors import UnseenError
from unseen.files import atomic, read_manifest, write_json
from unseen.pipeline.jobs import Job
from unseen.pipeline.runs import run_jobs
from unseen.provenance import code_fingerprint, fingerprint

VERSION = 1
Result = dict[str, Any]


class Terms(Protocol):
    """The games that a run plays."""

    @property
    def name(self) -> str: ...

    @property
    def seed(self) -> int: ...

    @property
    def origin(self) -> dict[str, Any]:
        """For the reader of a result."""

    @property
    def identity(self) -> list[object]:
        """All that a result depends on, as JSON."""


@dataclass(frozen=True)
class Run:
    agent: str
    tuning: str
    environment: Terms
    work: functools.partial[Result]  # Takes the environment.
    settings: Any  # All else that the result depends on, as JSON.
    cost: float = 1.0
    heavy: bool = False

    @property
    def key(self) -> str:
        return fingerprint(self.settings, self.environment.identity, code_fingerprint(self.work.func.__module__))

    def path(self, folder: Path) -> Path:
        return folder / f"{self.agent}-{self.tuning}" / self.environment.name / f"seed-{self.environment.seed}"


def run_all(folder: Path, runs: Sequence[Run], executor: Executor, label: str = "") -> None:
    """Do each run whose result is missing or out of date, and then list the stage's runs in its manifest."""
    jobs = [
        Job(functools.partial(_run, run, run.key, folder), _is_done(run, folder), run.cost, "gpu", run.heavy)
        for run in runs
    ]
    run_jobs(label or folder.name, jobs, executor)
    listed = [run.path(Path()).as_posix() for run in runs]
    write_json(folder / "manifest.json", {"format": "unseen-runs", "version": VERSION, "runs": listed})


def read_results(folder: Path) -> list[Result]:
    paths = [folder / name for name in read_manifest(folder / "manifest.json", "runs", VERSION)["runs"]]
    return [_read(path) | {"path": path} for path in paths]


def word_vectors(result: Result) -> Any:
    """(probes, words, width)"""
    return load_file(result["path"] / "words.safetensors")["vectors"].astype("float32")


def _read(path: Path) -> Result:
    return read_manifest(path / "result.json", "text-result", VERSION)


def _is_done(run: Run, folder: Path) -> bool:
    try:
        return _read(run.path(folder)).get("key") == run.key
    except UnseenError:
        return False


def _run(run: Run, key: str, folder: Path) -> None:
    torch.set_num_threads(1)  # So that results do not depend on the number of cores.
    gc.collect()  # The last run may have left gigabytes in a cycle.
    environment = run.environment
    result = run.work(environment)
    origin = {"agent": run.agent, "tuning": run.tuning, "seed": environment.seed}
    origin |= {"key": key, "settings": run.settings} | environment.origin
    with atomic(run.path(folder)) as scratch:
        words, encoder = result.pop("words", None), result.pop("encoder", None)
        write_json(scratch / "result.json", {"format": "unseen-text-result", "version": VERSION} | origin | result)
        if words is not None:
            (scratch / "words.safetensors").write_bytes(save({"vectors": np.asarray(words, "float16")}))
        if encoder is not None:
            encoder.save(scratch / "encoder")
