"""What headline.csv says: estimates, the verdict on claim A1, and our own targets."""

from typing import Self

import pandas as pd

from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.in_context.headline.layout import CONTROLS
from unseen.report import style
from unseen.report.findings import Finding
from unseen.report.style import AGENTS
from unseen.stats import Estimate, estimate, verdict
from unseen.tables import read_table

# Raparthy et al.'s returns on Labyrinth, as mean and deviation.
PUBLISHED = {"paper": (0.780, 0.07), "single": (-0.323, 0.05)}
PUBLISHED_TASK = "MiniHack-Labyrinth-Small-v0"
MARGIN = 0.10  # A difference in success that is too small to matter.
_BARS = {
    PUBLISHED_TASK: (("return", PUBLISHED["paper"][0], ", the paper's figure"), ("return", 0.95, ", our goal")),
    "MiniHack-MazeWalk-15x15-v0": (("success", 0.85, ""), ("success", 0.95, ", our goal")),
}
_LEARNED = 0.5  # A model or its control must solve this share of episodes before the pair can decide a claim.


def label(agent: str, shots: int) -> str:
    return style.label(agent, shots) if agent in AGENTS else f"{agent} (yours)"


class Results:
    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.tasks: list[str] = list(table["task"].unique())
        self.profile: str = table["profile"].iloc[0]
        self.conditions = sorted(
            set(zip(table["agent"], table["shots"], strict=True)),
            key=lambda pair: (list(AGENTS).index(pair[0]) if pair[0] in AGENTS else -1, pair[0], -pair[1]),
        )
        # A table of release 0.1.0 has neither `transformer` nor `homing`.
        self.models = [model for model, control in CONTROLS.items() if (control, 1) in self.conditions]
        self.scripts = [script for script in ("homing", "hashmap", "nearest") if (script, 1) in self.conditions]
        self.main = "transformer" if "transformer" in self.models else "unseen"

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        return cls(read_table(workspace.reports / "tables" / "headline.csv"))

    def per_seed(self, agent: str, task: str, column: str = "return", shots: int = 1) -> pd.Series:
        rows = self.table.set_index(["agent", "task", "shots", "seed"]).sort_index()
        return rows[column].loc[(agent, task, shots)]

    def scale(self) -> str:
        row = self.table.iloc[0]
        return (
            f"{self.profile} profile, {self.table['seed'].nunique()} seeds, each on {row['levels']} "
            f"{row['split']} levels × {row['episodes'] // row['levels']} episodes, stickiness {row['sticky']:g}"
        )

    def maps(self, task: str) -> str:
        fewest, most = self.per_seed("expert", task, "distinct_maps").agg(["min", "max"])
        if most == 1:
            return "a single map"
        return f"{fewest if fewest == most else f'{fewest} to {most}'} distinct maps a seed"

    def summary(self) -> pd.DataFrame:
        """Means with their 95% intervals over seeds."""
        columns = {
            (short_name(task), column): [
                str(estimate(self.per_seed(agent, task, column, shots))) for agent, shots in self.conditions
            ]
            for task in self.tasks
            for column in ("return", "success")
        }
        return pd.DataFrame(columns, index=[label(*condition) for condition in self.conditions])

    def difference(self, agent: str, other: str, task: str, column: str = "return", shots: int = 1) -> Estimate:
        """Paired by seed. `shots` is the first agent's."""
        return estimate(self.per_seed(agent, task, column, shots) - self.per_seed(other, task, column))

    def finding(self, model: str) -> Finding:
        """Claim A1 on the first task: does training on several episodes a sequence solve more than training on one?"""
        task, control = self.tasks[0], CONTROLS[model]
        solved = [self.per_seed(agent, task, "success").mean() for agent in (model, control)]
        learned = max(solved) >= _LEARNED
        reason = (
            f"On {short_name(task)} ({self.maps(task)}), {model} solves {solved[0]:.0%} of episodes and returns "
            f"{estimate(self.per_seed(model, task))}; {control} solves {solved[1]:.0%} and returns "
            f"{estimate(self.per_seed(control, task))}."
        )
        if self.profile == "smoke":
            learned, reason = False, f"{reason} The smoke profile decides nothing."
        elif not learned:
            reason += " Neither learned the task at this scale, so they cannot decide the claim."
        effect = self.difference(model, control, task, "success")
        return Finding(verdict(effect, learned, MARGIN), reason, effect, model, scale=self.scale())

    def script(self) -> str:
        """The best of the scripts on the first task, beside the main model, in Markdown."""
        task = self.tasks[0]
        best = max(self.scripts, key=lambda agent: self.per_seed(agent, task).mean())
        gap = self.difference(self.main, best, task)
        compared = "beats" if gap.high < 0 else "falls short of" if gap.low > 0 else "cannot be told from"
        return (
            f"A script with no learning, `{best}`, {compared} `{self.main}` on {short_name(task)}: it solves "
            f"{self.per_seed(best, task, 'success').mean():.0%} of episodes and returns "
            f"{estimate(self.per_seed(best, task))}. The model's return less the script's is {gap}."
        )

    def targets(self) -> pd.DataFrame:
        """Our own bars for the main model, each judged on the mean."""
        model, control, rows = self.main, CONTROLS[self.main], []
        for task in self.tasks:
            for column, bar, why in _BARS.get(task, ()):
                found = estimate(self.per_seed(model, task, column))
                rows.append((task, f"{column} of at least {bar}{why}", found, found.mean >= bar))
            if (model, 0) not in self.conditions:
                continue
            gain = self.difference(model, control, task, "success").mean
            for given, agent, shots in (("no demonstration", model, 0), ("another level's", f"{model}_other_level", 1)):
                left = self.difference(agent, control, task, "success", shots)
                target = f"with {given}, under a fifth of its gain in success over {control} ({gain:.3f}) is left"
                rows.append((task, target, left, gain > 0 and left.mean < gain / 5))
        shown = [(short_name(task), target, str(found), "yes" if met else "no") for task, target, found, met in rows]
        return pd.DataFrame(shown, columns=["task", "target", "measured", "met"])

    def leads(self) -> pd.DataFrame:
        """The lead in return of each agent of a user's own over ours, paired by seed."""
        return pd.DataFrame.from_dict(
            {
                f"{agent} over {rival}": {
                    short_name(task): str(self.difference(agent, rival, task)) for task in self.tasks
                }
                for agent, _ in self.conditions
                for rival in dict.fromkeys((self.main, "unseen", *self.scripts, "random"))
                if agent not in AGENTS
            },
            orient="index",
        )

    def answer(self) -> str:
        """The verdicts, in Markdown."""
        verdicts = (
            f"With `{found.model}`, claim A1 is **{found.verdict}**: its success less its control's is {found.effect}. "
            f"{found.reason}"
            for found in map(self.finding, self.models)
        )
        return "\n\n".join([self.script(), *verdicts])
