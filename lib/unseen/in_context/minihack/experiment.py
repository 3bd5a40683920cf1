"""One run of an ablation: its data, its model, its evaluation and its seed. `sweep` varies any of their settings.

    base = Experiment.of(study)
    runs = sweep(base, seed=[0, 1, 2], dropout=[0.0, 0.2])

Runs are stored under their keys in artifacts/minihack/shared, so one that several ablations need trains once.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self, get_args

import pandas as pd

from unseen.config.fields import Flag, Natural, Seed
from unseen.config.loading import replace_settings
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError, suggest
from unseen.files import checksum
from unseen.fingerprints import fingerprint
from unseen.in_context.agents import Player
from unseen.in_context.checkpoints import read_config
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset, TrainingSet
from unseen.in_context.decoding import TrainedModel
from unseen.in_context.episodes import Episode
from unseen.in_context.evaluation import EvaluationRun, summarize
from unseen.in_context.minihack.data import collection, training_tasks
from unseen.in_context.minihack.recipe import GlyphRecipe
from unseen.in_context.minihack.scripts import SCRIPTS
from unseen.in_context.minihack.settings import MiniHackData, MiniHackEvaluation
from unseen.in_context.minihack.study import check_minihack, dataset_path, evaluation_spec, stage_path
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.recipe import SequenceSettings
from unseen.in_context.scheduling import collect_all
from unseen.in_context.settings import Model
from unseen.in_context.task_lists import check_tasks
from unseen.in_context.training import TrainingRun
from unseen.pipeline.experiments import BaseExperiment
from unseen.pipeline.functions import function_key
from unseen.pipeline.keys import run_key
from unseen.pipeline.runs import Phase, sweep
from unseen.pipeline.workspace import Workspace

MODELS = get_args(get_args(Model)[0])
BASELINES = ("homing", "hashmap", "random")  # They play beside every ablation.
_REDRAWN_UPDATES = 2000  # The most whose batches are drawn again, to be measured.


def parameter_count(experiment: "Experiment") -> float:
    return read_config(experiment.checkpoint)["parameters"]


@dataclass(frozen=True)
class Experiment(BaseExperiment):
    """Train a model on some data, and play unseen tasks with it. A script only plays.

    The model's settings have their names in params.yaml, such as `dropout`. Those of the data start with `train_`, and
    those of the evaluation with `test_`, as in `train_levels`.
    """

    agent: str
    model: SequenceSettings  # Its architecture, its training sequences and its optimizer.
    data: MiniHackData
    evaluation: MiniHackEvaluation
    shots: Natural = 1
    seed: Seed = 0
    on_training_tasks: Flag = False  # Whether it plays new levels of those, in place of the evaluation's tasks.
    snapshots: tuple[int, ...] = field(default=(), kw_only=True)  # The updates after which it keeps a checkpoint too.
    measure: Callable[["Experiment"], float] = field(default=parameter_count, compare=False, repr=False)
    _measured: dict[Any, float] = field(default_factory=dict, compare=False, repr=False)  # Its copies share it.

    sections: ClassVar[dict[str, str]] = {"model": "", "data": "train_", "evaluation": "test_"}
    fixed = ("measure", "_measured", "snapshots", "train_surveyed_levels")
    columns: ClassVar[tuple[str, ...]] = (
        *("seed", "agent", "task", "shots", "return", "success", "steps", "split", "sticky", "levels", "episodes"),
        *("distinct_maps", "skipped_levels", "not_run", "measured", "updates", "fingerprint"),
    )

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

    def replace(self, **settings: Any) -> Self:
        """A checked copy. Another `agent` is a script, or another model with its own settings."""
        if (agent := settings.get("agent", self.agent)) in MODELS and agent != self.agent:
            model = self.of(self.workspace, agent).model
            return dataclasses.replace(self, agent=agent, model=model).replace(**settings)
        return super().replace(**settings)

    def check(self) -> None:
        if self.agent not in (agents := (*MODELS, *SCRIPTS)):
            raise UnseenError(f"unknown agent '{self.agent}'. {suggest(self.agent, agents)}")
        check_tasks(MiniHackTask, {"train_tasks": self.data.tasks}, {"test_tasks": self.evaluation.tasks})
        if self.data.levels < (least := len(self.data.tasks) * self.model.levels_needed):
            raise UnseenError(f"train_levels should be at least {least}, to fill a sequence in each training task.")

    def without(self, *augmentations: str) -> Self:
        """With these shares of the recipe at 0, where the model has them."""
        return self.switched(**dict.fromkeys(augmentations, 0.0))

    def switched(self, **switches: Any) -> Self:
        """As `replace`, but a hand-designed model is spared the switches that only a recipe has."""
        lacking = {each.name for each in dataclasses.fields(GlyphRecipe) if not hasattr(self.model, each.name)}
        return self.replace(**{name: value for name, value in switches.items() if name not in lacking})

    @property
    def zero_and_one_shot(self) -> dict[int, dict[str, int]]:
        """For `sweep`'s `shots`. With no demonstration most episodes last to the step limit, so fewer are played."""
        fewer = self.workspace.params.minihack.ablations.zero_shot_levels
        return {0: {"shots": 0, "test_levels": fewer}, 1: {"shots": 1}}

    @property
    def key(self) -> str:
        params = self.workspace.params
        expert = (params.e3b, params.minihack.data.levels) if self.data.expert == "e3b" else None
        return run_key(self, self._precision, expert, function_key(self.measure))

    def phases(self) -> Iterator[Phase]:
        """For `sweep`: the training, and then the evaluation. Data that 05_tasks did not collect is collected first."""
        if self.agent in MODELS:
            if missing := {path: plan for path, plan in self._datasets.items() if not _covers(path, plan)}:
                collect_all(missing, self.workspace.executor, overwrite=True)
            yield "train", {self.checkpoint: self.training.job(self.checkpoint)}
        yield "evaluate", {path: run.job(path) for path, run in self._evaluations.items()}

    def rows(self) -> pd.DataFrame:
        """A row for each test task. Two runs with one `fingerprint` have equal weights, and play by equal settings."""
        facts: dict[str, Any] = {}
        if self.agent in MODELS:
            weights = checksum(self.checkpoint / "model.safetensors")
            play = self.model.temperature, self.model.memory, self.model.context, self.shots, self.on_training_tasks
            if (known := (function_key(self.measure), self.checkpoint, weights)) not in self._measured:
                self._measured[known] = self.measure(self)
            facts = {
                "measured": self._measured[known],
                "updates": self.model.steps,
                "fingerprint": fingerprint(weights, play, dataclasses.asdict(self.evaluation)),
            }
        return pd.DataFrame(summarize(run, path) | facts for path, run in self._evaluations.items())

    def sequences(self) -> Iterator[list[Episode]]:
        """The sequences that the model trained on, drawn again in order; at most those of its first 2,000 updates."""
        return self.training.sequences(_REDRAWN_UPDATES)

    @property
    def training(self) -> TrainingRun:
        data = TrainingSet(tuple(self._datasets), self.data.levels // len(self.data.tasks))
        return TrainingRun(self.agent, self.model, self.seed, data, snapshots=self.snapshots, precision=self._precision)

    @functools.cached_property
    def checkpoint(self) -> Path:
        return self._shared / self.training.key / "checkpoint"

    @property
    def trained(self) -> TrainedModel:
        return TrainedModel(self.checkpoint, type(self.model))

    @property
    def _precision(self) -> str:
        return self.workspace.executor.precision()

    @property
    def _shared(self) -> Path:
        """Outside DVC's view, since several stages write here."""
        return stage_path(self.workspace, "shared")

    @functools.cached_property
    def _datasets(self) -> dict[Path, Collection]:
        """For each task, a dataset of the study that has these episodes, or else a new one."""
        data, found = self.data, {}
        for name, task in training_tasks(self.workspace, data, data.tasks).items():
            plan = collection(data, task, data.levels // len(data.tasks))
            stored = (dataset_path(self.workspace, name, sticky) for sticky in (None, data.sticky))
            own = self._shared / "data" / f"{short_name(name)}-{plan.key}"
            found[next((path for path in stored if _covers(path, plan)), own)] = plan
        return found

    @functools.cached_property
    def _evaluations(self) -> dict[Path, EvaluationRun]:
        player: Player = self.trained if self.agent in MODELS else SCRIPTS[self.agent]
        runs = {}
        for task in self.data.tasks if self.on_training_tasks else self.evaluation.tasks:
            spec = evaluation_spec(self.evaluation, task, self.seed, demonstrations=max(self.shots, 1))
            run = EvaluationRun(self.agent, player, self.shots, spec, precision=self._precision)
            runs[self._shared / "scores" / f"{short_name(task)}-seed-{self.seed}-{run.key}.json"] = run
        return runs


def _covers(path: Path, plan: Collection) -> bool:
    """Whether the dataset there is `plan`, perhaps with more levels."""
    try:
        origin = Dataset(path).origin
        levels = range(*origin["params"]["levels"])
    except (UnseenError, KeyError):
        return False
    return len(levels) >= len(plan.levels) and origin.get("key") == dataclasses.replace(plan, levels=levels).key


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
    table = table.assign(ablation=name).drop(columns="test_sticky")
    first = ["ablation", "setting", "seed", "agent"]
    return table[[*first, *table.columns.drop(first)]].sort_values("seed", kind="stable", ignore_index=True)
