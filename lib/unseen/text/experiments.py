"""What the experiments on text games share: each stores one run, and makes its rows from that run's result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unseen.errors import UnseenError
from unseen.pipeline.experiments import BaseExperiment
from unseen.pipeline.jobs import Job
from unseen.text.runs import Result, TextRun, read_result

FROM_PARAMS: Any = None  # The default of a field that `__post_init__` takes from params.yaml.


@dataclass(frozen=True)
class TextExperiment(BaseExperiment):
    @property
    def run(self) -> TextRun:
        raise NotImplementedError

    @property
    def folder(self) -> Path:
        """That of the stage which keeps its run."""
        raise NotImplementedError

    @property
    def key(self) -> str:
        return self.run.key

    def jobs(self) -> dict[Path, Job]:
        run = self.run
        return {(out := self.folder / run.path): run.job(out)}

    def result(self) -> Result:
        run = self.run
        result = read_result(self.folder / run.path)
        if result["key"] != run.key:
            raise UnseenError(f"two settings of this sweep share the name '{run.name}'. Give each its own `name`.")
        return result

    def _fill(self, **defaults: Any) -> None:
        for name, default in defaults.items():
            if getattr(self, name) is FROM_PARAMS:
                object.__setattr__(self, name, default)
