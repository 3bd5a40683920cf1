"""From the stored runs on TextWorld Commonsense to tidy tables."""

from collections.abc import Sequence

import pandas as pd

from unseen.config.workspace import Workspace
from unseen.text.runs import Result, read_results
from unseen.text.twc.games import HELD_OUT, stage_path


def read_runs(workspace: Workspace, *stages: str) -> list[Result]:
    """The results that these stages stored: `fixed`, `checks`, `finetuned` or `unseen`."""
    return [result for stage in stages for result in read_results(stage_path(workspace, stage))]


def overview(workspace: Workspace, stage: str) -> pd.DataFrame:
    """A stage's mean scores on the valid games."""
    table = _rows(read_runs(workspace, stage), "scores")
    if table.empty:
        return table
    valid = table.query("split == 'valid' and perturbation == 'none'")
    return valid.pivot_table("score", "agent", "difficulty", sort=False).round(2)


def score_tables(workspace: Workspace) -> dict[str, pd.DataFrame]:
    """The tables `twc`, `twc_generated`, `twc_training` and `twc_checks`. Each row says whose games it is from."""
    frozen, tuned, others = (read_runs(workspace, stage) for stage in ("fixed", "finetuned", "unseen"))
    scores, games = _rows(frozen + tuned + others, "scores"), frozen[0]["games"]

    # An agent that has no learning curve gets one point, at the end of training.
    curves = _rows(frozen + tuned, "curve")
    ends = scores.query("split == 'train'").assign(episodes=curves["episodes"].max())
    training = pd.concat([curves, ends], ignore_index=True)

    checks = [_rows(frozen, "scores").query("perturbation == 'none'").assign(check="none")]
    if len(replayed := _rows(frozen, "other_temperatures")):
        names = replayed.pop("temperature").map("temperature {:g}".format)
        checks.append(replayed.assign(check=names))
    for result in read_runs(workspace, "checks"):
        settings = result["settings"]
        checks.append(_rows([result], "scores").assign(agent=settings["encoder"], check=settings["check"]))

    return {
        "twc": scores[scores["split"].isin(["valid", "test"])].assign(games=games),
        "twc_generated": scores[scores["split"] == HELD_OUT].assign(games="generated"),
        "twc_training": training.drop(columns=["split", "perturbation", "model"]).assign(games=games),
        "twc_checks": pd.concat(checks, ignore_index=True).drop(columns=["perturbation", "model"]).assign(games=games),
    }


def _rows(results: Sequence[Result], part: str) -> pd.DataFrame:
    """A row for each entry of each result's list `part`."""
    return pd.DataFrame(
        {name: result[name] for name in ("seed", "agent", "tuning", "difficulty")}
        | {name: row[name] for name in ("split", "perturbation", "score", "moves") if name in row}
        | row
        | {"model": result["settings"].get("model", "")}
        for result in results
        for row in result[part]
    )
