"""One run of an ablation: its data, its model, its evaluation and its seed. `sweep` varies any of their settings.

    base = Experiment.of(study)
    runs = sweep(base, seed=[0, 1, 2], dropout=[0.0, 0.2])

Runs are stored under their keys in artifacts/minihack/shared, so one that several ablations need trains once.
"""

import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unseen.config.loading import replace_settings
from unseen.config.seeds import LEVELS_PER_SEED, SPLIT_SIZE
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError, suggest
from unseen.fingerprints import fingerprint
from unseen.in_context.agents import BUILT_IN
from unseen.in_context.checkpoints import read_config
from unseen.in_context.collection import Collection, collect_all
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.data import experts_of, planned
from unseen.in_context.minihack.layout import (
    MODELS,
    check_minihack,
    dataset_path,
    evaluation_spec,
    levels_needed,
    stage_path,
)
from unseen.in_context.minihack.recipe import GlyphConfig
from unseen.in_context.minihack.settings import MiniHackData, MiniHackEvaluation
from unseen.in_context.scores import EvaluationRun, is_evaluated, run_evaluation, summarize
from unseen.in_context.store import Dataset
from unseen.in_context.task_lists import check_tasks
from unseen.in_context.training import TrainingRun, cost, is_trained, sequences_of, train
from unseen.pipeline.jobs import Job
from unseen.pipeline.keys import run_key
from unseen.pipeline.runs import Phase, sweep
from unseen.pipeline.workspace import Workspace

BASELINES = ("homing", "hashmap", "random")  # They play beside every ablation.
_REDRAWN_UPDATES = 2000  # The most whose batches are drawn again, to be measured.
_OWN = ("seed", "shots", "on_training_tasks")
_PREFIXES = {"model": "", "data": "train_", "evaluation": "test_"}  # Data and evaluation both have `levels`.


def parameter_count(experiment: "Experiment") -> float:
    return read_config(experiment.checkpoint)["parameters"]


@dataclass(frozen=True)
class Experiment:
    """Train a model on some data, and play unseen tasks with it. A built-in agent only plays."""

    workspace: Workspace = field(compare=False, repr=False)
    agent: str
    model: GlyphConfig  # Its architecture, its training sequences and its optimizer.
    data: MiniHackData
    evaluation: MiniHackEvaluation
    shots: int = 1
    seed: int = 0
    on_training_tasks: bool = False  # Whether it plays new levels of those, in place of the evaluation's tasks.
    measure: Callable[["Experiment"], float] = field(default=parameter_count, compare=False, repr=False)
    _measured: dict[Any, float] = field(default_factory=dict, compare=False, repr=False)  # Its copies share it.

    @classmethod
    def of(
        cls, workspace: Workspace, agent: str | None = None, measure: Callable[["Experiment"], float] = parameter_count
    ) -> Self:
        """The run from which every ablation starts, as `minihack.ablations` describes it.

        `measure` takes a trained experiment and gives the column `measured`: evidence that a setting reached training.
        """
        study, ablations = workspace.params.minihack, workspace.params.minihack.ablations
        check_minihack(study)
        agent = agent or ablations.model
        if agent not in MODELS:
            raise UnseenError(f"unknown model '{agent}'. {suggest(agent, MODELS)}")
        shorter = {name: getattr(ablations, name) for name in ("steps", "context", "episodes_per_sequence")}
        if agent == "transformer":  # Its long memory must leave room for a demonstration.
            shorter["memory"] = min(study.transformer.memory, max(ablations.context // 4, 1))
        model = replace_settings(getattr(study, agent), **shorter)
        evaluation = replace_settings(study.evaluation, tasks=ablations.tasks)
        return cls(workspace, agent, model, study.data, evaluation, measure=measure)

    def settings(self) -> dict[str, Any]:
        """Every name that `replace` takes, with its present value."""
        found = {name: getattr(self, name) for name in ("agent", *_OWN)}
        for section, prefix in _PREFIXES.items():
            found |= {prefix + name: value for name, value in dataclasses.asdict(getattr(self, section)).items()}
        del found["train_surveyed_levels"]  # No run depends on it.
        return found

    def replace(self, **settings: Any) -> Self:
        """A checked copy. The model's settings have their names in params.yaml, such as `dropout`.

        Those of the data start with `train_`, and those of the evaluation with `test_`, as in `train_levels`.
        Another `agent` is a built-in one, or another model with its own settings.
        """
        agent, model = settings.pop("agent", self.agent), self.model
        if agent not in (*MODELS, *BUILT_IN):
            raise UnseenError(f"unknown agent '{agent}'. {suggest(str(agent), (*MODELS, *BUILT_IN))}")
        if agent != self.agent and agent in MODELS:
            model = self.of(self.workspace, agent).model
        changed = dataclasses.replace(self, agent=agent, model=model)
        known = changed.settings()
        for name in settings:
            if name not in known:
                raise UnseenError(f"unknown setting '{name}' for {agent}. {suggest(name, known)}")
        changes: dict[str, Any] = {name: settings[name] for name in _OWN if name in settings}
        for section, prefix in _PREFIXES.items():
            config = getattr(changed, section)
            names = [each.name for each in dataclasses.fields(config) if prefix + each.name in settings]
            changes[section] = replace_settings(config, **{name: settings[prefix + name] for name in names})
        changed = dataclasses.replace(changed, **changes)
        changed._check()
        return changed

    def without(self, *augmentations: str) -> Self:
        """With these shares of the recipe at 0. `unseen` has none of them."""
        return self if self.agent == "unseen" else self.replace(**dict.fromkeys(augmentations, 0.0))

    @property
    def zero_and_one_shot(self) -> dict[int, dict[str, int]]:
        """For `sweep`'s `shots`. With no demonstration most episodes last to the step limit, so fewer are played."""
        fewer = self.workspace.params.minihack.ablations.zero_shot_levels
        return {0: {"shots": 0, "test_levels": fewer}, 1: {"shots": 1}}

    def _check(self) -> None:
        if type(self.shots) is not int or self.shots < 0:
            raise UnseenError(f"shots should be a whole number from 0 up, not {self.shots!r}.")
        seeds = range(SPLIT_SIZE // LEVELS_PER_SEED)
        if type(self.seed) is not int or self.seed not in seeds:
            raise UnseenError(f"seed should be a whole number from 0 to {seeds[-1]}, not {self.seed!r}.")
        check_tasks({"train_tasks": self.data.tasks}, {"test_tasks": self.evaluation.tasks})
        if type(self.on_training_tasks) is not bool:
            raise UnseenError(f"on_training_tasks should be True or False, not {self.on_training_tasks!r}.")
        if self.data.levels < (least := len(self.data.tasks) * levels_needed(self.model)):
            raise UnseenError(f"train_levels should be at least {least}, to fill a sequence in each training task.")

    def phases(self) -> Iterator[Phase]:
        """For `sweep`: the training, and then the evaluation. Data that 05_tasks did not collect is collected first."""
        if self.agent in MODELS:
            if missing := {path: plan for path, plan in self._datasets.items() if not _holds(path, plan)}:
                collect_all(missing, self.workspace.executor, replace=True)
            run, out = self.training, self.checkpoint
            yield "train", {out: Job(functools.partial(train, run, out), is_trained(run, out), cost(run), "ranks")}
        yield (
            "evaluate",
            {
                path: Job(functools.partial(run_evaluation, run, path), is_evaluated(run, path), needs="gpu")
                for path, run in self._evaluations().items()
            },
        )

    def rows(self) -> pd.DataFrame:
        """A row for each test task. Two runs with one `fingerprint` have equal weights, and play by equal settings."""
        facts: dict[str, Any] = {}
        if self.agent in MODELS:
            weights = hashlib.sha256((self.checkpoint / "model.safetensors").read_bytes()).hexdigest()
            play = self.model.temperature, self.model.memory, self.model.context, self.shots, self.on_training_tasks
            if (known := (self.measure, self.checkpoint)) not in self._measured:
                self._measured[known] = self.measure(self)
            facts = {
                "measured": self._measured[known],
                "updates": self.model.steps,
                "fingerprint": fingerprint(weights, play, dataclasses.asdict(self.evaluation)),
            }
        return pd.DataFrame(summarize(run, path) | facts for path, run in self._evaluations().items())

    def sequences(self) -> Iterator[list[Episode]]:
        """The sequences that the model trained on, drawn again in order; at most those of its first 2,000 updates."""
        return sequences_of(self.training, _REDRAWN_UPDATES)

    @property
    def training(self) -> TrainingRun:
        levels = self.data.levels // len(self.data.tasks)
        return TrainingRun(self.agent, self.model, False, self.seed, tuple(self._datasets), levels)

    @functools.cached_property
    def checkpoint(self) -> Path:
        return self._shared / self.training.key / "checkpoint"

    @property
    def _shared(self) -> Path:
        """Outside DVC's view, since several stages write here."""
        return stage_path(self.workspace, "shared")

    @functools.cached_property
    def _datasets(self) -> dict[Path, Collection]:
        """For each task, the study's dataset if one suits these settings, or else a new one that is as large."""
        data, plans, found = self.data, planned(self.workspace), {}
        needed = data.levels // len(data.tasks)
        for task, expert in experts_of(self.workspace, data.tasks, data.expert).items():
            plan = Collection((task,), (0, needed), data.episodes, data.detour_episodes, data.sticky, data.tries)
            usual = dataset_path(self.workspace, task)
            suited = (
                path
                for path, each in plans.items()
                if each.levels[1] >= needed and dataclasses.replace(each, levels=plan.levels) == plan
            )
            path = next(suited, usual)
            levels = max(needed, plans.get(path, plan).levels[1])
            plan = dataclasses.replace(plan, levels=(0, levels), experts=(expert,))
            found[path if _holds(path, plan) else self._shared / "data" / f"{short_name(task)}-{plan.key}"] = plan
        return found

    def _evaluations(self) -> dict[Path, EvaluationRun]:
        trained = self.agent in MODELS
        folder = self.checkpoint.parent if trained else self._shared / self.agent
        runs = {}
        for task in self.data.tasks if self.on_training_tasks else self.evaluation.tasks:
            spec = evaluation_spec(self.evaluation, task, self.seed, demonstrations=max(self.shots, 1))
            run = EvaluationRun(self.agent, self.checkpoint if trained else self.agent, self.shots, spec)
            runs[folder / f"{short_name(task)}-{run_key(spec, self.shots)}.json"] = run
        return runs


def _holds(path: Path, plan: Collection) -> bool:
    try:
        return Dataset(path).origin.get("key") == plan.key
    except UnseenError:
        return False


def recipe_steps(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """For `sweep`: the settings on the way from `paper` to `transformer`, each of which keeps the changes before it.

    A step is named after its first switch, and one that changes nothing is left out. The last takes all that is left.
    """
    first, last = (dataclasses.asdict(Experiment.of(workspace, agent).model) for agent in ("paper", "transformer"))
    steps, reached = {"paper": first | {"agent": "paper"}}, first
    for switches in workspace.params.minihack.ablations.recipe:
        if (changed := reached | {name: last[name] for name in switches}) not in (reached, last):
            steps[switches[0]], reached = changed | {"agent": "transformer"}, changed
    return steps | {"transformer": last | {"agent": "transformer"}}


def check_ablation(runs: pd.DataFrame, rising: str | None = None) -> None:
    """Raise unless the sweep's `setting` reached training: no two settings of a seed may give the same agent.

    `rising` says in words what `measured` counts, if it must also rise from each setting to the next.
    """
    if runs["setting"].nunique() < 2:
        raise UnseenError("an ablation compares at least two different settings.")
    for _, rows in runs.drop_duplicates(["seed", "setting"]).groupby("seed"):
        settings = rows.to_dict("records")
        for first, second in itertools.combinations(settings, 2):
            if first["fingerprint"] == second["fingerprint"]:
                raise UnseenError(
                    f"this ablation changes nothing: {first['setting']} and {second['setting']} gave the same "
                    "weights. Remove one, or undo the setting in params.yaml that makes them equal."
                )
        for first, second in itertools.pairwise(settings):
            if rising and first["measured"] >= second["measured"]:
                raise UnseenError(
                    f"this ablation does not reach training: the {rising} came to {first['measured']:g} at "
                    f"{first['setting']}, and {second['measured']:g} at {second['setting']}. "
                    "Set them further apart, or raise minihack.ablations.steps."
                )


def ablation_table(name: str, base: Experiment, runs: pd.DataFrame) -> pd.DataFrame:
    """A sweep's rows as those of ablations.csv, with the baselines, which play `base`'s tasks on the same seeds."""
    seeds, stickiness = (runs[column].unique().tolist() for column in ("seed", "sticky"))
    baselines = sweep(base, seed=seeds, agent=BASELINES, test_sticky=stickiness).assign(setting="baseline")
    table = pd.concat([runs.assign(setting=runs["setting"].map(str)), baselines], ignore_index=True)
    table = table.assign(ablation=name).drop(columns=["fingerprint", "test_sticky"])
    first = ["ablation", "setting", "seed", "agent"]
    return table[[*first, *table.columns.drop(first)]].sort_values("seed", kind="stable", ignore_index=True)
