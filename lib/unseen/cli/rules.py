"""`unseen rules`."""

import itertools
from pathlib import Path

from unseen import api
from unseen.analysis.stats import estimate
from unseen.analysis.tables import require_ours, write_csv
from unseen.config.custom import find_root
from unseen.config.loading import load_params
from unseen.extras.rules.evaluation import COLUMNS, RuleSpec, conditions, play_rules, summarize
from unseen.extras.rules.task import RuleTask
from unseen.files import require_writable
from unseen.pipeline.progress import Progress
from unseen.provenance import TEMPLATE


def rules(agent: str, split: str, seeds: list[int] | None, out: Path) -> None:
    """The rules, levels and demonstrations are those of the workspace's study, or of ours outside a workspace."""
    require_ours(out, COLUMNS)
    require_writable(out.resolve().parent)
    params, loaded = load_params((find_root() or TEMPLATE) / "params.yaml"), api.load_agent(agent)
    evaluation, played = params.rules.evaluation, itertools.product(seeds or params.seeds, params.rules.kinds)
    specs = [RuleSpec.of(evaluation, kind, seed, split=split) for seed, kind in played]
    episodes, progress = [], Progress("evaluate", len(specs))
    for done, spec in enumerate(specs, 1):
        player = api.agent_for(loaded, RuleTask(spec.rules[0].task), (), spec.seed)
        episodes += play_rules(loaded.name, player, spec, conditions(evaluation.shots))
        progress.update(done)
    progress.finish()
    write_csv(out.resolve(), table := summarize(episodes))
    by_seed = table.groupby(["demonstrations", "shots", "rule", "seed"])["success"].mean()
    shown = by_seed.groupby(["demonstrations", "shots", "rule"]).agg(lambda each: f"{estimate(each):.2f}").unstack()
    print(f"Success, with 95% intervals over seeds:\n{shown.to_string()}")
    print(f"A row for each task and condition is in {out}.")
