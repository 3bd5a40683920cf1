"""How a text agent's result is stored, and known to be current."""

import functools
import gc
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from safetensors.numpy import load_file, save

from unseen.files import atomic, has_key, read_manifest, write_json
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job
from unseen.pipeline.keys import run_key

VERSION = 1
Result = dict[str, Any]


class Environment(Protocol):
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
    """One agent, trained and scored in one environment with one seed."""

    agent: str
    tuning: str
    environment: Environment = field(compare=False)  # It counts by its identity.
    work: functools.partial[Result] = field(compare=False)  # Takes the environment. It counts by its code.
    settings: Any  # All else that the result depends on, as JSON.
    cost: float = field(default=1.0, compare=False)
    heavy: bool = field(default=False, compare=False)

    @property
    def key(self) -> str:
        return run_key(self, self.environment.identity, self.work.func)

    def path(self, folder: Path) -> Path:
        return folder / f"{self.agent}-{self.tuning}" / self.environment.name / f"seed-{self.environment.seed}"


def run_jobs_of(folder: Path, runs: Sequence[Run]) -> dict[Path, Job]:
    """A phase of a sweep: a job for each run, which is done if its stored result is current."""
    jobs = {}
    for run in runs:
        path, key = run.path(folder), run.key
        done = has_key(path / "result.json", "text-result", VERSION, key)
        jobs[path] = Job(functools.partial(_run, run, key, folder), done, run.cost, "gpu", run.heavy)
    return jobs


def write_run_list(folder: Path, runs: Iterable[str]) -> None:
    """List the runs that later stages read, by their paths from `folder`. Any others there are left from before."""
    listed = list(dict.fromkeys(runs))
    write_json(folder / "manifest.json", {"format": "unseen-runs", "version": VERSION, "runs": listed})


def run_all(folder: Path, runs: Sequence[Run], executor: Executor, label: str = "") -> None:
    """Do each run whose result is missing or out of date, and then list them all."""
    run_jobs(label or folder.name, list(run_jobs_of(folder, runs).values()), executor)
    write_run_list(folder, [run.path(Path()).as_posix() for run in runs])


def read_result(path: Path) -> Result:
    return read_manifest(path / "result.json", "text-result", VERSION, agent=str, seed=int) | {"path": path}


def read_results(folder: Path) -> list[Result]:
    """The results of the runs that a stage listed."""
    listed = read_manifest(folder / "manifest.json", "runs", VERSION, runs=list[str])["runs"]
    return [read_result(folder / name) for name in listed]


def word_vectors(result: Result) -> Any:
    """(probes, words, width)"""
    return load_file(result["path"] / "words.safetensors")["vectors"].astype("float32")


def _run(run: Run, key: str, folder: Path) -> None:
    import torch  # Slow, and reading results needs none of it.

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
