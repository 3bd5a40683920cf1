"""Online play of every agent on the headline's unseen tasks."""

import functools
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from unseen.config.schema import Evaluation
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.files import read_manifest, write_json
from unseen.in_context.agents import BUILT_IN
from unseen.in_context.checkpoints import read_config
from unseen.in_context.evaluation import demonstrations_for, from_other_levels, load_agent, score
from unseen.in_context.headline.layout import LEARNERS, check_headline, checkpoint_path, levels_for, scores_path
from unseen.jobs import Job, run_jobs
from unseen.provenance import code_fingerprint, fingerprint
from unseen.tables import write_table

VERSION = 1
_demonstrations = functools.cache(demonstrations_for)  # The same for every agent that a worker plays.
# (name in the table, who plays, where its demonstration is from)
_CONDITIONS = (
    *((agent, agent, "same_level") for agent in (*LEARNERS, *BUILT_IN)),
    ("unseen_other_level", "unseen", "other_level"),
    ("unseen", "unseen", "none"),
)


@dataclass(frozen=True)
class _Match:
    """One agent, with one seed, on one task."""

    name: str
    player: str | Path
    demonstration: str
    task: str
    seed: int
    evaluation: Evaluation
    spare_tasks: tuple[str, ...]

    @property
    def shots(self) -> int:
        return int(self.demonstration != "none")

    @property
    def key(self) -> str:
        player = read_config(self.player)["origin"]["key"] if isinstance(self.player, Path) else self.player
        levels = list(levels_for(self.evaluation, self.seed))
        return fingerprint(asdict(self) | {"player": player}, levels, code_fingerprint(__name__))


def play_all(workspace: Workspace) -> None:
    """Play each match whose scores are missing, or came from other settings, weights or code."""
    check_headline(workspace.params.headline)
    jobs = [
        Job(functools.partial(_play, match, path), _is_played(match, path), 1 if match.name in BUILT_IN else 8)
        for path, match in _matches(workspace).items()
    ]
    run_jobs("evaluate", jobs, workspace.params.workers)


def tabulate(workspace: Workspace) -> pd.DataFrame:
    """Write headline.csv: a row for each seed, agent, task and number of shots."""
    rows = []
    for path, match in _matches(workspace).items():
        scores = read_scores(path)
        episodes = pd.DataFrame(scores["episodes"])
        rows.append(
            {"seed": match.seed, "agent": match.name, "task": match.task, "shots": match.shots}
            | episodes[["return", "success", "steps"]].mean().to_dict()
            | {"demonstration": match.demonstration, "split": match.evaluation.split}
            | {"sticky": match.evaluation.sticky, "levels": episodes["level"].nunique()}
            | {"distinct_maps": scores["distinct_maps"], "episodes": len(episodes)}
        )
    table = pd.DataFrame(rows)
    write_table(workspace.reports / "tables" / "headline.csv", table, workspace.params.profile)
    return table


def read_scores(path: Path) -> dict[str, Any]:
    return read_manifest(path, "scores", VERSION)


def _matches(workspace: Workspace) -> dict[Path, _Match]:
    headline = workspace.params.headline
    spare = headline.evaluation.tasks + headline.data.tasks
    matches = {}
    for task in headline.evaluation.tasks:
        for name, agent, demonstration in _CONDITIONS:
            for seed in workspace.params.seeds:
                player = agent if agent in BUILT_IN else checkpoint_path(workspace, agent, seed)
                match = _Match(name, player, demonstration, task, seed, headline.evaluation, spare)
                matches[scores_path(workspace, name, seed, task, match.shots)] = match
    return matches


def _is_played(match: _Match, path: Path) -> bool:
    try:
        return read_scores(path).get("key") == match.key
    except UnseenError:
        return False


def _play(match: _Match, path: Path) -> None:
    sticky, seed = match.evaluation.sticky, match.seed
    shown = _demonstrations(match.task, levels_for(match.evaluation, seed), 1, sticky, seed)
    maps = len({episodes[0].layout for episodes in shown.values()})
    if match.demonstration == "other_level":
        shown = from_other_levels(shown, match.spare_tasks, sticky, seed)
    shown = {level: episodes[: match.shots] for level, episodes in shown.items()}
    _, agent = load_agent(match.player)
    scores = {
        "key": match.key,
        "distinct_maps": maps,
        "demonstrations": {
            level: ["".join(map(str, episode.steps["executed"])) for episode in episodes]
            for level, episodes in shown.items()
        },
        "episodes": score(match.name, agent, match.task, shown, match.evaluation.episodes, sticky, seed),
    }
    write_json(path, {"format": "unseen-scores", "version": VERSION} | scores)
