"""A workspace: the folder with params.yaml and dvc.yaml, and where things are in it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from unseen.config.loading import load_params
from unseen.config.schema import Compute, Params
from unseen.errors import UnseenError


@dataclass(frozen=True)
class Executor:
    workers: int = 0  # On one machine. 0 is one for each core; with 1, jobs run where a debugger can reach them.
    compute: Compute = field(default_factory=Compute)
    folder: Path | None = None  # For jobs on their way to torchrun or Slurm. Every node must see it.


EVERY_CORE = Executor()


def find_root() -> Path | None:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "params.yaml").is_file()), None)


def require_root() -> Path:
    if (root := find_root()) is None:
        raise UnseenError("no params.yaml here or above. Change to a workspace, or run `unseen init DIR`.")
    return root


@dataclass(frozen=True)
class Workspace:
    root: Path
    params: Params

    @classmethod
    def open(cls) -> Self:
        """The workspace around the current folder, with its params checked."""
        root = require_root()
        return cls(root, load_params(root / "params.yaml"))

    @property
    def artifacts(self) -> Path:
        return self.root / "artifacts"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def executor(self) -> Executor:
        return Executor(self.params.workers, self.params.compute, self.root / ".cache" / "jobs")

    def table(self, name: str) -> Path:
        return self.reports / "tables" / f"{name}.csv"
