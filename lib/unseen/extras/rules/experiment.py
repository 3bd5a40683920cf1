"""One run of the study of hidden rules: what is trained on which rules, and what it then plays.

    runs = sweep(RuleExperiment.of(study), seed=[0, 1], training_rules=[6, 24])

Datasets and runs are stored under their keys in artifacts/rules/shared, so one that several sweeps need is made once.
"""

import dataclasses
import functools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unseen.config.custom import is_agent
from unseen.config.loading import replace_settings
from unseen.errors import UnseenError, suggest
from unseen.extras.rules.catalogue import LAYOUTS, Rule, rule_count
from unseen.extras.rules.evaluation import RuleRun, RuleSpec, conditions, run_rules, summarize
from unseen.extras.rules.layout import MODELS, checkpoint_path, shared_path
from unseen.extras.rules.settings import RULE_KINDS, Rules
from unseen.files import atomic, has_key
from unseen.in_context.collection import Collection
from unseen.in_context.evaluation import VERSION, built_in, read_scores
from unseen.in_context.scheduling import collect_all
from unseen.in_context.training import TrainingRun, cost, is_trained, train
from unseen.pipeline.jobs import Job
from unseen.pipeline.runs import Phase
from unseen.pipeline.workspace import Workspace

_PATHS = {"training_rules": "data.rules", "episodes": "data.episodes", "shots": "evaluation.shots"}


@dataclass(frozen=True)
class RuleExperiment:
    """A model is trained on `kinds` of rule at once, and plays each of them. Any other agent only plays."""

    workspace: Workspace = field(compare=False, repr=False)
    settings: Rules
    agent: str = "transformer"  # Or `unseen`, a built-in agent, or FILE.py:CLASS.
    kinds: tuple[str, ...] = RULE_KINDS
    seed: int = 0
    layout: str = LAYOUTS[0]  # In which it plays.
    held_out: bool = True  # Otherwise it plays new levels of its training rules.
    wrong_rule: bool = True  # Whether it also plays after a wrong rule's demonstrations.

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        return cls(workspace, workspace.params.rules, kinds=workspace.params.rules.kinds)

    def replace(self, **settings: Any) -> Self:
        """A checked copy. Beside the fields above, it takes `training_rules`, `episodes`, `shots`, and the model's
        settings by their names in params.yaml, such as `steps`.
        """
        own = {each.name for each in dataclasses.fields(self)} - {"workspace", "settings"}
        changed = dataclasses.replace(self, **{name: settings.pop(name) for name in own & set(settings)})
        if not (changed.agent in (*MODELS, *built_in(Rule("goal", "test", 0).task)) or is_agent(changed.agent)):
            raise UnseenError(f"unknown agent '{changed.agent}'. {suggest(changed.agent, (*MODELS, 'script'))}")
        if changed.layout not in LAYOUTS:
            raise UnseenError(f"unknown layout '{changed.layout}'. {suggest(changed.layout, LAYOUTS)}")
        model = changed.agent if changed.agent in MODELS else MODELS[0]
        paths = {_PATHS.get(name, f"{model}.{name}"): value for name, value in settings.items()}
        checked = replace_settings(self.settings, kinds=changed.kinds, **paths)
        return dataclasses.replace(changed, settings=checked, kinds=checked.kinds)

    @property
    def both_layouts(self) -> dict[str, dict[str, Any]]:
        """For `sweep`'s `layout`. The hall is played only with no demonstration and with the most."""
        ends = sorted({0, self.settings.evaluation.shots[-1]})
        return {"room": {"layout": "room"}, "hall": {"layout": "hall", "shots": ends, "wrong_rule": False}}

    def phases(self) -> Iterator[Phase]:
        """For `sweep`: the training, and then the evaluation. Data that is missing is collected first."""
        training: dict[Path, Job] = {}
        if self.agent in MODELS:
            self._collect()
            run, out = self.training, self.checkpoint
            training[out] = Job(functools.partial(train, run, out), is_trained(run, out), cost(run), "ranks")
        yield "train", training
        yield (
            "evaluate",
            {
                path: Job(
                    functools.partial(run_rules, run, path), has_key(path, "scores", VERSION, run.key), needs="gpu"
                )
                for path, run in self._runs.items()
            },
        )

    def rows(self) -> pd.DataFrame:
        """A row for each task and condition."""
        return summarize(row for path in self._runs for row in read_scores(path)["episodes"])

    def _collect(self) -> None:
        """The training set of each kind. It has as many episodes however many rules share them."""
        if missing := {path: plan for path, plan in self._datasets.items() if not path.exists()}:
            collect_all(missing, self.workspace.executor)

    def publish(self) -> None:
        """Copy the trained model to where its name finds it."""
        with atomic(checkpoint_path(self.workspace, self.agent, self.seed)) as scratch:
            shutil.copytree(self.checkpoint, scratch)

    def spec(self, kind: str) -> RuleSpec:
        return RuleSpec(
            kind, self.seed, self.settings.evaluation, self.layout, 0 if self.held_out else self.settings.data.rules
        )

    @property
    def training(self) -> TrainingRun:
        return TrainingRun(self.agent, getattr(self.settings, self.agent), False, self.seed, tuple(self._datasets))

    @functools.cached_property
    def checkpoint(self) -> Path:
        return shared_path(self.workspace, "runs", self.training.key, "checkpoint")

    @functools.cached_property
    def _datasets(self) -> dict[Path, Collection]:
        data, plans = self.settings.data, {}
        for kind in self.kinds:
            count = min(data.rules, rule_count(kind, "train"))
            tasks = tuple(Rule(kind, "train", number).task for number in range(count))
            plan = Collection(tasks, (0, data.episodes // count), 1, 0, 0.0, staggered=True)
            plans[shared_path(self.workspace, "data", f"{kind}-{plan.key}")] = plan
        return plans

    @functools.cached_property
    def _runs(self) -> dict[Path, RuleRun]:
        player = self.checkpoint if self.agent in MODELS else self.agent
        name, wanted = self.agent.rpartition(":")[2], conditions(self.settings.evaluation.shots, self.wrong_rule)
        runs = [RuleRun(name, player, self.spec(kind), wanted) for kind in self.kinds]
        return {
            shared_path(self.workspace, "scores", f"{run.spec.kind}-{self.seed}-{run.key}.json"): run for run in runs
        }
