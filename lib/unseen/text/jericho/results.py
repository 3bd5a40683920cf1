"""From the runs' results to the tables. What could not run has a row that says why."""

from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from unseen.config.workspace import Workspace
from unseen.envs.jericho.practice import PRACTICE
from unseen.text import drift
from unseen.text.jericho import shifts
from unseen.text.jericho.environment import NO_STORY, game_names, stage_path
from unseen.text.jericho.learners import players
from unseen.text.runs import Result, read_results, word_vectors
from unseen.text.tabulation import join_degeneration, write_result
from unseen.text.twc.games import GameSet

_Rows = list[dict[str, Any]]
_POINT = dict.fromkeys(["steps", "score", "best", "max_score", "episodes", "last_episodes", "crashes", "share"])


def tabulate_scores(workspace: Workspace) -> pd.DataFrame:
    """Write the curves and their ends, and return the mean of each end."""
    results = [each for stage in ("random", "train") for each in read_results(stage_path(workspace, stage))]
    curves = [
        _run(result) | _POINT | point | {"model": result["settings"].get("model", ""), "not_run": ""}
        for result in results
        for point in result["curve"]
    ]
    missing = _missing(workspace, {result["game"] for result in results})
    write_result(workspace, "jericho_training", curves + missing, _games(workspace))
    ends = write_result(workspace, "jericho", [row for row in curves if row["share"] == 1] + missing, _games(workspace))
    return ends.groupby(["game", "agent", "tuning"], sort=False)[["steps", "score", "best", "crashes"]].mean()


def tabulate_transfer(workspace: Workspace) -> None:
    rows = [
        {name: result[name] for name in ("seed", "agent", "tuning", "difficulty")}
        | {name: row[name] for name in ("split", "score", "moves")}
        | {"tuned_on": game_names(workspace)[0] * (result["tuning"] == "finetuned"), "not_run": ""}
        for result in read_results(stage_path(workspace, "transfer"))
        for row in [*result["scores"], _over_training(result)]
    ]
    not_run = {"agent": workspace.params.jericho.probed.encoder, "not_run": NO_STORY}
    rows = rows or [{"seed": seed} | not_run for seed in workspace.params.seeds]
    write_result(workspace, "jericho_transfer", rows, GameSet.of(workspace).source)


def tabulate_degeneration(workspace: Workspace) -> None:
    """The ranks in t-SNE's plane are for the encoder that was kept, before and after."""
    rows: _Rows = []
    for result in read_results(stage_path(workspace, "train")):
        if result["tuning"] == "finetuned":
            with threadpool_limits(1):
                rows += _drift(result, workspace.params.jericho.tsne_seeds * (result["path"] / "encoder").is_dir())
    not_run = {
        "encoder": workspace.params.jericho.probed.encoder,
        "game": game_names(workspace)[0],
        "not_run": NO_STORY,
    }
    empty = dict.fromkeys(["steps", "measure", "value"]) | {"tuning": "finetuned"} | not_run
    rows = rows or [{"seed": seed} | empty for seed in workspace.params.seeds]
    write_result(workspace, "jericho_degeneration", rows, _games(workspace))
    join_degeneration(workspace)


def _drift(result: Result, tsne_seeds: int) -> _Rows:
    vectors, tuning, rows, size = word_vectors(result), result["settings"]["tuning"], [], len(drift.WORDS)
    run = {"seed": result["seed"], "encoder": result["agent"], "tuning": "finetuned", "game": result["game"]}
    terms = {"learning_rate": f"{tuning['learning_rate']:g}", "encoder_updates": tuning["bursts"] * tuning["updates"]}
    for number, (probe, after) in enumerate(zip(result["probes"], vectors, strict=True)):
        found: list[Any] = [("", drift.measures(vectors[0][:size], after[:size]) | shifts.full_ranks(after))]
        if number in (0, len(vectors) - 1):
            found += [(seed, shifts.tsne_ranks(after, seed)) for seed in range(tsne_seeds)]
        for seed, measured in found:
            rows += [run | probe | {"measure": k, "value": v, "tsne_seed": seed} | terms for k, v in measured.items()]
    return rows


def _over_training(result: Result) -> dict[str, Any]:
    return {"split": "train"} | pd.DataFrame(result["curve"])[["score", "moves"]].mean().to_dict()  # type: ignore[return-value]


def _run(result: Result) -> dict[str, Any]:
    return {name: result[name] for name in ("seed", "agent", "tuning", "game")}


def _missing(workspace: Workspace, played: set[str]) -> _Rows:
    rows, names = [], game_names(workspace)
    for game in [name for name in names if name not in played]:
        first = game == names[0]
        for agent, tuned in [("random", None), *players(workspace.params.jericho, first), *[("unseen", None)] * first]:
            run = {"agent": agent, "tuning": "finetuned" if tuned else "fixed", "game": game} | _POINT
            rows += [{"seed": seed} | run | {"model": "", "not_run": NO_STORY} for seed in workspace.params.seeds]
    return rows


def _games(workspace: Workspace) -> str:
    return "generated" if set(game_names(workspace)) & set(PRACTICE) else "benchmark"
