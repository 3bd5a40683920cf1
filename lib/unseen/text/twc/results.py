"""From the stored runs on TextWorld Commonsense to tidy tables."""

import math
from collections.abc import Sequence

import pandas as pd

from unseen.pipeline.workspace import Workspace
from unseen.text.runs import Result, read_results
from unseen.text.twc.game_set import HELD_OUT, SEEN
from unseen.text.twc.games import stage_path
from unseen.text.twc.search import SEARCH, search_score

_VARIANTS = ("actor_critic", "gru")


def read_runs(workspace: Workspace, *stages: str) -> list[Result]:
    """The results that these stages stored: `fixed`, `checks`, `finetuned`, `agents` or `unseen`."""
    return [result for stage in stages for result in read_results(stage_path(workspace, stage))]


def search_table(results: Sequence[Result]) -> pd.DataFrame:
    """A row for each run of a search. `variant` is `actor_critic`, `gru`, or `none` for the agent of params.yaml."""
    rows = []
    for result in results:
        if result["settings"].get("check") == SEARCH:
            name = result["agent"].rpartition("_rate")[0]
            variant = next((each for each in _VARIANTS if name.endswith(f"_{each}")), "none")
            played = pd.DataFrame([*result["scores"], *(point | {"split": "train"} for point in result["curve"])])
            rows.append(
                {"seed": result["seed"], "agent": name.removesuffix(f"_{variant}"), "tuning": result["tuning"]}
                | {"variant": variant, "learning_rate": result["settings"]["agent"]["learning_rate"]}
                | {"score": search_score(played), "games": result["games"], "key": result["key"]}
            )
    columns = ["seed", "agent", "tuning", "variant", "learning_rate", "score", "games", "key"]
    return pd.DataFrame(rows, columns=columns)


def split_table(results: Sequence[Result]) -> pd.DataFrame:
    """A row for each split and perturbation that these runs played, which says whose games it is from."""
    rows = _rows(results, "scores")
    return rows.assign(games=rows["split"].map({HELD_OUT: "generated"}).fillna(results[0]["games"]))


def score_tables(workspace: Workspace) -> dict[str, pd.DataFrame]:
    """The tables that docs/formats.md lists under `twc`. Each row says whose games it is from."""
    stages = [read_runs(workspace, stage) for stage in ("fixed", "checks", "finetuned", "agents")]
    results = [each for stage in stages for each in stage]
    frozen, checked, tuned, others = ([each for each in stage if not each.get("sampled")] for stage in stages)
    scores, games = _rows(frozen + tuned + others, "scores"), frozen[0]["games"]

    # An agent that has no learning curve gets one point, at the end of training.
    curves = _rows(frozen + tuned, "curve")
    ends = scores.query("split == 'train'").assign(episodes=curves["episodes"].max())
    training = pd.concat([curves, ends], ignore_index=True)

    checks = [_rows(frozen, "scores").query("perturbation == 'none' and split != @SEEN").assign(check="none")]
    if len(replayed := _rows(frozen, "other_temperatures")):
        names = replayed.pop("temperature").map("temperature {:g}".format)
        checks.append(replayed.assign(check=names))
    for result in checked:
        settings = result["settings"]
        checks.append(_rows([result], "scores").assign(agent=settings["encoder"], check=settings["check"]))

    search = search_table(results)
    if search.empty:
        search = pd.DataFrame({"seed": [0], "games": games}).reindex(columns=search.columns)
    sampled = [each for each in results if each.get("sampled") and each["settings"].get("check") != SEARCH]
    return {
        "twc": scores[scores["split"].isin(["valid", "test"])].assign(games=games),
        "twc_seen": scores[scores["split"] == SEEN].assign(games=games),
        "twc_generated": scores[scores["split"] == HELD_OUT].assign(games="generated"),
        "twc_training": training.drop(columns=["split", "perturbation", "model"]).assign(games=games),
        "twc_checks": pd.concat(checks, ignore_index=True).drop(columns=["perturbation", "model"]).assign(games=games),
        "twc_sampled": pd.concat(map(_sampled_rows, sampled), ignore_index=True),
        "twc_search": search,
    }


def _sampled_rows(result: Result) -> pd.DataFrame:
    """The points of its learning curve have the split `train`."""
    curve = _rows([{"curve": []} | result], "curve").assign(split="train")
    rows = pd.concat([curve, _rows([result], "scores")], ignore_index=True).drop(columns=["perturbation", "model"])
    variant, turns = (
        result["settings"].get("check") or "none",
        result.get("turns") or result["settings"].get("rotations"),
    )
    about = {
        "variant": variant,
        "turned": math.degrees(sum(angle for _, angle in turns or ())),
        "games": result["games"],
    }
    return rows.assign(agent=result["agent"].removesuffix(f"_{variant}"), **about)


def _rows(results: Sequence[Result], part: str) -> pd.DataFrame:
    """A row for each entry of each result's list `part`."""
    return pd.DataFrame(
        {name: result[name] for name in ("seed", "agent", "tuning", "difficulty")}
        | {name: row[name] for name in ("split", "perturbation", "score", "moves") if name in row}
        | row
        | {"model": result["settings"].get("model", ""), "key": result["key"]}
        for result in results
        for row in result[part]
    )
