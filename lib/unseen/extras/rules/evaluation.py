"""Scoring an agent on a kind of rule: each level is played once, after demonstrations of other levels."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from unseen.config.seeds import generator, seed_levels
from unseen.envs.tasks import make_navigation
from unseen.extras.rules.catalogue import Rule, rule_count
from unseen.extras.rules.settings import RulesEvaluation
from unseen.files import write_json
from unseen.in_context.agents import Agent
from unseen.in_context.demonstrations import Shown, record
from unseen.in_context.episodes import Episode
from unseen.in_context.evaluation import VERSION, make_agent
from unseen.in_context.play import score
from unseen.pipeline.keys import run_key

KEYS = ["seed", "agent", "rule", "task", "layout", "shots", "demonstrations"]  # Of a row of the table.

Condition = tuple[str, int]  # The demonstrations: `none`, `other_levels` or `wrong_rule`; and how many.


@dataclass(frozen=True)
class RuleSpec:
    """What is played, whoever plays it. Each seed has its own levels, and its own rules while a split has enough."""

    kind: str
    seed: int
    settings: RulesEvaluation
    layout: str = "room"
    training_rules: int = 0  # If not 0, the first so many training rules are played, in place of held-out ones.

    @property
    def rules(self) -> list[Rule]:
        split, each = "train" if self.training_rules else self.settings.split, self.settings.rules
        count = min(self.training_rules or rule_count(self.kind, split), rule_count(self.kind, split))
        return [Rule(self.kind, split, (self.seed * each + number) % count, self.layout) for number in range(each)]

    def demonstrations(self, number: int, wrong: bool = False) -> Shown:
        """The levels on which the spec's rule of this number is played, each with its most demonstrations.

        They are drawn from a pool of other levels, less any that looks like the played one. With `wrong`, the expert
        plays the very same levels under the rule's sibling.
        """
        rule, played, most = self.rules[number], self.settings.levels, self.settings.shots[-1]
        levels = seed_levels(self.settings.split, self.seed)[number * self.settings.block :][: self.settings.block]
        episodes, shown = _episodes((rule.sibling if wrong else rule).task, levels), {}
        for own in episodes[:played]:
            pool = [each for each in episodes[played:] if _screen(each) != _screen(own)]
            order = generator("rule's demonstrations", self.seed, own.level).permutation(len(pool))
            shown[own.level] = [pool[index] for index in order[:most]]
        return shown


@dataclass(frozen=True)
class RuleRun:
    name: str
    player: str | Path  # A built-in agent, a user's class, or a checkpoint.
    spec: RuleSpec
    conditions: tuple[Condition, ...]

    @property
    def key(self) -> str:
        return run_key(self)


def conditions(shots: tuple[int, ...], wrong_rule: bool = True) -> tuple[Condition, ...]:
    """Each number of demonstrations, and then the largest number under a wrong rule."""
    right = [("other_levels" if count else "none", count) for count in shots]
    return (*right, *[("wrong_rule", shots[-1])] * (wrong_rule and shots[-1] > 0))


def play_rule(name: str, agent: Agent, spec: RuleSpec, number: int, wanted: tuple[Condition, ...]) -> list[dict]:
    """A row for each episode of the spec's rule of this number."""
    rows: list[dict[str, Any]] = []
    for source, shots in wanted:
        shown = {level: each[:shots] for level, each in spec.demonstrations(number, source == "wrong_rule").items()}
        facts = {"seed": spec.seed, "rule": spec.kind, "layout": spec.layout, "demonstrations": source, "shots": shots}
        rows += [row | facts for row in score(name, agent, spec.rules[number].task, shown, 1, 0.0, spec.seed)]
    return rows


def run_rules(run: RuleRun, path: Path) -> None:
    played = (
        play_rule(run.name, make_agent(run.player, rule.task)[1], run.spec, number, run.conditions)
        for number, rule in enumerate(run.spec.rules)
    )
    episodes = list(itertools.chain.from_iterable(played))
    write_json(path, {"format": "unseen-scores", "version": VERSION, "key": run.key, "episodes": episodes})


def summarize(episodes: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """A row for each task and condition."""
    groups = pd.DataFrame(episodes).groupby(KEYS, sort=False)
    return groups[["return", "success", "steps"]].mean().assign(episodes=groups.size()).reset_index()


@functools.lru_cache(maxsize=512)
def _episodes(task: str, levels: range) -> list[Episode]:
    with make_navigation(task, 0.0) as env:
        return [record(env, task, level, 0) for level in levels]


def _screen(episode: Episode) -> bytes:
    return episode.steps["glyphs"][0].tobytes()
