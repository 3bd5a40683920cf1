"""From the runs' results to the tables."""

from typing import Any

import pandas as pd

from unseen.config.workspace import Workspace
from unseen.text import drift
from unseen.text.runs import Result, read_results, word_vectors
from unseen.text.tabulation import join_degeneration, write_result
from unseen.text.twc.games import GameSet
from unseen.text.twc.layout import HELD_OUT, stage_path

_Rows = list[dict[str, Any]]


def overview(workspace: Workspace, stage: str) -> pd.DataFrame:
    """A stage's mean scores on the valid games."""
    table = pd.DataFrame(_rows(read_results(stage_path(workspace, stage)), "scores"))
    if table.empty:
        return table
    valid = table.query("split == 'valid' and perturbation == 'none'")
    return valid.pivot_table("score", "agent", "difficulty", sort=False).round(2)


def tabulate_scores(workspace: Workspace) -> None:
    fixed, tuned, ours, checks = (
        read_results(stage_path(workspace, stage)) for stage in ("fixed", "finetuned", "unseen", "checks")
    )
    games, scores = GameSet.of(workspace).source, _rows(fixed + tuned + ours, "scores")
    write_result(workspace, "twc", [row for row in scores if row["split"] in ("valid", "test")], games)
    write_result(workspace, "twc_generated", [row for row in scores if row["split"] == HELD_OUT], "generated")
    # Agents without a curve have one point, for comparison.
    final = [row | {"episodes": workspace.params.twc.episodes} for row in scores if row["split"] == "train"]
    curves = _rows(fixed + tuned, "curve") + final
    write_result(workspace, "twc_training", [_without(row, "split", "perturbation", "model") for row in curves], games)
    tried = [row | {"check": f"temperature {row['temperature']:g}"} for row in _rows(fixed, "other_temperatures")]
    for result in checks:
        names = {"agent": result["settings"]["encoder"], "check": result["settings"]["check"]}
        tried += [row | names for row in _rows([result], "scores")]
    plain = [row | {"check": "none"} for row in _rows(fixed, "scores") if row["perturbation"] == "none"]
    write_result(
        workspace, "twc_checks", [_without(row, "temperature", "perturbation", "model") for row in plain + tried], games
    )


def tabulate_degeneration(workspace: Workspace) -> None:
    """A fixed encoder has rows too: its vectors stay put, and its score is the one to compare with."""
    rows = []
    for result in probed_results(workspace):
        vectors, tuning = word_vectors(result), result["settings"]["tuning"] or {}
        run = {"seed": result["seed"], "encoder": result["agent"], "tuning": result["tuning"]}
        terms = {"difficulty": result["difficulty"], "learning_rate": f"{tuning.get('learning_rate', 0):g}"}
        terms["encoder_updates"] = tuning.get("bursts", 0) * tuning.get("updates", 0)
        for probe, after in zip(result["probes"], vectors, strict=True):
            measured = drift.measures(vectors[0], after) | {"test_score": probe["score"]}
            when = {"steps": probe["steps"], "episodes": probe["episodes"]}
            rows += [run | when | {"measure": name, "value": value} | terms for name, value in measured.items()]
    write_result(workspace, "twc_degeneration", rows, GameSet.of(workspace).source)
    join_degeneration(workspace)


def probed_results(workspace: Workspace) -> list[Result]:
    return [
        each
        for stage in ("fixed", "finetuned")
        for each in read_results(stage_path(workspace, stage))
        if each["probes"]
    ]


def _rows(results: list[Result], part: str) -> _Rows:
    return [
        {name: result[name] for name in ("seed", "agent", "tuning", "difficulty")}
        | {name: row[name] for name in ("split", "perturbation", "score", "moves") if name in row}
        | row
        | {"model": result["settings"].get("model", "")}
        for result in results
        for row in result[part]
    ]


def _without(row: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name not in names}
