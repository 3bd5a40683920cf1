"""An encoder that a Jericho game has fine-tuned, frozen again and tried on TextWorld Commonsense."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from unseen.config.fields import Seed
from unseen.errors import UnseenError
from unseen.pipeline.runs import Phase
from unseen.text.encoders import encoding_jobs
from unseen.text.experiments import TextExperiment
from unseen.text.hub import Model
from unseen.text.inputs import located, precision_of
from unseen.text.jericho.experiment import kept_encoders, stage_path
from unseen.text.runs import Result
from unseen.text.twc.experiment import games_of
from unseen.text.twc.game_set import SPLITS
from unseen.text.twc.training import DrrnRun


@dataclass(frozen=True)
class TransferExperiment(TextExperiment):
    """A new agent learns the games of `twc.focus` with a frozen encoder. It has a row for each split.

    The encoder is the one that this seed fine-tuned on Jericho if `tuning` is "finetuned", and its pretrained
    original if `tuning` is "fixed".
    """

    seed: Seed = 0
    tuning: Literal["fixed", "finetuned"] = "fixed"

    @property
    def folder(self) -> Path:
        return stage_path(self.workspace, "transfer")

    @property
    def run(self) -> DrrnRun:
        workspace, twc, name = self.workspace, self.workspace.params.twc, self._tuned["settings"]["model"]
        finetuned = self.tuning == "finetuned"
        return DrrnRun(
            name=self._tuned["agent"],
            games=games_of(workspace, twc.focus),
            seed=self.seed,
            finetuned=finetuned,
            precision=precision_of(workspace),
            model=Model(str(self._tuned["path"] / "encoder") if finetuned else located(workspace, name), name),
            agent=twc.agent,
            episodes=twc.episodes,
        )

    def phases(self) -> Iterator[Phase]:
        run = self.run
        phrases = set().union(*(run.games.phrases(split, run.agent.phrases) for split in SPLITS))
        yield "encode", encoding_jobs(run.model.source, run.agent.pooled, run.games.cache, run.precision, phrases, 1000)
        yield "transfer", self.jobs()

    def rows(self) -> pd.DataFrame:
        """The row of the split `train` is the mean over training."""
        result = self.result()
        training = {"split": "train", **pd.DataFrame(result["curve"])[["score", "moves"]].mean()}
        return pd.DataFrame(
            {name: result[name] for name in ("seed", "agent", "tuning", "difficulty")}
            | {name: row[name] for name in ("split", "score", "moves")}
            | {"tuned_on": self._tuned["game"] if self.tuning == "finetuned" else "", "not_run": ""}
            | {"run": result["path"].relative_to(self.folder.parent).as_posix()}
            for row in [*result["scores"], training]
        )

    @functools.cached_property
    def _tuned(self) -> Result:
        for result in kept_encoders(self.workspace):
            if result["seed"] == self.seed:
                return result
        raise UnseenError(f"seed {self.seed} has no encoder fine-tuned on Jericho. Run `dvc repro jericho_train`.")
