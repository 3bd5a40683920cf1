"""Training by cross-entropy on the expert's actions. A killed run resumes, to the same weights."""

import functools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from unseen.config.seeds import derive_seed
from unseen.errors import UnseenError
from unseen.extras.route_follower.settings import UnseenConfig
from unseen.fingerprints import code_fingerprint
from unseen.in_context.batches import Batches
from unseen.in_context.checkpoints import build_model, keep, load_checkpoint, read_config, resume, save_checkpoint
from unseen.in_context.episodes import Episode
from unseen.in_context.models.transformer import Policy
from unseen.in_context.recipe import ModelConfig
from unseen.in_context.store import Mixture
from unseen.in_context.updates import Updater
from unseen.pipeline.devices import precision
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job, current_compute, report_share
from unseen.pipeline.keys import run_key
from unseen.provenance import versions

_WARM_UP = 0.05  # The share of steps over which the learning rate rises.
_LOG_POINTS = 100


@dataclass(frozen=True)
class Monitor:
    """Where a run logs its progress through DVCLive. It changes no weight."""

    folder: Path
    validate: Callable[[Policy], float] | None = None  # Gives a success rate. It must be importable, like a job.
    every: int = 400  # Updates between validations. The last update is always followed by one.


@dataclass(frozen=True)
class TrainingRun:
    """Everything that decides a checkpoint."""

    agent: str
    settings: ModelConfig
    single: bool  # The control: one episode in a sequence, and as many labelled episodes in a batch.
    seed: int
    datasets: tuple[Path, ...]
    levels: int | None = None  # The most that it may use of each dataset.
    source: str = ""  # A user's FILE.py:CLASS, in place of the transformer's layers.
    monitor: Monitor | None = field(default=None, compare=False)
    snapshots: tuple[int, ...] = ()  # After each of these numbers of updates, it keeps a checkpoint too.

    @property
    def key(self) -> str:
        return run_key(self)


def snapshot_path(out: Path, updates: int) -> Path:
    return out.parent / "snapshots" / f"{out.name}-{updates}"


def is_trained(run: TrainingRun, out: Path) -> bool:
    key, paths = run.key, [out, *(snapshot_path(out, updates) for updates in run.snapshots)]
    try:
        whole = all(read_config(path)["origin"].get("key") == key for path in paths)
        return whole and load_checkpoint(out, run.source) is not None
    except UnseenError:
        return False


def train(run: TrainingRun, out: Path, save_every: float = 10.0) -> None:
    """Train into the checkpoint `out`, keeping a state to resume from every `save_every` seconds.

    Where a state takes over a third of a second to write, it is kept as much less often. Only the first rank writes.
    """
    torch.set_num_threads(1)  # Runs share the cores, and sums come out the same on any number of them.
    key = run.key  # It may read a user's file, so it comes before the seed.
    torch.manual_seed(derive_seed("weights", run.seed))
    settings, dataset, model = run.settings, Mixture(run.datasets, run.levels), build_model(run.settings, run.source)
    updater, state = Updater(model), out.with_name(f".{out.name}.{key}.resume")
    batches, rank = Batches(model, dataset, run.single, run.seed, updater.shard), updater.shard.rank
    history, redrawn, validated = resume(state, model, updater.optimizers) or (list[tuple[float, float]](), 0, {})
    log = _LiveLog(run.monitor, settings.steps, history, validated) if run.monitor and not rank else None
    origin = {
        "key": key,
        "seed": run.seed,
        "single": run.single,
        "dataset": dataset.origin,
        "code": code_fingerprint(__name__),
        "versions": versions(),
        "compute": {"device": updater.device.type, "precision": precision(), "ranks": updater.shard.ranks},
    }
    steps, due = range(len(history), settings.steps), time.monotonic() + save_every
    ahead = batches.read(steps, current_compute().loaders, pinned=updater.device.type == "cuda")
    for step, (micro_batches, again) in zip(steps, ahead, strict=True):
        if settings.dropout or run.source:  # Each step seeds itself, so a resumed run needs no generator's state.
            torch.manual_seed(derive_seed("dropout", run.seed, step, rank))
        history.append(updater.learn(micro_batches, learning_rate(settings, step)))
        redrawn += again
        if not math.isfinite(history[-1][0]):
            raise UnseenError(f"{run.agent} diverged at step {step}. Lower its learning_rate.")
        if log:
            log.update(model)
        if not rank and step + 1 in run.snapshots:
            save_checkpoint(snapshot_path(out, step + 1), run.agent, model, origin, _log(history))
        report_share(step / settings.steps)
        if not rank and (start := time.monotonic()) >= due:
            keep(state, model, updater.optimizers, [history, redrawn, validated])
            due = time.monotonic() + save_every * max(1, 3 * (time.monotonic() - start))
    if rank:
        return
    save_checkpoint(out, run.agent, model.cpu(), origin, _log(history) | {"redrawn": redrawn})
    for leftover in out.parent.glob(f".{out.name}.*.resume"):
        leftover.unlink(missing_ok=True)


class _LiveLog:
    """The curves of a run in progress. `history` and `validated` are the run's own, and are kept with its state.

    DVCLive appends to its files. So a resumed run writes new ones from the start, and changes none that it finds.
    """

    def __init__(
        self, monitor: Monitor, steps: int, history: list[tuple[float, float]], validated: dict[str, float]
    ) -> None:
        from dvclive import Live  # It imports DVC, which takes a second.

        class FilesOnly(Live):
            """Live itself fails in a Git repository with no commit, and would post all runs to Studio as one."""

            def _init_dvc(self) -> None:
                pass

            def _init_studio(self) -> None:
                pass

        self._live = FilesOnly(str(monitor.folder), save_dvc_exp=False, dvcyaml=False)
        self._monitor, self._steps, self._history, self._validated = monitor, steps, history, validated
        self._starts = {int(span[-1]) + 1: int(span[0]) for span in _spans(np.arange(steps))}
        for done in range(1, len(history) + 1):
            self._write(done)

    def update(self, model: Policy) -> None:
        done, validate = len(self._history), self._monitor.validate
        if validate and (done % self._monitor.every == 0 or done == self._steps):
            with torch.random.fork_rng([model.device] if model.device.type == "cuda" else []):
                self._validated[str(done)] = validate(model.eval())
            model.train()
        self._write(done)

    def _write(self, done: int) -> None:
        found = {"validation_success": self._validated[str(done)]} if str(done) in self._validated else {}
        if done in self._starts:
            found["loss"], found["accuracy"] = np.mean(self._history[self._starts[done] : done], axis=0).tolist()
        if found:
            self._live.step = done
            for name, value in found.items():
                self._live.log_metric(name, round(value, 4))
            self._live.make_summary()


def learning_rate(settings: ModelConfig, step: int) -> float:
    """A short linear rise, under a cosine from the first rate to the final one."""
    share = (1 + math.cos(math.pi * step / max(settings.steps - 1, 1))) / 2
    rate = settings.final_learning_rate + (settings.learning_rate - settings.final_learning_rate) * share
    return rate * min(1.0, (step + 1) / (_WARM_UP * settings.steps))


def sequences_of(run: TrainingRun, updates: int) -> Iterator[list[Episode]]:
    """The sequences of the run's first `updates`, in order."""
    batches = Batches(build_model(run.settings, run.source), Mixture(run.datasets, run.levels), run.single, run.seed)
    for step in range(min(run.settings.steps, updates)):
        yield from batches.draw(step)[0]


def _spans(by_step: np.ndarray) -> list[np.ndarray]:
    """The updates that each point of a learning curve averages."""
    return np.array_split(by_step, min(_LOG_POINTS, len(by_step)))


def _log(history: list[tuple[float, float]]) -> dict[str, list[float]]:
    spans = _spans(np.array(history))
    loss, accuracy = np.array([span.mean(axis=0) for span in spans]).round(4).T.tolist()
    return {"step": np.cumsum([len(span) for span in spans]).tolist(), "loss": loss, "accuracy": accuracy}


def train_runs(label: str, runs: Mapping[Path, TrainingRun], executor: Executor) -> None:
    """Train each run whose checkpoint is missing, or was made with other settings, data or code."""
    jobs = [
        Job(functools.partial(train, run, out), is_trained(run, out), cost(run), "ranks") for out, run in runs.items()
    ]
    run_jobs(label, jobs, executor)


def cost(run: TrainingRun) -> float:
    """A rough count of the work, to order jobs and to estimate the time left."""
    settings = run.settings
    tokens = settings.episodes_per_sequence * (1 if isinstance(settings, UnseenConfig) else 2)
    return settings.steps * settings.batch * tokens * settings.layers


def learning_curves(checkpoints: Iterable[Path]) -> pd.DataFrame:
    """The loss and accuracy that each checkpoint logged, with a row for each point."""
    curves = []
    for config in map(read_config, checkpoints):
        run = {"agent": config["agent"], "seed": config["origin"]["seed"], "parameters": config["parameters"]}
        curves.append(pd.DataFrame(run | config["log"]))
    return pd.concat(curves)[["agent", "seed", "step", "loss", "accuracy", "parameters", "redrawn"]]
