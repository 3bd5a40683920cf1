"""Figures of scores: against the number of demonstrations, for each ablation, and where lookup fails."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.in_context.minihack.knobs import MEASURES
from unseen.report.minihack.results import BASELINE_SHOTS, Results, caveat, per_seed, scale, where
from unseen.report.minihack.summaries import amount
from unseen.report.style import AGENTS, dot, finish
from unseen.stats import estimate

_RETURNS = (-10.0, 1.25)  # The axis is linear within ±1, and logarithmic below, where agents only bump into walls.
_TICKS = (-10, -3, -1, -0.5, 0, 0.5, 0.75, 1)
_NOTE = (
    "Lines: 95% intervals over seeds. The return's axis is logarithmic below −1. Demonstrations come from a planner."
)
_SETTINGS = {
    "burstiness": ("burstiness", "0, 0.6 and 1"),
    "stochasticity": ("stickiness in training", "0, 0.1 and 0.3"),
    "dataset_size": ("training levels", "2,000 to 100,000"),
    "model_size": ("layers × width", "1M to 100M parameters"),
    "task_diversity": ("training tasks", "1, 4, 8 and 12"),
    "reward_tokens": ("reward tokens", "with and without"),
    "architecture": ("ingredient removed", "none, since it has no such ablation"),
}


def plot_curves(workspace: Workspace, role: str) -> Figure:
    """`role` is `test` or `training`."""
    results = Results.read(workspace)
    panels = [("mean return", "return", {"role": role}), ("mean success", "success", {"role": role})]
    panels += [(short_name(task), "return", {"task": task}) for task in results.tasks(role)]
    lines = math.ceil((len(panels) + 1) / 4)
    figure = Figure(figsize=(12, 1.2 + 2.7 * lines), layout="constrained")
    grid = figure.subplots(lines, 4, squeeze=False).ravel()
    for axes, (title, column, conditions) in zip(grid, panels, strict=False):
        _curves(axes, results, column, conditions)
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold" if "role" in conditions else "normal")
    for axes in grid[len(panels) :]:
        axes.set_axis_off()
    grid[len(panels)].legend(*grid[0].get_legend_handles_labels(), loc="center", fontsize=9, frameon=False)
    rows = where(results.table("minihack"), role=role)
    limited = rows.dropna(subset="step_limit")
    names = " and ".join(map(short_name, limited["task"].unique()))
    cut = f" Episodes of {names} stop at {limited['step_limit'].max():,.0f} steps." if names else ""
    scaled = "" if results.profile == "paper" else " The paper's model and BC are scaled down."
    note = (
        f"{_NOTE} The flat baselines have their intervals at the right. A missing point did not fit the context. "
        f"{results.scale(role).capitalize()}.{cut}{scaled}"
    )
    title = "Tasks never seen in training" if role == "test" else "New levels of the training tasks"
    return finish(figure, workspace, f"minihack_{role}_tasks", title, caveat(rows), note)


def _curves(axes: Axes, results: Results, column: str, conditions: dict[str, str]) -> None:
    for place, agent in enumerate(results.readers):
        scores = [results.score(agent, shots, column, **conditions) for shots in results.shots]
        found, (name, colour) = [estimate(values) for values in scores], AGENTS[agent]
        x = [shots + 0.09 * (place - (len(results.readers) - 1) / 2) for shots in results.shots]
        axes.plot(x, [each.mean for each in found], "o-", color=colour, label=name, ms=3.5, zorder=9 - place)
        axes.vlines(x, [each.low for each in found], [each.high for each in found], color=colour, lw=0.8, alpha=0.6)
    for place, agent in enumerate(BASELINE_SHOTS):
        level, (name, colour) = estimate(results.score(agent, 0, column, **conditions)), AGENTS[agent]
        axes.axhline(level.mean, color=colour, ls=":" if agent in ("random", "expert") else "--", lw=1.1, label=name)
        axes.vlines(results.shots[-1] + 0.4 + 0.12 * place, level.low, level.high, color=colour, lw=0.8)
    axes.set(xticks=results.shots, xlabel="demonstrations")
    _scale(axes, "y", column)


def plot_ablation(workspace: Workspace, table: pd.DataFrame) -> Figure:
    """One ablation's rows: a panel for each task, and for each stickiness in play."""
    name, sticky = table["ablation"].iloc[0], table["sticky"].unique()
    players = list(table.groupby(["setting", "agent"], sort=False))
    tasks = table["task"].unique()
    lowest = table[table["agent"] != "random"].groupby(["setting", "task", "sticky"])["return"].mean().min()
    figure = Figure(figsize=(10, 1.7 + len(sticky) * (0.7 + 0.3 * len(players))), layout="constrained")
    grid = figure.subplots(len(sticky), len(tasks), squeeze=False, sharey=True)
    for line, played_at in zip(grid, sticky, strict=True):
        for axes, task in zip(line, tasks, strict=True):
            _scale(axes, "x", "return")
            axes.set_xlim(left=max(_RETURNS[0], min(lowest - 0.35, 1.3 * lowest)), right=1.08)
            for row, ((_, agent), part) in enumerate(players):
                _labelled_dot(axes, row, per_seed(where(part, task=task, sticky=played_at)), str(agent))
            axes.set_title(f"{short_name(task)}, played at stickiness {played_at:g}", loc="left", fontsize=10)
        line[0].set_ylabel(_SETTINGS[name][0])
    labels = [
        str(agent) if setting == "baseline" else f"{setting} ({amount(part['measured'].mean())})"
        for (setting, agent), part in players
    ]
    grid[0, 0].set(yticks=range(len(players)), yticklabels=labels, ylim=(len(players) - 0.5, -0.9))
    note = (
        f"Model: {table['agent'].iloc[0]}, after {table['updates'].max():,.0f} updates, with one demonstration. "
        f"In brackets, as measured: {MEASURES[name]}. The paper's settings: {_SETTINGS[name][1]}. "
        f"{scale(table).capitalize()}. {_NOTE} Triangles: off the scale."
    )
    return finish(figure, workspace, f"ablation_{name}", f"Ablation: {name.replace('_', ' ')}", caveat(table), note)


def plot_lookup(workspace: Workspace) -> Figure:
    results, settings = Results.read(workspace), workspace.params.minihack.lookup
    table = results.table("minihack_lookup")
    agents = table["agent"].unique()
    conditions = {
        "plain": "a plain demonstration",
        "off_path": f"starts up to {settings.off_path} steps off its path",
        "detours": "it has detours",
        "wrong_actions": f"{settings.wrong_actions:.0%} of its actions are wrong",
        "sticky": f"stickiness {settings.sticky:g}",
    }
    figure = Figure(figsize=(10, 5.4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    for axes, column in zip(panels, ("return", "success"), strict=True):
        for row, condition in enumerate(conditions):
            for place, agent in enumerate(agents):
                (name, colour), scores = AGENTS[agent], results.lookup(agent, condition, column)
                dot(
                    axes,
                    row + 0.18 * (place - (len(agents) - 1) / 2),
                    scores,
                    color=colour,
                    label=None if row else name,
                )
        _scale(axes, "x", column)
    panels[0].set(yticks=range(len(conditions)), yticklabels=list(conditions.values()))
    panels[0].invert_yaxis()
    panels[0].legend(loc="upper left", fontsize=9)
    note = (
        f"Means over the test tasks. {scale(where(table, condition='plain')).capitalize()}. {_NOTE} "
        "unseen trains on episodes with detours, and on none of the other changes."
    )
    return finish(figure, workspace, "minihack_lookup", "Where a lookup table should fail", caveat(table), note)


def _labelled_dot(axes: Axes, row: int, values: pd.Series, agent: str) -> None:
    left, right = axes.get_xlim()
    x, text, colour = left + 0.02 * (right - left), "not run", AGENTS[agent][1]
    if values.notna().all():
        text = f"{values.mean():.2f}".replace("-", "−")
        if values.mean() < x:
            axes.plot(x, row, "<", color=colour)
        else:
            x = values.mean()
            dot(axes, row, values, color=colour, ms=5)
    side = "center" if x == values.mean() else "left"
    axes.annotate(text, (x, row), (0, 4), textcoords="offset points", ha=side, fontsize=7.5)


def _scale(axes: Axes, axis: str, column: str) -> None:
    if column == "return":
        getattr(axes, f"set_{axis}scale")("symlog", linthresh=1, linscale=1.2)
        getattr(axes, f"set_{axis}ticks")(list(_TICKS), [f"{tick:g}".replace("-", "−") for tick in _TICKS])
        axes.minorticks_off()
    limits, label = (_RETURNS, "return") if column == "return" else ((-0.04, 1.06), "share of episodes solved")
    axes.set(**{f"{axis}lim": limits, f"{axis}label": label})
    axes.grid(axis="x" if axis == "x" else "y", alpha=0.25)
