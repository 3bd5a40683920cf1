"""From the stored runs on TextWorld Commonsense to tidy tables."""

import math
from collections.abc import Sequence

import pandas as pd

from unseen.pipeline.workspace import Workspace
from unseen.text.runs import Result, read_results
from unseen.text.twc.game_set import HELD_OUT, SEEN
from unseen.text.twc.games import stage_path

SEARCH = "search"  # The `check` of the runs that search for the agent's settings.
SEARCHED = ("learning_rate", "discount", "temperature")
_WHO = ["seed", "agent", "tuning", "difficulty"]
_SCORES = ["score", "moves", "episodes"]
_ORIGIN = ["games", "key"]


def read_runs(workspace: Workspace, *stages: str) -> list[Result]:
    """The results that these stages stored: `fixed`, `checks`, `finetuned`, `agents` or `unseen`."""
    return [result for stage in stages for result in read_results(stage_path(workspace, stage))]


def result_rows(result: Result) -> pd.DataFrame:
    """A row for each score of a run. The points of a learning curve have the split `train`, and their `steps`."""
    plain = {"split": "train", "perturbation": "none", "check": result["settings"].get("check") or "none"}
    rows = [plain | row for row in (*result.get("curve", ()), *result["scores"])]
    rows += [{"check": f"temperature {row['temperature']:g}"} | row for row in result.get("other_temperatures", ())]
    about = {name: result[name] for name in (*_WHO, "sampled", *_ORIGIN)}
    return pd.DataFrame([about | row for row in rows]).drop(columns="temperature", errors="ignore")


def search_score(run: pd.DataFrame) -> float:
    """The mean of the score over training and the score on the valid games."""
    return float(run.groupby("split")["score"].mean()[["train", "valid"]].mean())


def search_table(results: Sequence[Result]) -> pd.DataFrame:
    """A row for each run of a search. `variant` is `actor_critic`, `gru`, or `none` for the agent of params.yaml."""
    rows = []
    for result in results:
        if result["settings"].get("check") == SEARCH:
            name = result["agent"].rpartition("_rate")[0]
            variant = next((each for each in ("actor_critic", "gru") if name.endswith(f"_{each}")), "none")
            found = {"agent": name.removesuffix(f"_{variant}"), "variant": variant}
            found |= {key: result["settings"]["agent"][key] for key in SEARCHED}
            rows.append(result | found | {"score": search_score(result_rows(result))})
    return pd.DataFrame(rows, columns=["seed", "agent", "tuning", "variant", *SEARCHED, "score", *_ORIGIN])


def split_table(results: Sequence[Result]) -> pd.DataFrame:
    """A row for each split and perturbation that agents with no learning curve played."""
    return _all_rows(results)[[*_WHO, "split", "perturbation", *_SCORES, "model", *_ORIGIN]]


def score_tables(workspace: Workspace) -> dict[str, pd.DataFrame]:
    """The tables that docs/formats.md lists under `twc`. Each row says whose games it is from."""
    results = read_runs(workspace, "fixed", "checks", "finetuned", "agents")
    rows = _all_rows(results)
    stored, sampled = rows[~rows["sampled"]], rows[rows["sampled"] & (rows["check"] != SEARCH)]
    scores = stored[stored["check"] == "none"][[*_WHO, "split", "perturbation", *_SCORES, "model", *_ORIGIN]]

    # An agent that has no learning curve gets one point, at the end of training.
    training = stored.query("check == 'none' and split == 'train'")
    episodes = training["episodes"].where(training["steps"].notna())
    training = training.assign(episodes=episodes.fillna(episodes.max()).astype(int))

    checks = stored.query("encoder != '' and tuning == 'fixed' and perturbation == 'none'")
    checks = checks[checks["split"].isin(["valid", "test"])].assign(agent=lambda table: table["encoder"])

    names = [name.removesuffix(f"_{check}") for name, check in zip(sampled["agent"], sampled["check"], strict=True)]
    sampled = sampled.assign(agent=names, variant=sampled["check"])

    if (search := search_table(results)).empty:
        search = pd.DataFrame({"seed": [0], "games": results[0]["games"]}).reindex(columns=search.columns)
    return {
        "twc": scores[scores["split"].isin(["valid", "test"])],
        "twc_seen": scores[scores["split"] == SEEN],
        "twc_generated": scores[scores["split"] == HELD_OUT],
        "twc_training": training[[*_WHO, *_SCORES, "steps", *_ORIGIN]],
        "twc_checks": checks[[*_WHO, "split", *_SCORES, "check", *_ORIGIN]],
        "twc_sampled": sampled[[*_WHO, *_SCORES, "steps", "split", "variant", "turned", *_ORIGIN]],
        "twc_search": search,
    }


def _all_rows(results: Sequence[Result]) -> pd.DataFrame:
    tables = []
    for result in results:
        settings = result["settings"]
        turns = result.get("turns") or settings.get("rotations") or ()
        about = {name: settings.get(name, "") for name in ("model", "encoder")}
        tables.append(result_rows(result).assign(**about, turned=math.degrees(sum(angle for _, angle in turns))))
    rows = pd.concat(tables, ignore_index=True)
    return rows.assign(games=rows["games"].mask(rows["split"] == HELD_OUT, "generated"))
