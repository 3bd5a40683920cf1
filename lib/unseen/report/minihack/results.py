"""The study's tables, and the per-seed scores that every figure and verdict starts from."""

import functools
from collections.abc import Callable
from typing import Self

import pandas as pd

from unseen.config.workspace import Workspace
from unseen.report.style import SMOKE_WARNING
from unseen.stats import estimate
from unseen.tables import read_table

TABLES = ("minihack", "ablations", "failure_modes", "minihack_experts", "minihack_lookup", "minihack_attention")
BASELINE_SHOTS = {"bc0": 0, "bc1": 1, "random": 0, "expert": 0}


class Results:
    """Each table is read when it is first needed, so a notebook can use this before later stages have run."""

    def __init__(self, read: Callable[[str], pd.DataFrame]) -> None:
        self.table = functools.cache(read)

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        return cls(lambda name: read_table(workspace.table(name)))

    @property
    def profile(self) -> str:
        return self.table("minihack")["profile"].iloc[0]

    @property
    def shots(self) -> list[int]:
        return sorted(self.table("minihack")["shots"].unique().tolist())

    @property
    def readers(self) -> list[str]:
        """The agents that play with every number of demonstrations. A table from an earlier release has fewer."""
        return [agent for agent in self.table("minihack")["agent"].unique() if agent not in BASELINE_SHOTS]

    def tasks(self, role: str) -> list[str]:
        return where(self.table("minihack"), role=role)["task"].unique().tolist()

    def score(self, agent: str, shots: int = 1, column: str = "return", **conditions: str) -> pd.Series:
        """From minihack.csv. `conditions` is a `role` or a `task`. A baseline has its own number of shots."""
        rows = where(self.table("minihack"), agent=agent, shots=BASELINE_SHOTS.get(agent, shots), **conditions)
        return per_seed(rows, column)

    def lookup(self, agent: str, condition: str, column: str = "return") -> pd.Series:
        return per_seed(where(self.table("minihack_lookup"), agent=agent, condition=condition), column)

    def ablation(self, name: str) -> pd.DataFrame:
        return where(self.table("ablations"), ablation=name)

    def scale(self, role: str = "test") -> str:
        return scale(where(self.table("minihack"), role=role, agent="expert"))


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    return table[(table[list(values)] == pd.Series(values)).all(axis=1)]


def per_seed(rows: pd.DataFrame, column: str = "return") -> pd.Series:
    """The mean over rows, for each seed. It is missing if any row did not run: no mean is over fewer tasks."""
    return rows.groupby("seed")[column].agg(lambda values: values.mean(skipna=False))


def shown(values: pd.Series) -> str:
    return "not run" if values.isna().any() else str(estimate(values))


def scale(rows: pd.DataFrame) -> str:
    row, sticky = rows.iloc[0], ", ".join(f"{value:g}" for value in rows["sticky"].unique())
    return (
        f"{row['profile']} profile, {rows['seed'].nunique()} seeds, each on {row['levels']} {row['split']} levels "
        f"× {rows['episodes'].max() // row['levels']} episode(s) of {rows['task'].nunique()} task(s), "
        f"stickiness {sticky}"
    )


def caveat(rows: pd.DataFrame) -> str:
    return SMOKE_WARNING if rows["profile"].iloc[0] == "smoke" else ""
