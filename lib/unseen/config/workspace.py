"""A workspace: the folder with params.yaml and dvc.yaml, and where things are in it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from unseen.config.loading import load_params
from unseen.config.schema import PROFILES, Compute, Params
from unseen.errors import UnseenError
from unseen.files import read_manifest

VERSION = 2  # Of a workspace's notebooks and dvc.yaml. One that has no MANIFEST is of version 1.
MANIFEST = ".unseen.json"
MODE = "UNSEEN_MODE"  # The environment variable by which `unseen stage` lets a notebook write the study's results.
PARAMS = "UNSEEN_PARAMS"  # The one by which it names a copy of params.yaml, which no edit can reach while it runs.


@dataclass(frozen=True)
class Executor:
    """Where jobs run."""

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


def require_as_real(new: Iterable[str], old: Iterable[str], what: str) -> None:
    """Results of the profiles `old` give way only to those of as large a profile."""
    coming, stored = (max({*given} & {*PROFILES}, key=PROFILES.index, default="") for given in (new, old))
    if coming and stored and PROFILES.index(coming) < PROFILES.index(stored):
        raise UnseenError(
            f"{what} holds results of the {stored} profile, which those of {coming} may not replace. "
            f"Give {coming} a workspace of its own: unseen init DIR --profile {coming}"
        )


@dataclass(frozen=True)
class Workspace:
    root: Path
    params: Params

    @classmethod
    def open(cls) -> Self:
        """The workspace around the current folder, with its params checked."""
        root = require_root()
        return cls(root, load_params(Path(os.environ.get(PARAMS, root / "params.yaml"))))

    def require_current(self) -> None:
        """Its notebooks call the library, so they must be of this release."""
        if not (self.root / MANIFEST).exists():
            raise UnseenError(
                "this workspace was made by an earlier release. Run `unseen upgrade`, which keeps your work."
            )
        read_manifest(self.root / MANIFEST, "workspace", VERSION)

    def go_without(self, reason: str, table: str, real_rows: str) -> None:
        """Say that the work goes on without something that could not be had.

        `real_rows` is a pandas query for those rows of `table` that were made with it.
        """
        print(reason, flush=True)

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
