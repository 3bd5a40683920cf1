"""From what each stage's results were made, at what cost, and whether DVC calls them stale."""

from typing import Any

import pandas as pd

from unseen.analysis.benchmarks import judge
from unseen.analysis.tables import read_table
from unseen.pipeline.costs import read_cost
from unseen.pipeline.graph import Graph
from unseen.pipeline.notebooks import executed_path
from unseen.pipeline.plans import Plan, plan_path, write_plans
from unseen.pipeline.progress import duration
from unseen.pipeline.workspace import Workspace


class Origins:
    def __init__(self, workspace: Workspace, graph: Graph) -> None:
        plans = write_plans(workspace, retry=False)  # DVC sees a change of params, code or packages through these.
        self._stages = list(graph.notebooks)
        self.runs = {stage: run for stage, path in graph.notebooks.items() if (run := read_cost(workspace, path))}
        self.stale: dict[str, str] = {}  # A stage that DVC calls stale, and what has changed since it ran.
        for stage, changes in graph.stale().items():
            source = graph.notebooks[stage]
            if stage not in self.runs and not executed_path(workspace, source).exists():
                continue  # It has no result to be stale.
            if (plan := plan_path(workspace, source).relative_to(workspace.root).as_posix()) in changes:
                named = _differences(self.runs.get(stage, {}).get("plan"), plans.get(source, {}))
                changes = [*(named or ["its plan"]), *(each for each in changes if each != plan)]
            self.stale[stage] = ", ".join(changes[:3]) + " and more" * (len(changes) > 3)

    def costs(self) -> tuple[pd.DataFrame, str]:
        """A row for each stage, and a sentence on their sum."""
        rows = dict.fromkeys(self._stages, ("not recorded", "", "", "", ""))
        for stage, run in self.runs.items():
            memory = f"{run['peak_bytes'] / 1e9:.1f} GB"
            rows[stage] = duration(run["seconds"]), memory, "yes" * run["reused"], run["profile"], run["machine"]
        columns = ["stage", "time", "peak memory", "found work done", "profile", "machine"]
        table = pd.DataFrame([(stage, *row) for stage, row in rows.items()], columns=columns)
        if not (runs := self.runs.values()):
            return table, "No stage has recorded a run yet."
        seconds, peak = sum(run["seconds"] for run in runs), max(run["peak_bytes"] for run in runs)
        counted = f"{len(runs)} of the {len(rows)} stages have recorded a run."
        return table, f"{counted} Together they took {duration(seconds)}, and at most {peak / 1e9:.1f} GB."

    def stages(self) -> pd.DataFrame:
        rows = [
            (
                stage,
                f"stale: {self.stale[stage]} changed" if stage in self.stale else "current",
                run["commit"] or f"unseen {run['versions']['unseen']}",
                run["profile"],
                run["ended"],
                duration(run["seconds"]),
                run["machine"],
            )
            for stage, run in self.runs.items()
        ]
        return pd.DataFrame(rows, columns=["stage", "state", "commit", "profile", "ended", "time", "machine"])

    def versions(self) -> pd.DataFrame:
        pairs = {pair for run in self.runs.values() for pair in run["versions"].items()}
        return pd.DataFrame(sorted(pairs), columns=["package", "version"])

    def params(self) -> pd.DataFrame:
        """As the stages read them. A key has a row for each value that some stage ran with."""
        pairs = (pair for run in self.runs.values() if run["plan"] for pair in _flat(run["plan"]["params"]).items())
        return pd.DataFrame(sorted({(key, str(value)) for key, value in pairs}), columns=["key", "value"])


def benchmarks(workspace: Workspace) -> pd.DataFrame | None:
    """Each beside its target."""
    if not workspace.table("bench").exists():
        return None
    rows = [
        {"name": row["name"]}
        | {key: "" if pd.isna(row[key]) else _number(row[key]) for key in ("ours", "peer", "ratio")}
        | dict(zip(("target", "met"), judge(row["name"], row["ratio"], row["agrees"]), strict=True))
        | {key: row[key] for key in ("unit", "games", "note", "machine")}
        for row in read_table(workspace.table("bench")).to_dict("records")
    ]
    return pd.DataFrame(rows).fillna("")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _differences(then: Plan | None, now: Plan) -> list[str]:
    """The names of what differs between two plans. The records of earlier releases hold only some parts of one."""
    if not then:
        return []
    parts = then.keys() & {"params", "files", "packages"}
    before, after = (
        {key: value for part in sorted(parts) for key, value in _flat(plan.get(part, {})).items()}
        for plan in (then, now)
    )
    named = [key for key in before | after if before.get(key) != after.get(key)]
    return ["its code"] * (then["code"] != now.get("code")) + named
