"""The benchmarks beside their targets, and what each stage took."""

import pandas as pd

from unseen.analysis.benchmarks import judge
from unseen.analysis.tables import read_table
from unseen.config.workspace import Workspace
from unseen.pipeline.costs import read_cost
from unseen.pipeline.notebooks import stage_notebooks
from unseen.pipeline.progress import duration


def benchmarks(workspace: Workspace) -> pd.DataFrame | None:
    if not workspace.table("bench").exists():
        return None
    table = read_table(workspace.table("bench"))
    rows = [
        {"name": row["name"]}
        | {key: "" if pd.isna(row[key]) else _number(row[key]) for key in ("ours", "peer", "ratio")}
        | dict(zip(("target", "met"), judge(row["name"], row["ratio"], row["agrees"]), strict=True))
        | {key: row[key] for key in ("unit", "games", "note", "machine")}
        for row in table.to_dict("records")
    ]
    return pd.DataFrame(rows).fillna("")


def stages(workspace: Workspace) -> tuple[pd.DataFrame, str]:
    """A row for each stage, and a sentence on their sum."""
    costs = {name: read_cost(workspace, path) for name, path in stage_notebooks(workspace).items()}
    known = [cost for cost in costs.values() if cost]
    rows = [
        (
            name,
            duration(c["seconds"]),
            f"{c['peak_bytes'] / 1e9:.1f} GB",
            "yes" * c["reused"],
            c["profile"],
            c["machine"],
        )
        if c
        else (name, "not recorded", "", "", "", "")
        for name, c in costs.items()
    ]
    table = pd.DataFrame(rows, columns=["stage", "time", "peak memory", "found work done", "profile", "machine"])
    if not known:
        return table, "No stage has recorded a run yet."
    seconds, peak = sum(cost["seconds"] for cost in known), max(cost["peak_bytes"] for cost in known)
    counted = f"{len(known)} of the {len(costs)} stages have recorded a run."
    return table, f"{counted} Together they took {duration(seconds)}, and at most {peak / 1e9:.1f} GB."


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
