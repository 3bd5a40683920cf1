"""`unseen rules`."""

from pathlib import Path

from unseen import api
from unseen.analysis.stats import estimate
from unseen.analysis.tables import require_ours, write_csv
from unseen.config.custom import find_root
from unseen.config.loading import load_params
from unseen.extras.rules.evaluation import COLUMNS, RuleSpec, conditions, play_rules, summarize
from unseen.extras.rules.names import LAYOUTS, RULE_KINDS, checked
from unseen.extras.rules.task import RuleTask
from unseen.files import require_writable
from unseen.pipeline.progress import Progress
from unseen.provenance import TEMPLATE


def rules(agent: str, split: str, seeds: list[int] | None, kind: str | None, layout: str, out: Path | None) -> None:
    """The rules, levels and demonstrations are those of the workspace's study, or of ours outside a workspace."""
    if out:
        require_ours(out, COLUMNS)
        require_writable(out.resolve().parent)
    params, loaded = load_params((find_root() or TEMPLATE) / "params.yaml"), api.load_agent(agent)
    kinds = [checked(kind, "kind", RULE_KINDS)] if kind else params.rules.kinds
    evaluation, layout, seeds = params.rules.evaluation, checked(layout, "layout", LAYOUTS), seeds or list(params.seeds)
    episodes, progress = [], Progress("evaluate", len(seeds) * len(kinds))
    for place, seed in enumerate(seeds):
        specs = [RuleSpec.of(evaluation, each, seed, split=split, layout=layout) for each in kinds]
        player = api.agent_for(loaded, RuleTask.of(specs[0].rules[0]), (), seed)
        for done, spec in enumerate(specs, place * len(kinds) + 1):
            episodes += play_rules(loaded.name, player, spec, conditions(evaluation.shots))
            progress.update(done)
    progress.finish()
    table = summarize(episodes)
    by_seed = table.groupby(["demonstrations", "shots", "rule", "seed"])["success"].mean()
    shown = by_seed.groupby(["demonstrations", "shots", "rule"]).agg(lambda each: f"{estimate(each):.2f}").unstack()
    print(f"Success, with 95% intervals over seeds:\n{shown.to_string()}")
    if out:
        write_csv(out.resolve(), table)
        print(f"A row for each task and condition is in {out}.")
