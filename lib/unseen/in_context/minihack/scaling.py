"""The part `scaling`: a recipe's learning curve, from the snapshots of one long run."""

import functools
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unseen.config.loading import replace_settings
from unseen.envs.tasks import short_name
from unseen.in_context.decoding import TrainedModel
from unseen.in_context.evaluation import EvaluationRun, summarize
from unseen.in_context.minihack.accuracy import accuracies
from unseen.in_context.minihack.experiment import Experiment
from unseen.in_context.minihack.study import check_minihack, check_scaling, evaluation_spec
from unseen.in_context.training import snapshot_path
from unseen.pipeline.workspace import Workspace


@dataclass(frozen=True)
class LearningCurve(Experiment):
    """Each of its `snapshots` plays with one demonstration and with none. It may play a task that it trains on."""

    columns = (
        *("seed", "recipe", "training_tasks", "levels", "updates", "sequences", "task", "trained_on", "shots"),
        *("success", "return", "accuracy", "accuracy_gain", "split", "sticky", "played_levels", "step_limit"),
    )

    @classmethod
    def of_recipe(cls, workspace: Workspace, recipe: str, tasks: tuple[str, ...], seed: int) -> Self:
        """`paper` as the section `scaling` has it, or `transformer` as the MiniHack study trains it."""
        study, scaling = workspace.params.minihack, workspace.params.scaling
        check_minihack(study)
        check_scaling(study, scaling)
        model, data = study.transformer, replace(study.data, tasks=tasks)
        if recipe == "paper":
            plain = {"levels": scaling.levels, "episodes": scaling.episodes, "sticky": scaling.evaluation.sticky}
            model, data = scaling.paper, replace_settings(data, detour_episodes=0, **plain)
        halvings = sorted({max(model.steps >> times, 1) for times in range(scaling.snapshots)})
        return cls(workspace, recipe, model, data, scaling.evaluation, seed=seed, snapshots=tuple(halvings))

    def shortened(self, steps: int, **switches: Any) -> Self:
        """A run of so many updates, with a schedule of its own, and with other settings of the model."""
        return replace(self, model=replace_settings(self.model, **switches | {"steps": steps}), snapshots=(steps,))

    @property
    def finished(self) -> Experiment:
        """The same training, as an experiment that plays the first task with the last weights."""
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        own["evaluation"] = replace(self.evaluation, tasks=self.evaluation.tasks[:1])
        return Experiment(**own)

    def check(self) -> None:
        """Only its first task must be new to it."""
        self.finished.check()

    def rows(self) -> pd.DataFrame:
        """`accuracy` is on an expert's episode, and `accuracy_gain` is what a demonstration before it adds."""
        run = {"recipe": self.agent, "training_tasks": len(self.data.tasks), "levels": self.data.levels}
        rows = []
        for (updates, task), by_shots in self._plays.items():
            spec = by_shots[0].spec
            alone, shown = accuracies(self._snapshot(updates).load(), task, spec.levels, spec.sticky, self.seed)
            facts = {"updates": updates, "sequences": updates * self.model.batch, "accuracy_gain": shown - alone}
            facts |= {"trained_on": task in self.data.tasks, "played_levels": spec.levels}
            for play, accuracy in zip(by_shots, (alone, shown), strict=True):
                scores = summarize(play, self._path(play))
                rows.append(scores | run | facts | {"accuracy": accuracy, "step_limit": spec.step_limit})
        return pd.DataFrame(rows)[list(self.columns)]

    def _snapshot(self, updates: int) -> TrainedModel:
        return TrainedModel(snapshot_path(self.checkpoint, updates), type(self.model))

    def _path(self, run: EvaluationRun) -> Path:
        return self._shared / "scores" / f"{short_name(run.spec.task.name)}-seed-{self.seed}-{run.key}.json"

    @functools.cached_property
    def _plays(self) -> dict[tuple[int, str], list[EvaluationRun]]:
        specs = {task: evaluation_spec(self.evaluation, task, self.seed) for task in self.evaluation.tasks}
        return {
            (updates, task): [
                EvaluationRun(self.agent, self._snapshot(updates), shots, spec, precision=self._precision)
                for shots in (0, 1)
            ]
            for updates in self.snapshots
            for task, spec in specs.items()
        }

    @functools.cached_property
    def _evaluations(self) -> dict[Path, EvaluationRun]:
        return {self._path(run): run for runs in self._plays.values() for run in runs}
