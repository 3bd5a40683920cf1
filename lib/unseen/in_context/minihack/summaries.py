"""What the study's notebooks share in reading their tables: scores for each seed, and their wording and axes.

A condition that some seed or task could not play has no score: no mean is taken over fewer seeds or tasks.
"""

from typing import Any

import pandas as pd

from unseen.analysis.stats import estimate
from unseen.envs.tasks import short_name

MEASURES = ["success", "return"]
SCRIPTS = ("homing", "hashmap", "nearest")  # They read demonstrations, and learn nothing.
_HAZARDS = ("Lava", "Monster", "Battle", "River", "HideNSeek", "Extreme", "Trap")  # In a task's name.
_RETURN_TICKS = (-10, -3, -1, -0.5, 0, 0.5, 1)


def per_seed(rows: pd.DataFrame, by: str | list[str], measure: str = "success") -> pd.DataFrame:
    """The mean of a measure, with a row for each seed and a column for each value of `by`, in the table's order."""
    keys = [by] if isinstance(by, str) else by
    means = rows.groupby(["seed", *keys], sort=False)[measure].agg(lambda values: values.mean(skipna=False))
    return means.unstack(keys)[means.droplevel("seed").index.unique()]


def with_interval(values: pd.Series) -> str:
    """The mean of a value for each seed, with its 95% interval."""
    return "not run" if values.isna().any() else str(estimate(values))


def score_table(rows: pd.DataFrame, index: str, columns: str, measure: str = "success") -> pd.DataFrame:
    """The mean of a measure with its interval, for each pair of values that the rows have."""
    cells = per_seed(rows, [index, columns], measure).apply(with_interval).unstack(columns)
    return cells.reindex(index=rows[index].unique(), columns=rows[columns].unique()).fillna("")


def tidy_scores(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For seaborn: a `value` for each `measure`, seed and condition, less the conditions that did not all run."""
    scores = rows.melt(["seed", *by], MEASURES, "measure")
    scores = scores[scores["value"].notna().groupby([scores[name] for name in by]).transform("all")]
    return scores.groupby(["measure", *by, "seed"], sort=False)[["value"]].mean().reset_index()


def with_mean_task(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """`tidy_scores` for each task under its short name, and for the mean over them as the task `mean`."""
    each = tidy_scores(rows.assign(task=rows["task"].map(short_name)), ["task", *by])
    return pd.concat([each, tidy_scores(rows, by).assign(task="mean")], ignore_index=True)


def score_axis(axes: Any, measure: str, axis: str = "x") -> None:
    """Return is linear within ±1 and logarithmic below, where agents only bump into walls."""
    if measure == "return":
        getattr(axes, f"set_{axis}scale")("symlog", linthresh=1, linscale=1.2)
        getattr(axes, f"set_{axis}ticks")(_RETURN_TICKS, [f"{tick:g}".replace("-", "−") for tick in _RETURN_TICKS])
        axes.minorticks_off()
    limits, label = ((-10, 1.25), "return") if measure == "return" else ((-0.04, 1.06), "success rate")
    axes.set(**{f"{axis}lim": limits})
    getattr(axes, f"set_{axis}label")(label, visible=True)
    axes.grid(axis=axis, alpha=0.3)


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'s' * int(number != 1)}"


def scale(rows: pd.DataFrame) -> str:
    """What was played, in words."""
    row, sticky = rows.iloc[0], ", ".join(f"{value:g}" for value in rows["sticky"].unique())
    episodes = counted(rows["episodes"].max() // rows["levels"].max(), "episode")
    updates = f", {counted(rows['updates'].max(), 'update')}" if "updates" in rows else ""
    return (
        f"{row['profile']} profile, {counted(rows['seed'].nunique(), 'seed')}, each on "
        f"{counted(rows['levels'].max(), row['split'] + ' level')} × {episodes} of "
        f"{counted(rows['task'].nunique(), 'task')}, stickiness {sticky}{updates}"
    )


def can_kill(task: str) -> bool:
    return any(hazard in task for hazard in _HAZARDS)


def beside_scripts(rows: pd.DataFrame, model: pd.Series) -> str:
    """A sentence that sets the strongest script among `rows` beside a model's success for each seed."""
    scripts = per_seed(rows[rows["agent"].isin(SCRIPTS)], "agent")
    best = scripts.mean().idxmax()
    relation = "matches or beats" if scripts[best].mean() >= model.mean() else "is behind"
    return (
        f"The strongest script, `{best}`, learns nothing and solves {with_interval(scripts[best])} of episodes: "
        f"on average it {relation} the model, at {with_interval(model)}."
    )


def obstacle(learned: bool, headroom: bool) -> str:
    """Why a comparison cannot decide its claim, or nothing if it can."""
    if not learned:
        return "Neither side solves half of its episodes, so they cannot decide the claim."
    return "" if headroom else "Both sides are within the margin of full success, so there is no headroom."


def flattening(success: pd.DataFrame, margin: float) -> str:
    """A sentence on where a curve flattens: at the first of its columns whose mean is within `margin` of the best."""
    means = success.mean(skipna=False)
    if means.isna().any():
        return ""
    flat, last = (means >= means.max() - margin).idxmax(), means.index[-1]
    if flat == last:
        return f"It has not flattened by {last}: the last step adds {with_interval(success.diff(axis=1)[last])}."
    rest = with_interval(success[last] - success[flat])
    if flat == means.index[0]:
        return f"No setting adds as much as the margin: going from {flat} to {last} adds {rest}."
    return f"It is flat from {flat}, the first setting within the margin of the best: going on to {last} adds {rest}."


def conditions(table: pd.DataFrame) -> pd.Series:
    """For each row of an ablation, its setting, or the name of its baseline."""
    return table["setting"].where(table["setting"] != "baseline", table["agent"])


def ablation_summary(table: pd.DataFrame) -> pd.DataFrame:
    """One ablation's means over its tasks, and each setting's difference from the first, paired by seed."""
    table = table.assign(setting=conditions(table))
    measured = table.groupby("setting", sort=False)["measured"].mean().dropna()
    summary = pd.DataFrame(index=pd.Index(table["setting"].unique(), name="setting"))
    summary["measured"] = measured.map(lambda value: f"{value:,.0f}" if value >= 10 else f"{value:.3g}")
    for measure in MEASURES:
        scores = per_seed(table, "setting", measure)
        summary[measure] = scores.apply(with_interval)
        differences = scores[measured.index[1:]].sub(scores[measured.index[0]], axis=0)
        summary[f"difference in {measure}"] = differences.apply(with_interval)
    return summary.fillna("")
