"""The curves of training: live through DVCLive, with a quick online score, and afterwards as a table."""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from unseen.config.custom import digest
from unseen.config.seeds import seed_levels
from unseen.in_context.agents import ContextError
from unseen.in_context.checkpoints import read_config
from unseen.in_context.decoding import agent_of
from unseen.in_context.demonstrations import Shown, demonstrations_for
from unseen.in_context.model import Policy
from unseen.in_context.play import score
from unseen.in_context.task import Task
from unseen.in_context.training import History, spans_of


@dataclass(frozen=True)
class Monitor:
    """Where a run logs its progress through DVCLive."""

    folder: Path
    validate: Callable[[Policy], float] | None = None  # Gives a success rate. It must be importable, like a job.
    every: int = 400  # Updates between validations. The last update is always followed by one.

    def start(self, steps: int, history: History, validated: dict[str, float]) -> "LiveLog":
        return LiveLog(self, steps, history, validated)


class LiveLog:
    """The curves of a run in progress. `history` and `validated` are the run's own, and are kept with its state.

    DVCLive appends to its files. So a resumed run writes new ones from the start, and changes none that it finds.
    """

    def __init__(self, monitor: Monitor, steps: int, history: History, validated: dict[str, float]) -> None:
        from dvclive import Live  # It imports DVC, which takes a second.

        class FilesOnly(Live):
            """Live itself fails in a Git repository with no commit, and would post all runs to Studio as one."""

            def _init_dvc(self) -> None:
                pass

            def _init_studio(self) -> None:
                pass

        self._live = FilesOnly(str(monitor.folder), save_dvc_exp=False, dvcyaml=False)
        self._monitor, self._steps, self._history, self._validated = monitor, steps, history, validated
        self._starts = {int(span[-1]) + 1: int(span[0]) for span in spans_of(np.arange(steps))}
        for done in range(1, len(history) + 1):
            self._write(done)

    def update(self, model: Policy) -> None:
        done, validate = len(self._history), self._monitor.validate
        if validate and (done % self._monitor.every == 0 or done == self._steps):
            # Play would compile the blocks again for each new shape, while the other ranks wait.
            gpus = [model.device] if model.device.type == "cuda" else []
            with torch.compiler.set_stance("force_eager"), torch.random.fork_rng(gpus):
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


@dataclass(frozen=True)
class Validation:
    """One episode on each of the seed's first `levels` validation levels, after one demonstration of it."""

    task: Task
    levels: int
    step_limit: int
    sticky: float
    seed: int

    def __call__(self, model: Policy) -> float:
        """The share of episodes solved. It is NaN if a demonstration does not fit the model's context."""
        shown = _shown(self, digest(self.task.name))
        try:
            rows = score(agent_of(model), self.task, shown, 1, self.sticky, self.seed, self.step_limit)
        except ContextError:
            return math.nan
        return sum(row["success"] for row in rows) / len(rows)


@functools.cache
def _shown(validation: Validation, level_file: str) -> Shown:
    levels = seed_levels("validation", validation.seed)[: validation.levels]
    return demonstrations_for(validation.task, levels, 1, validation.sticky, validation.seed)


def learning_curves(checkpoints: Iterable[Path]) -> pd.DataFrame:
    """The loss and accuracy that each checkpoint logged, with a row for each point."""
    curves = []
    for config in map(read_config, checkpoints):
        run = {"agent": config["agent"], "seed": config["origin"]["seed"], "parameters": config["parameters"]}
        run["key"] = config["origin"]["key"]
        curves.append(pd.DataFrame(run | config["log"]))
    return pd.concat(curves)[["agent", "seed", "step", "loss", "accuracy", "parameters", "redrawn", "key"]]
