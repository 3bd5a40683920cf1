"""A workspace: the folder with params.yaml and dvc.yaml, and where things are in it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from unseen.config.custom import find_root
from unseen.config.loading import PROFILES, load_params
from unseen.errors import UnseenError
from unseen.files import read_manifest
from unseen.pipeline.executor.settings import Executor

if TYPE_CHECKING:
    import pandas as pd

    from unseen.params import Params

VERSION = 3  # Of a workspace's notebooks, dvc.yaml and params.yaml. One that has no MANIFEST is of version 1.
MANIFEST = ".unseen.json"
MODE = "UNSEEN_MODE"  # The environment variable by which `unseen stage` lets a notebook write the study's results.
PARAMS = "UNSEEN_PARAMS"  # The one by which it names a copy of params.yaml, which no edit can reach while it runs.


def require_root() -> Path:
    if (root := find_root()) is None:
        raise UnseenError("no params.yaml here or above. Change to a workspace, or run `unseen init DIR`.")
    return root


def protect_larger_profile(new: Iterable[str], old: Iterable[str], what: str) -> None:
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
    params: "Params"

    @classmethod
    def open(cls) -> Self:
        """The workspace around the current folder, with its params checked."""
        root = require_root()
        return cls(root, load_params(Path(os.environ.get(PARAMS, root / "params.yaml"))))

    @classmethod
    def open_current(cls) -> Self:
        """As `open`, for running its notebooks. They call the library, so they must be of this release."""
        path = require_root() / MANIFEST
        if not path.exists() or read_manifest(path, "workspace", VERSION)["version"] < VERSION:
            raise UnseenError(
                "this workspace was made by an earlier release. Run `unseen upgrade`, which keeps your work."
            )
        return cls.open()

    def fall_back(self, reason: str, table: str, real_rows: str) -> None:
        """Say that the work goes on without something that could not be had.

        `real_rows` is a pandas query for those rows of `table` that were made with it.
        """
        print(reason, flush=True)

    def committed_rows(self, key: str) -> "pd.DataFrame | None":
        """The rows of the study's tables that may stand in for the run with this key. A stage computes its own."""
        return None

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
