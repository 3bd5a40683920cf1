"""What helps and what harms in a new task: every paired comparison of both studies that is scored on one."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.in_context.headline.layout import CONTROLS
from unseen.report.minihack.results import per_seed, where
from unseen.report.parts import TITLES, Parts
from unseen.report.style import SMOKE_WARNING, finish, not_run
from unseen.report.twc import results as text_results
from unseen.stats import Estimate, estimate

_AMOUNTS = {
    "burstiness": "burstiness",
    "stochasticity": "stickiness in training",
    "dataset_size": "training levels",
    "model_size": "layers × width",
    "task_diversity": "training tasks",
    "reward_tokens": "reward tokens",
}
_TWISTS = {
    "off_path": "starting off the demonstrated path",
    "detours": "detours in the demonstration",
    "wrong_actions": "wrong actions in the demonstration",
    "sticky": "stickier play",
}
_COLOURS = {"helps": "#0072B2", "harms": "#D55E00", "unclear": "#888888"}


class Factor(NamedTuple):
    part: str
    change: str
    measure: str
    effect: Estimate  # With the change, less without it, paired by seed.
    leading: bool = False  # Whether the front page shows it, whatever its result.

    @property
    def outcome(self) -> str:
        return "helps" if self.effect.low > 0 else "harms" if self.effect.high < 0 else "unclear"


def factors(parts: Parts) -> list[Factor]:
    return [
        Factor(part, change, measure, estimate(effect.dropna()), leading)
        for part, compare in zip(TITLES, (_headline, _minihack, _procgen, _twc, _jericho), strict=True)
        if part not in parts.missing
        for change, measure, effect, leading in compare(parts)
        if effect.notna().any()
    ]


def table(found: list[Factor]) -> pd.DataFrame:
    rows = [(each.outcome, each.change, str(each.effect), each.measure) for each in found]
    return pd.DataFrame(rows, columns=["outcome", "change", "effect", "measured in"])


def answer(parts: Parts) -> str:
    """In Markdown."""
    found, lines = factors(parts), [SMOKE_WARNING] * parts.is_smoke
    for outcome in ("helps", "harms"):
        listed = [f"- {each.change} ({TITLES[each.part]})" for each in found if each.outcome == outcome]
        lines += [f"**What {outcome}**", "\n".join(listed) or "Nothing clearly does."]
    unclear = sum(each.outcome == "unclear" for each in found)
    lines += [f"For {unclear} of the {len(found)} changes, the interval does not tell."]
    return "\n\n".join(lines + [f"{TITLES[part]} is not run. {why}" for part, why in parts.missing.items()])


def plot_factors(workspace: Workspace, parts: Parts) -> Figure:
    title, found = "What helps, and what harms, in a task never seen", factors(parts)
    if not found:
        return not_run(workspace, "factors", title, "No part has results yet. Run `dvc repro`.")
    groups = {each.measure: [other for other in found if other.measure == each.measure] for each in found}
    heights = [len(group) + 0.6 for group in groups.values()]
    figure = Figure(figsize=(9.5, 1.2 + 0.21 * sum(heights) + 0.55 * len(groups)), layout="constrained")
    grid = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (measure, group) in zip(grid, groups.items(), strict=True):
        for row, each in enumerate(group):
            colour = _COLOURS[each.outcome]
            axes.plot([each.effect.low, each.effect.high], [row, row], color=colour, lw=1.5)
            axes.plot(
                each.effect.mean, row, "o", color=colour, ms=5, mfc="white" if each.outcome == "unclear" else colour
            )
        axes.axvline(0, color="black", lw=0.7)
        axes.set_yticks(range(len(group)), [each.change for each in group], fontsize=8.5)
        axes.set_ylim(len(group) - 0.3, -0.7)
        axes.set_xlabel(f"change in {measure}", fontsize=8.5)
        axes.tick_params(axis="x", labelsize=8)
    note = (
        "Means and 95% intervals, paired by seed, with no correction for their number. A hollow dot's interval "
        "includes 0. Each panel has its own scale. Rows on demonstrations use our models, and a planner's play."
    )
    return finish(figure, workspace, "factors", title, SMOKE_WARNING * parts.is_smoke, note)


_Compared = Iterator[tuple[str, str, pd.Series, bool]]


def _headline(parts: Parts) -> _Compared:
    results = parts.headline
    assert results
    task, model = results.tasks[0], results.main
    solved = functools.partial(results.per_seed, task=task, column="success")
    measure, ours = f"success on {short_name(task)}, with {model}", solved(model)
    if (model, 0) in results.conditions:
        alone = solved(model, shots=0)
        yield "one demonstration of the level", measure, ours - alone, True
        yield "a demonstration of another level", measure, solved(f"{model}_other_level") - alone, False
    yield "training on several episodes at a time, not one", measure, ours - solved(CONTROLS[model]), True


def _minihack(parts: Parts) -> _Compared:
    results = parts.minihack
    assert results
    measure, most = "return on MiniHack's test tasks", results.shots[-1]
    more = results.score("unseen", most, role="test") - results.score("unseen", role="test")
    yield f"{most} demonstration(s), not one", measure, more, False
    for twist, change in _TWISTS.items():
        yield change, measure, results.lookup("unseen", twist) - results.lookup("unseen", "plain"), False
    for name in (*_AMOUNTS, "architecture"):
        rows = results.ablation(name).query("setting != 'baseline'")
        measure = f"return on the ablations' tasks, with {rows['agent'].iloc[0]}"
        returns = {setting: per_seed(where(rows, setting=setting)) for setting in rows["setting"].unique()}
        first, *others = returns
        if name in _AMOUNTS:
            yield f"{_AMOUNTS[name]}: {others[-1]}, not {first}", measure, returns[others[-1]] - returns[first], False
        for setting in others if name == "architecture" else ():
            change = f"our ingredient {setting.removeprefix('no_')}"
            yield change, measure, returns[first] - returns[setting], False


def _procgen(parts: Parts) -> _Compared:
    results = parts.procgen
    assert results
    measure, ours = "normalized return on Procgen's test games", results.score("unseen")
    yield f"{results.most} demonstrations of the level", measure, ours - results.score("unseen", 0), True
    yield (
        "retrieving by motion, not by one frame",
        measure,
        results.score("retrieval") - results.score("nearest"),
        False,
    )
    yield "learning which retrieved frame to trust", measure, ours - results.score("retrieval"), False


def _twc(parts: Parts) -> _Compared:
    results = parts.twc
    assert results
    measure, models = "score on new household objects" + _whose(results.on_benchmark), results.language_models()
    ours, read = results.score("unseen", "test"), results.score(models, "test")
    yield "a fixed language model, not Hash", measure, read - results.score("hash", "test"), True
    yield "a memory of what was tried, in our agent", measure, ours - results.score("unseen_no_memory", "test"), True
    yield "a language model, in our agent", measure, ours - results.score("unseen_no_lm", "test"), False
    yield (
        "reworded text, for our agent",
        measure,
        -results.fall("unseen", "test", difficulty=results.difficulties),
        False,
    )
    for name in results.tuned:
        encoder, _, variant = name.partition("_")
        tuned = results.score(name, "test", difficulty=results.focus, tuning="finetuned")
        effect = tuned - results.score(encoder, "test", difficulty=results.focus)
        how = {"": "", "lora": " with LoRA", "anchor": " with an anchor"}.get(variant, f" at rate {variant[2:]}")
        yield f"fine-tuning {encoder} on rewards{how}", measure, effect, name == results.most_tuned


def _jericho(parts: Parts) -> _Compared:
    results = parts.jericho
    assert results
    rows = results.transfer
    before, after = (text_results.per_seed(rows, "score", split="test", tuning=how) for how in ("fixed", "finetuned"))
    measure = "score on new household objects" + _whose(rows["games"].iloc[0] == "benchmark")
    yield f"first fine-tuning {results.probed} on {results.first}", measure, after - before, True


def _whose(benchmark: bool) -> str:
    return "" if benchmark else ", in games of our own"
