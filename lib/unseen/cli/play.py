"""`unseen collect`, `unseen evaluate` and `unseen rules`."""

import itertools
from dataclasses import replace
from pathlib import Path

from unseen import api
from unseen.analysis.stats import estimate
from unseen.analysis.tables import require_ours, write_csv
from unseen.config.custom import find_root, is_agent
from unseen.config.loading import load_params
from unseen.errors import UnseenError
from unseen.extras.rules.evaluation import KEYS, RuleSpec, conditions, play_rule, summarize
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset
from unseen.in_context.play import COLUMNS
from unseen.in_context.scheduling import collect_all
from unseen.in_context.user_agent import UserAgent
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.progress import Progress
from unseen.provenance import TEMPLATE
from unseen.registry import task_named


def collect(task: str, levels: range, episodes: int, sticky: float, workers: int, out: Path, expert: str = "") -> None:
    if expert and not is_agent(expert):
        raise UnseenError(f"--expert should be a class of yours, as FILE.py:CLASS, not '{expert}'.")
    played = replace(task_named(task), expert=UserAgent(expert) if expert else None)
    played.require_expert()
    collect_all({out: Collection((played,), levels, episodes, 0, sticky)}, Executor(workers))
    verb = "scored in" if played.shows_failures else "solved"
    print(f"The expert {verb} {len(Dataset(out.resolve()))} of {len(levels) * episodes} episodes. They are in {out}.")


def evaluate(
    agent: str,
    task: str,
    levels: range,
    episodes: int,
    sticky: float,
    shots: list[int],
    seed: int,
    out: Path,
    demonstrations: str = "same_level",
    dataset: Path | None = None,
) -> None:
    require_ours(out, COLUMNS)
    out.parent.mkdir(parents=True, exist_ok=True)  # A folder that cannot be made is reported before the play.
    table = api.evaluate(agent, task, levels, shots, episodes, sticky, demonstrations, seed, dataset)
    write_csv(out.resolve(), table)
    print(table.groupby("shots", as_index=False)[["return", "success", "steps"]].mean().round(3).to_string(index=False))
    print(f"A row for each episode is in {out}.")


def rules(agent: str, split: str, seeds: list[int] | None, out: Path) -> None:
    """The rules, levels and demonstrations are those of the workspace's study, or of ours outside a workspace."""
    require_ours(out, KEYS)
    out.parent.mkdir(parents=True, exist_ok=True)
    params, loaded = load_params((find_root() or TEMPLATE) / "params.yaml"), api.load_agent(agent)
    settings = params.rules
    played = replace(settings.evaluation, split=split)  # type: ignore[arg-type]
    specs = [RuleSpec(kind, seed, played) for seed, kind in itertools.product(seeds or params.seeds, settings.kinds)]
    episodes, progress = [], Progress("evaluate", len(specs))
    for done, spec in enumerate(specs, 1):
        for number, rule in enumerate(spec.rules):
            player = api.agent_for(loaded, task_named(rule.task), (), spec.seed)
            episodes += play_rule(loaded.name, player, spec, number, conditions(played.shots))
        progress.update(done)
    progress.finish()
    write_csv(out.resolve(), table := summarize(episodes))
    by_seed = table.groupby(["demonstrations", "shots", "rule", "seed"])["success"].mean()
    shown = by_seed.groupby(["demonstrations", "shots", "rule"]).agg(lambda each: f"{estimate(each):.2f}").unstack()
    print(f"Success, with 95% intervals over seeds:\n{shown.to_string()}")
    print(f"A row for each task and condition is in {out}.")
