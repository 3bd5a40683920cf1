"""The study's tables as a reader sees them: means with intervals, and our own targets."""

import pandas as pd

from unseen.envs.tasks import short_name
from unseen.in_context.minihack.attention import TARGETS
from unseen.report.minihack.results import BASELINE_SHOTS, Results, per_seed, shown, where
from unseen.report.style import AGENTS
from unseen.stats import estimate

_GOAL = 0.9  # Of success: for the expert where nothing can kill it, and for `unseen` on each test task.
_HAZARDS = ("Lava", "Monster", "Battle", "River", "HideNSeek", "Extreme", "Trap")  # In a task's name.


def curves(results: Results, role: str, column: str = "return") -> pd.DataFrame:
    """The mean over a role's tasks, by agent and number of demonstrations."""
    rows = where(results.table("minihack"), role=role)
    cells = {key: shown(per_seed(part, column)) for key, part in rows.groupby(["agent", "shots"])}
    table = pd.Series(cells).unstack().rename_axis(columns="demonstrations").fillna("")
    return table.loc[[agent for agent in AGENTS if agent in table.index]]


def by_task(results: Results, role: str, column: str = "return") -> pd.DataFrame:
    """With one demonstration, or a baseline's own number."""
    agents = [*results.readers, *BASELINE_SHOTS]
    return pd.DataFrame(
        {
            short_name(task): {agent: shown(results.score(agent, 1, column, task=task)) for agent in agents}
            for task in results.tasks(role)
        }
    )


def not_run(results: Results) -> pd.DataFrame:
    """The conditions in which some seed's demonstrations outgrow the agent's context."""
    rows = results.table("minihack").dropna(subset="not_run")
    found = rows.groupby(["agent", rows["task"].map(short_name)])["shots"].agg(lambda each: sorted(set(each)))
    return found.map(lambda shots: ", ".join(map(str, shots))).rename("demonstrations").reset_index()


def experts(results: Results) -> pd.DataFrame:
    rows = []
    for task, part in results.table("minihack_experts").groupby("task", sort=False):
        first = part.iloc[0]
        rows.append(
            {"task": short_name(str(task)), "role": first["role"], "can kill": "yes" if _is_deadly(task) else "no"}
            | {f"success at {sticky:g}": shown(each["success"]) for sticky, each in part.groupby("sticky")}
            | {"distinct levels": f"{first['distinct_maps']} of {first['solved_levels']} solved"}
        )
    return pd.DataFrame(rows)


def ablation(table: pd.DataFrame) -> pd.DataFrame:
    """One ablation's rows, with the mean over its tasks. `lead` is paired by seed, against the first setting."""
    rows = []
    for (setting, agent, sticky), part in table.groupby(["setting", "agent", "sticky"], sort=False):
        first = where(table, setting=table["setting"].iloc[0], sticky=sticky)
        baseline, reference = setting == "baseline", setting == table["setting"].iloc[0]
        rows.append(
            {"setting": setting, "agent": agent, "played at": sticky}
            | {"measured": "" if baseline else amount(part["measured"].mean())}
            | {column: shown(per_seed(part, column)) for column in ("return", "success")}
            | {"lead": "" if baseline or reference else shown(per_seed(part) - per_seed(first))}
        )
    return pd.DataFrame(rows)


def amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.3g}"


def clusters(points: pd.DataFrame) -> pd.DataFrame:
    """Each cluster's mean, and how many levels of each task it holds."""
    means = points.groupby("cluster")[["action_accuracy", "return", "success"]].mean().round(3)
    counts = pd.crosstab(points["cluster"], points["task"].map(short_name))
    return pd.concat([means.astype(str), counts], axis=1).T.rename_axis(columns=None)


def lookup(results: Results, column: str = "return") -> pd.DataFrame:
    rows = results.table("minihack_lookup")
    conditions, agents = rows["condition"].unique(), rows["agent"].unique()
    return pd.DataFrame({agent: {c: shown(results.lookup(agent, c, column)) for c in conditions} for agent in agents})


def off_path(results: Results) -> pd.DataFrame:
    """For each task: how far from the path the agents started, and their return."""
    return pd.DataFrame(
        {"task": short_name(str(task)), "steps off the path": f"{part['off_path'].mean():.1f}"}
        | {str(agent): shown(per_seed(each)) for agent, each in part.groupby("agent", sort=False)}
        for task, part in where(results.table("minihack_lookup"), condition="off_path").groupby("task", sort=False)
    )


def attention(results: Results) -> pd.DataFrame:
    """Heads are ranked within each seed, since a head's number means nothing across seeds."""
    shares = results.table("minihack_attention").pivot_table("share", ["seed", "head"], "target")
    rank = shares.groupby("seed")[TARGETS[0]].rank(ascending=False, method="first").astype(int)
    table = shares.groupby(rank.rename(f"heads, by weight on {TARGETS[0]}")).agg(shown)
    return table[list(TARGETS)].rename_axis(columns=None)


def targets(results: Results) -> pd.DataFrame:
    """Our own bars. Each is judged on the mean, unless it names the interval."""
    rows: list[tuple[str, str, bool]] = []
    safe = results.table("minihack_experts").loc[lambda table: ~table["task"].map(_is_deadly)]
    if len(safe):
        least = safe.groupby(["task", "sticky"])["success"].mean().min()
        rows.append((f"expert: success of {_GOAL} wherever nothing can kill it", f"lowest {least:.3f}", least >= _GOAL))
    for task in results.tasks("test"):
        ours, name = results.score("unseen", task=task), short_name(task)
        for rival in ("bc0", "bc1"):
            lead = ours - results.score(rival, task=task)
            rows.append((f"{name}: lead over {rival}", shown(lead), lead.mean(skipna=False) > 0))
        solved = results.score("unseen", 1, "success", task=task)
        rows.append((f"{name}: success of {_GOAL}, our goal", shown(solved), solved.mean(skipna=False) >= _GOAL))
    ours, most = results.score("unseen", role="test"), results.shots[-1]
    lead = ours - results.score("hashmap", role="test")
    rows.append(("mean over the test tasks: no less than hashmap", shown(lead), lead.mean(skipna=False) >= 0))
    gain = results.score("unseen", most, role="test") - ours
    rows.append((f"{most} demonstrations no worse than 1, within the interval", shown(gain), estimate(gain).high >= 0))
    lost, table = (estimate(results.lookup(agent, "off_path")) for agent in ("unseen", "hashmap"))
    rows.append(("off the path: above hashmap, with intervals apart", f"{lost} against {table}", lost.low > table.high))
    return pd.DataFrame(
        [(target, measured, "yes" if met else "no") for target, measured, met in rows],
        columns=["target", "measured", "met"],
    )


def _is_deadly(task: object) -> bool:
    return any(hazard in str(task) for hazard in _HAZARDS)
