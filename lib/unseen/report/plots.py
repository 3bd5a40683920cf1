"""The headline's figures."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.report.headline import PUBLISHED, PUBLISHED_TASK, Results, label
from unseen.report.style import AGENTS, SMOKE_WARNING, curve, save_figure
from unseen.stats import estimate
from unseen.tables import read_table

_YOURS = "", "#882255"
_LOWEST = -2.0  # Agents that walk into walls all episode would squeeze the rest of the axis into a corner.


def plot_headline(workspace: Workspace) -> Figure:
    results = Results.read(workspace)
    figure = Figure(figsize=(10, 1.3 + 0.3 * len(results.conditions) * len(results.tasks)), layout="constrained")
    grid = figure.subplots(len(results.tasks), 2, squeeze=False, sharey=True, width_ratios=[3, 2])
    for task, (returns, successes) in zip(results.tasks, grid, strict=True):
        _dots(returns, results, task, "return", (_LOWEST, 1.08))
        _dots(successes, results, task, "success", (-0.04, 1.04))
        returns.set_title(f"{short_name(task)}: {results.maps(task)}", loc="left", fontweight="bold")
        returns.set_xlabel("return (+1 at the stairs, −0.01 for a bump)")
        successes.set_xlabel("share of episodes solved")
        if task == PUBLISHED_TASK:
            for agent, (mean, deviation) in PUBLISHED.items():
                colour, name = AGENTS[agent][1], f"Raparthy et al., {agent}: {mean:.3f} ± {deviation}"
                returns.axvspan(mean - deviation, mean + deviation, color=colour, alpha=0.12, lw=0)
                returns.axvline(mean, color=colour, ls="--", lw=1, label=name.replace("-", "−"))
            returns.legend(loc="lower left", bbox_to_anchor=(0.11, 0), fontsize=7, framealpha=0.9)
    grid[0, 0].set_yticks(range(len(results.conditions)), [label(*pair) for pair in results.conditions])
    grid[0, 0].set_ylim(len(results.conditions) - 0.4, -0.8)
    title = "Playing a task never seen in training, after one demonstration"
    figure.suptitle(SMOKE_WARNING if results.profile == "smoke" else title, fontweight="bold")
    scaled = "" if results.profile == "paper" else " All models are far smaller than the paper's."
    figure.supxlabel(
        f"Dots: means (triangles: off the scale). Lines: 95% intervals. Ticks: seeds.\n"
        f"{results.scale().capitalize()}.\n"
        f"Demonstrations come from a planner, not from people.{scaled}\n"
        "The recipe of transformer was developed with Labyrinth-Small in view.\n"
        "unseen is initialised by hand to attend to the player's cell.",
        fontsize=9,
    )
    save_figure(figure, workspace, "headline")
    return figure


def _dots(axes: Axes, results: Results, task: str, column: str, limits: tuple[float, float]) -> None:
    for row, (agent, shots) in enumerate(results.conditions):
        values, colour = results.per_seed(agent, task, column, shots), AGENTS.get(agent, _YOURS)[1]
        found = estimate(values)
        axes.plot([found.low, found.high], [row, row], color=colour, lw=1.5)
        axes.plot(values, np.full(len(values), row), "|", color=colour, ms=7)
        face = colour if shots and not agent.endswith("_other_level") else "white"
        x = max(found.mean, limits[0] + 0.04)
        axes.plot(x, row, "o" if x == found.mean else "<", color=colour, mfc=face, ms=7)
        side = "right" if x > limits[1] - 0.1 else "left" if x < limits[0] + 0.1 else "center"
        text = f"{found.mean:.3f}".replace("-", "−")
        axes.annotate(text, (x, row), (0, 4.5), textcoords="offset points", ha=side, fontsize=7.5)
    axes.set_xlim(limits)
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def plot_training(workspace: Workspace) -> Figure:
    table = read_table(workspace.reports / "tables" / "headline_training.csv")
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes = figure.subplots()
    for agent, rows in table.groupby("agent", sort=False):
        name, colour = AGENTS[str(agent)]
        curve(axes, rows, "accuracy", "step", color=colour, label=name)
    profile = table["profile"].iloc[0]
    title = f"Predicting the expert on the training task ({profile} profile, 95% intervals over seeds)"
    axes.set_title(SMOKE_WARNING if profile == "smoke" else title, fontsize=11)
    axes.set(xlabel="updates", ylabel="accuracy on a sequence's last episode", ylim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", ncols=2, fontsize=8)
    save_figure(figure, workspace, "headline_training")
    return figure
