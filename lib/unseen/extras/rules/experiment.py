"""One run of the study of hidden rules: what is trained on which rules, and what it then plays.

    runs = sweep(RuleExperiment.of(study), seed=[0, 1], training_rules=[6, 24])

Datasets and runs are stored under their keys in artifacts/rules/shared, so one that several sweeps need is made once.
"""

import dataclasses
import functools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from unseen.config.custom import is_agent
from unseen.config.fields import Flag, Seed
from unseen.errors import UnseenError, suggest
from unseen.extras.rules.catalogue import Rule, rule_count
from unseen.extras.rules.evaluation import COLUMNS, RuleRun, RuleSpec, conditions, summarize
from unseen.extras.rules.names import LAYOUTS, name_of
from unseen.extras.rules.scripts import SCRIPTS
from unseen.extras.rules.settings import LayoutName, PlayedKinds, RuleKinds, RulesData, RulesEvaluation
from unseen.extras.rules.task import RuleTask
from unseen.files import atomic
from unseen.in_context.agents import Player
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import TrainingSet
from unseen.in_context.decoding import TrainedModel
from unseen.in_context.evaluation import read_scores
from unseen.in_context.recipe import ModelSettings
from unseen.in_context.scheduling import collect_all, train_all
from unseen.in_context.training import TrainingRun
from unseen.in_context.user_agent import UserAgent
from unseen.pipeline.experiments import BaseExperiment
from unseen.pipeline.keys import run_key
from unseen.pipeline.runs import Phase
from unseen.pipeline.workspace import Workspace

MODELS = ("transformer", "transformer_plain", "unseen")
_NAMES = {
    "data.rules": "training_rules",
    "data.episodes": "episodes",
    "data.layout": "training_layout",
    "evaluation.shots": "shots",
    "model.shots": "training_shots",
}


@dataclass(frozen=True)
class RuleExperiment(BaseExperiment):
    """A model trains on `kinds` of rule at once, and plays each, or those `played`. Any other agent only plays.

    Beside the fields, its settings are `training_rules`, `training_layout`, `episodes`, `shots`, `test_split`,
    `test_rules`, `test_levels`, and those of the model by their names in params.yaml. The model's own `shots` are
    `training_shots`.
    """

    agent: str  # One of MODELS, a script, or FILE.py:CLASS.
    model: ModelSettings
    data: RulesData
    evaluation: RulesEvaluation
    kinds: RuleKinds
    seed: Seed = 0
    played: PlayedKinds = ()
    layout: LayoutName = LAYOUTS[0]  # In which it plays.
    held_out: Flag = True  # Otherwise it plays new levels of its training rules.
    wrong_rule: Flag = True  # Whether it also plays after a wrong rule's demonstrations.

    sections: ClassVar[dict[str, str]] = {"model": "", "data": "train_", "evaluation": "test_"}
    columns = COLUMNS

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        rules = workspace.params.rules
        return cls(workspace, "transformer", rules.transformer, rules.data, rules.evaluation, rules.kinds)

    def setting_paths(self) -> dict[str, str]:
        return {_NAMES.get(path, name): path for name, path in super().setting_paths().items()}

    def replace(self, **settings: Any) -> Self:
        """A checked copy. The other model starts from its settings in params.yaml, with the changes made so far."""
        agent = settings.get("agent")
        if agent in MODELS and type(model := getattr(self.workspace.params.rules, agent)) is not type(self.model):
            return dataclasses.replace(self, model=model).replace(**self.changes | settings)
        return super().replace(**settings)

    def check(self) -> None:
        if self.agent not in (agents := (*MODELS, *SCRIPTS)) and not is_agent(self.agent):
            raise UnseenError(f"unknown agent '{self.agent}'. {suggest(self.agent, agents)}")
        if self.agent in MODELS and self.data.episodes < (least := self.data.rules * self.model.levels_needed):
            raise UnseenError(f"episodes should be at least {least}, to fill a sequence of every training rule.")

    @property
    def briefly(self) -> dict[str, Any]:
        """The settings with which it plays only with no demonstration, and with the most."""
        return {"shots": sorted({0, self.evaluation.shots[-1]}), "wrong_rule": False}

    @property
    def layouts(self) -> dict[str, dict[str, Any]]:
        """For `sweep`'s `layout`. All but the room are played briefly."""
        others = {name_of(each): {"layout": each} | self.briefly for each in self.evaluation.layouts}
        return others | {LAYOUTS[0]: {"layout": LAYOUTS[0]}}

    @property
    def key(self) -> str:
        return run_key(self, self._precision)

    def phases(self) -> Iterator[Phase]:
        """For `sweep`: the training, and then the evaluation. Data that is missing is collected first."""
        training = {}
        if self.agent in MODELS:
            self._collect()
            training[self.checkpoint] = self.training.job(self.checkpoint)
        yield "train", training
        yield "evaluate", {path: run.job(path) for path, run in self._runs.items()}

    def rows(self) -> pd.DataFrame:
        """A row for each task and condition."""
        return summarize(row for path in self._runs for row in read_scores(path)["episodes"])

    def train(self) -> TrainedModel:
        """Its model, which is trained now if it is missing, as after a sweep that reused a table's rows."""
        self._collect()
        train_all("train", {self.checkpoint: self.training}, self.workspace.executor)
        return TrainedModel(self.checkpoint, type(self.model))

    def publish(self) -> None:
        """Copy the trained model to where `unseen evaluate` finds it by its name."""
        with atomic(self.workspace.artifacts / "rules" / "train" / self.agent / f"seed-{self.seed}") as scratch:
            shutil.copytree(self.checkpoint, scratch)

    def spec(self, kind: str) -> RuleSpec:
        training_rules = 0 if self.held_out else self.data.rules
        return RuleSpec.of(self.evaluation, kind, self.seed, layout=self.layout, training_rules=training_rules)

    @property
    def training(self) -> TrainingRun:
        data = TrainingSet(tuple(self._datasets))
        return TrainingRun(self.agent, self.model, self.seed, data, precision=self._precision)

    @functools.cached_property
    def checkpoint(self) -> Path:
        return self._shared / "runs" / self.training.key / "checkpoint"

    @property
    def _precision(self) -> str:
        return self.workspace.executor.precision()

    @property
    def _shared(self) -> Path:
        """Outside DVC's view, since several stages write here."""
        return self.workspace.artifacts / "rules" / "shared"

    def _collect(self) -> None:
        if missing := {path: plan for path, plan in self._datasets.items() if not path.exists()}:
            collect_all(missing, self.workspace.executor)

    @functools.cached_property
    def _datasets(self) -> dict[Path, Collection]:
        """The training sets. Each has as many episodes however many rules share them."""
        plans, wanted = {}, [(kind, self.data.layout) for kind in self.kinds]
        for kind, layout in wanted + [(kind, LAYOUTS[0]) for kind in self.kinds if kind in self.data.also_in_room]:
            count = min(self.data.rules, rule_count(kind, "train"))
            tasks = tuple(RuleTask.of(Rule(kind, "train", number, layout)) for number in range(count))
            plan = Collection(tasks, range(self.data.episodes // count), 1, 0, 0.0, staggered=True)
            plans[self._shared / "data" / f"{name_of(kind)}-{plan.key}"] = plan
        return plans

    @property
    def _player(self) -> Player:
        if self.agent in MODELS:
            return TrainedModel(self.checkpoint, type(self.model))
        return SCRIPTS.get(self.agent) or UserAgent(self.agent)

    @functools.cached_property
    def _runs(self) -> dict[Path, RuleRun]:
        name, wanted = self.agent.rpartition(":")[2], conditions(self.evaluation.shots, self.wrong_rule)
        specs = map(self.spec, self.played or self.kinds)
        runs = [RuleRun(name, self._player, spec, wanted, precision=self._precision) for spec in specs]
        return {self._shared / "scores" / f"{name_of(run.spec.kind)}-{self.seed}-{run.key}.json": run for run in runs}
