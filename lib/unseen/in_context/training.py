"""Training by cross-entropy on the expert's actions. A killed run resumes, to the same weights."""

import functools
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from unseen.config.schema import ModelConfig, UnseenConfig
from unseen.config.seeds import derive_seed
from unseen.config.workspace import Executor
from unseen.errors import UnseenError
from unseen.in_context.batches import TrainingConfig
from unseen.in_context.checkpoints import build_model, keep, load_checkpoint, read_config, resume, save_checkpoint
from unseen.in_context.episodes import Episode
from unseen.in_context.store import Mixture
from unseen.in_context.updates import Updater
from unseen.pipeline.devices import precision
from unseen.pipeline.jobs import Job, current_compute, report_share
from unseen.pipeline.runs import run_jobs
from unseen.provenance import code_fingerprint, fingerprint, versions

_WARM_UP = 0.05  # The share of steps over which the learning rate rises.
_LOG_POINTS = 100


@dataclass(frozen=True)
class TrainingRun:
    agent: str
    settings: ModelConfig
    single: bool  # The control: one episode in a sequence, and as many labelled episodes in a batch.
    seed: int
    datasets: tuple[Path, ...]
    levels: int | None = None  # The most that it may use of each dataset.

    @property
    def key(self) -> str:
        data = Mixture(self.datasets, self.levels).origin
        settings = asdict(self.settings)
        return fingerprint(self.agent, settings, self.single, self.seed, data["key"], code_fingerprint(__name__))


def is_trained(run: TrainingRun, out: Path) -> bool:
    try:
        return read_config(out)["origin"].get("key") == run.key and load_checkpoint(out) is not None
    except UnseenError:
        return False


def train(run: TrainingRun, out: Path, save_every: float = 10.0) -> None:
    """Train into the checkpoint `out`, keeping a state to resume from every `save_every` seconds.

    Where a state takes over a third of a second to write, it is kept as much less often. Only the first rank writes.
    """
    torch.set_num_threads(1)  # Runs share the cores, and sums come out the same on any number of them.
    torch.manual_seed(derive_seed("weights", run.seed))
    settings, dataset, model = run.settings, Mixture(run.datasets, run.levels), build_model(run.settings)
    updater, state = Updater(model), out.with_name(f".{out.name}.{run.key}.resume")
    syllabus, rank = TrainingConfig(model, dataset, run.single, run.seed, updater.share), updater.share.rank
    history, redrawn = resume(state, model, updater.optimizers) or (list[tuple[float, float]](), 0)
    steps, due = range(len(history), settings.steps), time.monotonic() + save_every
    batches = syllabus.read(steps, current_compute().loaders, pinned=updater.device.type == "cuda")
    for step, (lessons, again) in zip(steps, batches, strict=True):
        if settings.dropout:  # Each step seeds itself, so a resumed run needs no generator's state.
            torch.manual_seed(derive_seed("dropout", run.seed, step, rank))
        history.append(updater.learn(lessons, learning_rate(settings, step)))
        redrawn += again
        if not math.isfinite(history[-1][0]):
            raise UnseenError(f"{run.agent} diverged at step {step}. Lower its learning_rate.")
        report_share(step / settings.steps)
        if not rank and (start := time.monotonic()) >= due:
            keep(state, model, updater.optimizers, [history, redrawn])
            due = time.monotonic() + save_every * max(1, 3 * (time.monotonic() - start))
    if rank:
        return
    origin = {
        "key": run.key,
        "seed": run.seed,
        "single": run.single,
        "dataset": dataset.origin,
        "code": code_fingerprint(__name__),
        "versions": versions(),
        "compute": {"device": updater.device.type, "precision": precision(), "ranks": updater.share.ranks},
    }
    save_checkpoint(out, run.agent, model.cpu(), origin, _log(history) | {"redrawn": redrawn})
    for leftover in out.parent.glob(f".{out.name}.*.resume"):
        leftover.unlink(missing_ok=True)


def learning_rate(settings: ModelConfig, step: int) -> float:
    """A short linear rise, under a cosine from the first rate to the final one."""
    share = (1 + math.cos(math.pi * step / max(settings.steps - 1, 1))) / 2
    rate = settings.final_learning_rate + (settings.learning_rate - settings.final_learning_rate) * share
    return rate * min(1.0, (step + 1) / (_WARM_UP * settings.steps))


def sequences_of(run: TrainingRun, updates: int) -> Iterator[list[Episode]]:
    """The sequences of the run's first `updates`, in order."""
    syllabus = TrainingConfig(build_model(run.settings), Mixture(run.datasets, run.levels), run.single, run.seed)
    for step in range(min(run.settings.steps, updates)):
        yield from syllabus.draw(step)[0]


def _log(history: list[tuple[float, float]]) -> dict[str, list[float]]:
    spans = np.array_split(np.array(history), min(_LOG_POINTS, len(history)))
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
    curves = []
    for config in map(read_config, checkpoints):
        run = {"agent": config["agent"], "seed": config["origin"]["seed"], "parameters": config["parameters"]}
        curves.append(pd.DataFrame(run | config["log"]))
    return pd.concat(curves)[["agent", "seed", "step", "loss", "accuracy", "parameters", "redrawn"]]
