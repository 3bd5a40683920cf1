"""From what each stage's results were made, at what cost, and whether that is still what the workspace holds."""

import hashlib
from collections.abc import Iterator
from typing import Any

import pandas as pd
from ruamel.yaml import YAML, YAMLError

from unseen.analysis.benchmarks import judge
from unseen.analysis.tables import read_table
from unseen.errors import UnseenError
from unseen.pipeline.costs import read_cost
from unseen.pipeline.notebooks import plans, stage_notebooks
from unseen.pipeline.progress import duration
from unseen.pipeline.workspace import Workspace


class Origins:
    def __init__(self, workspace: Workspace) -> None:
        notebooks, planned, locked = stage_notebooks(workspace), plans(workspace), _read_lock(workspace)
        made = {out["path"]: out.get("md5") for stage in locked.values() for out in stage.get("outs", [])}
        self._stages = list(notebooks)
        self.runs = {stage: run for stage, path in notebooks.items() if (run := read_cost(workspace, path))}
        self.stale: dict[str, str] = {}  # A stage -> what has changed since it ran.
        for stage, path in notebooks.items():
            now = planned.get(path.relative_to(workspace.root / "notebooks").as_posix(), {})
            then = self.runs.get(stage, {}).get("plan")
            if changes := [*_replanned(then, now), *_remade(workspace, locked.get(stage, {}), made)]:
                self.stale[stage] = ", ".join(changes[:3]) + " and more" * (len(changes) > 3)
        for stage in notebooks:  # dvc.yaml lists a stage after those that it reads from.
            read = {dep["path"] for dep in locked.get(stage, {}).get("deps", [])}
            for earlier in list(self.stale):
                if read & {out["path"] for out in locked.get(earlier, {}).get("outs", [])}:
                    self.stale.setdefault(stage, f"what the stage {earlier} depends on")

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


def _read_lock(workspace: Workspace) -> dict[str, Any]:
    try:
        return YAML(typ="safe").load(workspace.root / "dvc.lock")["stages"]
    except FileNotFoundError:
        return {}
    except (YAMLError, TypeError, KeyError):
        raise UnseenError(f"{workspace.root / 'dvc.lock'} is damaged. Restore it from git, or delete it.") from None


def _flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _replanned(then: dict[str, Any] | None, now: dict[str, Any]) -> Iterator[str]:
    if then:
        before, after = (_flat(each.get("params", {})) | each.get("files", {}) for each in (then, now))
        yield from (key for key in before | after if before.get(key) != after.get(key))
        if then["code"] != now.get("code"):
            yield "its code"


def _remade(workspace: Workspace, stage: dict[str, Any], made: dict[str, str]) -> Iterator[str]:
    """Inputs that were made again after the stage ran, and its tables that something else has written since."""
    yield from (dep["path"] for dep in stage.get("deps", []) if made.get(dep["path"], dep.get("md5")) != dep.get("md5"))
    for out in stage.get("outs", []):
        path = workspace.root / out["path"]
        is_table = out["path"].startswith("reports/tables/") and path.is_file()
        if is_table and hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() != out.get("md5"):
            yield out["path"]
