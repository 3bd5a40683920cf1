"""Where jobs run: the section `compute` of params.yaml, and the executor that it describes."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from unseen.config.fields import ANY_CASE, Count, Natural, settings
from unseen.errors import UnseenError
from unseen.pipeline.jobs import Hardware, working


def _an_option(text: str) -> str:
    if not text.startswith("--"):
        raise ValueError(f"'{text}' should be one long option of sbatch, such as --partition=gpu")
    return text


@settings
class Slurm:
    nodes: Count
    gpus: Natural
    cores: Count
    memory: Natural
    minutes: Count
    shards: Annotated[Count, Field(le=1000)]
    cpu_partition: str
    options: tuple[Annotated[str, AfterValidator(_an_option)], ...]


@settings
class Compute(Hardware):
    """The defaults are for work outside a workspace: one process trains, on this machine."""

    ranks: Natural = 1
    scheduler: Annotated[Literal["local", "slurm", "auto"], ANY_CASE] = "local"
    slurm: Slurm | None = None


@dataclass(frozen=True)
class Executor:
    workers: int = 0  # On one machine. 0 is one for each core; with 1, jobs run where a debugger can reach them.
    compute: Compute = field(default_factory=Compute)
    folder: Path = Path(".cache/jobs")  # For jobs on their way to Slurm, and their logs. Every node must see it.

    @property
    def slurm(self) -> Slurm:
        if self.compute.slurm is None:
            raise UnseenError("jobs are to go to Slurm, and params.yaml has no compute.slurm. Copy it from ours.")
        return self.compute.slurm

    @property
    def uses_slurm(self) -> bool:
        """Inside an allocation, `auto` uses the machine that it was given."""
        at_hand = shutil.which("sbatch") is not None and "SLURM_JOB_ID" not in os.environ
        return self.compute.scheduler == "slurm" or (self.compute.scheduler == "auto" and at_hand)

    def precision(self, language_model: bool = False) -> str:
        """That of the runs which it will do, with `auto` decided now, since a run's key holds its precision."""
        compute = self.compute
        if compute.precision != "auto":
            return compute.precision
        if self.uses_slurm:  # The login node says nothing of the nodes that compute.
            return "bfloat16" if compute.device != "cpu" and self.slurm.gpus else "float32"
        if compute.device == "cpu" and not language_model:
            return "float32"
        from unseen.pipeline import devices  # It needs torch.

        with working(compute):
            return devices.precision(language_model)


EVERY_CORE = Executor()
