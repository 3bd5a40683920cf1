"""An encoder that a Jericho game has fine-tuned, frozen again and tried on TextWorld Commonsense."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unseen.errors import UnseenError, suggest
from unseen.pipeline.jobs import Job
from unseen.pipeline.workspace import Workspace
from unseen.text.encoders import frozen
from unseen.text.hub import cache_path, located
from unseen.text.jericho.experiment import kept_encoders, stage_path
from unseen.text.memo import fill_jobs
from unseen.text.runs import Result, Run, read_result, run_jobs_of
from unseen.text.twc.experiment import focus_phrases, plain_run


@dataclass(frozen=True)
class TransferExperiment:
    """A new agent learns the games of `twc.focus` with a frozen encoder. It has a row for each split.

    The encoder is the one that this seed fine-tuned on Jericho if `tuning` is "finetuned", and its pretrained
    original if `tuning` is "fixed".
    """

    workspace: Workspace
    seed: int = 0
    tuning: str = "fixed"

    def replace(self, **settings: Any) -> Self:
        for name in settings.keys() - (known := ["seed", "tuning"]):
            raise UnseenError(f"a transfer experiment has no setting '{name}'. {suggest(name, known)}")
        if (new := replace(self, **settings)).tuning not in ("fixed", "finetuned"):
            raise UnseenError(f"tuning should be 'fixed' or 'finetuned', not {new.tuning!r}.")
        return new

    def phases(self) -> Iterator[tuple[str, dict[Path, Job]]]:
        workspace = self.workspace
        opener = functools.partial(
            frozen, self._source, workspace.params.twc.agent.reader == "mean", cache_path(workspace)
        )
        yield "encode", fill_jobs([(opener, focus_phrases(workspace), 1.0)], size=1000)
        yield "transfer", run_jobs_of(stage_path(workspace, "transfer"), [self._run])

    def rows(self) -> pd.DataFrame:
        """The row of the split `train` is the mean over training."""
        result = read_result(self._run.path(stage_path(self.workspace, "transfer")))
        training = {"split": "train", **pd.DataFrame(result["curve"])[["score", "moves"]].mean()}
        return pd.DataFrame(
            {name: result[name] for name in ("seed", "agent", "tuning", "difficulty")}
            | {name: row[name] for name in ("split", "score", "moves")}
            | {"tuned_on": self._tuned["game"] if self.tuning == "finetuned" else "", "not_run": ""}
            | {"run": self._run.path(Path("transfer")).as_posix()}
            for row in [*result["scores"], training]
        )

    @functools.cached_property
    def _tuned(self) -> Result:
        for result in kept_encoders(self.workspace):
            if result["seed"] == self.seed:
                return result
        raise UnseenError(f"seed {self.seed} has no encoder fine-tuned on Jericho. Run `dvc repro jericho_train`.")

    @property
    def _source(self) -> str:
        if self.tuning == "finetuned":
            return str(self._tuned["path"] / "encoder")
        return located(self.workspace, self._tuned["settings"]["model"])

    @property
    def _run(self) -> Run:
        return plain_run(self.workspace, self._tuned["agent"], self.tuning, self._source, self.seed)
