"""How collection's speed and training's memory change with more cores, or ten times the levels."""

import dataclasses
import functools
import threading
import time
from pathlib import Path

import psutil

from unseen.config.schema import MiniHack
from unseen.config.workspace import Executor
from unseen.files import write_text
from unseen.in_context.collection import Collection, collect
from unseen.in_context.training import TrainingRun, train
from unseen.pipeline.jobs import Job
from unseen.pipeline.runs import run_jobs

LEVELS = 60
_UPDATES = 300  # Enough to read most of the larger dataset.


def collection_rates(study: MiniHack, scratch: Path) -> tuple[float, float]:
    """Levels a second on one core, over ten times LEVELS and over LEVELS."""
    many, few = (levels / _collected(study, scratch, levels)[1] for levels in (10 * LEVELS, LEVELS))
    return many, few


def parallel_rates(study: MiniHack, scratch: Path) -> tuple[float, float, bool]:
    """Levels a second on two cores, with the start of their processes, and on one; and whether the files agree."""
    (one, slow), (two, fast) = _collected(study, scratch, 10 * LEVELS), _collected(study, scratch, 10 * LEVELS, 2)
    first, second = ({path.name: path.read_bytes() for path in folder.iterdir()} for folder in (one, two))
    return 10 * LEVELS / fast, 10 * LEVELS / slow, first == second


def training_memory(study: MiniHack, scratch: Path) -> tuple[float, float]:
    """Peak megabytes of a fresh process that trains on each. Mapped files are left out: the system can drop them."""
    peaks = []
    for levels in (10 * LEVELS, LEVELS):
        settings, out = dataclasses.replace(study.unseen, steps=_UPDATES), scratch / f"trained-{levels}"
        run = TrainingRun("unseen", settings, False, 0, (_collected(study, scratch, levels)[0],))
        run_jobs("train", [Job(functools.partial(_train_watched, run, out))])
        peaks.append(float((out / "peak").read_text()) / 1e6)
    return peaks[0], peaks[1]


@functools.cache
def _collected(study: MiniHack, scratch: Path, levels: int, workers: int = 1) -> tuple[Path, float]:
    """A dataset of the first training task, and the seconds that it took."""
    data, start = study.data, time.perf_counter()
    plan = Collection(data.tasks[:1], (0, levels), data.episodes, data.detour_episodes, data.sticky, data.tries)
    return collect(plan, scratch / f"levels-{levels}-on-{workers}", Executor(workers)).path, time.perf_counter() - start


def _train_watched(run: TrainingRun, out: Path) -> None:
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.is_set():
            memory = psutil.Process().memory_info()
            peak = max(peak, memory.rss - memory.shared)
            done.wait(0.02)

    threading.Thread(target=watch, daemon=True).start()
    train(run, out)
    done.set()
    write_text(out / "peak", str(peak))
