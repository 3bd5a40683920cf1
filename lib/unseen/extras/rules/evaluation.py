"""Scoring an agent on a kind of rule: each level is played once, after demonstrations of other levels."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from unseen.config.custom import digest
from unseen.config.seeds import generator, seed_levels
from unseen.extras.rules.catalogue import Rule, rule_count
from unseen.extras.rules.names import name_of
from unseen.extras.rules.task import RuleTask
from unseen.files import has_key, write_json
from unseen.in_context.agents import Agent, Player
from unseen.in_context.demonstrations import Shown, record
from unseen.in_context.episodes import Episode
from unseen.in_context.evaluation import VERSION
from unseen.in_context.play import score
from unseen.pipeline.keys import Run

if TYPE_CHECKING:
    from unseen.extras.rules.settings import RulesEvaluation

_KEYS = ["seed", "agent", "rule", "task", "layout", "shots", "demonstrations"]  # Of a row of the table.
_MEASURES = ["return", "success", "steps"]
COLUMNS = (*_KEYS, *_MEASURES, "episodes")

Condition = tuple[str, int]  # The demonstrations: `none`, `other_levels` or `wrong_rule`; and how many.


@dataclass(frozen=True)
class RuleSpec:
    """What is played, whoever plays it. Each seed has its own levels, and its own rules while a split has enough."""

    kind: str
    seed: int
    split: str
    rules_played: int
    levels: int  # That are played under each rule.
    block: int  # Those levels, and then the pool from which demonstrations are drawn.
    most_shots: int
    layout: str = "room"
    training_rules: int = 0  # If not 0, the first so many training rules are played, in place of held-out ones.

    @classmethod
    def of(cls, evaluation: "RulesEvaluation", kind: str, seed: int, **changes: Any) -> Self:
        plain = {name: getattr(evaluation, name) for name in ("split", "levels", "block")}
        return cls(kind, seed, rules_played=evaluation.rules, most_shots=evaluation.shots[-1], **plain | changes)

    @property
    def rules(self) -> list[Rule]:
        split, each = "train" if self.training_rules else self.split, self.rules_played
        count = min(self.training_rules or rule_count(self.kind, split), rule_count(self.kind, split))
        return [Rule(self.kind, split, (self.seed * each + number) % count, self.layout) for number in range(each)]

    def demonstrations(self, number: int, wrong: bool = False) -> Shown:
        """The levels on which the spec's rule of this number is played, each with its most demonstrations.

        They are drawn from a pool of other levels, less any that looks like the played one. With `wrong`, the expert
        plays the very same levels under the rule's sibling.
        """
        rule, played, most = self.rules[number], self.levels, self.most_shots
        levels = seed_levels(self.split, self.seed)[number * self.block :][: self.block]
        task = RuleTask.of(rule.sibling if wrong else rule)
        episodes, shown = _episodes(task, levels, *map(digest, task.sources)), {}
        for own in episodes[:played]:
            pool = [each for each in episodes[played:] if _screen(each) != _screen(own)]
            order = generator("rule's demonstrations", self.seed, own.level).permutation(len(pool))
            shown[own.level] = [pool[index] for index in order[:most]]
        return shown


@dataclass(frozen=True)
class RuleRun(Run):
    """One agent on one spec, under each of the conditions."""

    name: str
    player: Player
    spec: RuleSpec
    conditions: tuple[Condition, ...]

    needs = "gpu"

    def write(self, out: Path, key: str) -> None:
        episodes = play_rules(self.name, self.player.agent(), self.spec, self.conditions)
        write_json(out, {"format": "unseen-scores", "version": VERSION, "key": key, "episodes": episodes})

    def is_stored(self, out: Path, key: str) -> bool:
        return has_key(out, "scores", VERSION, key)

    @property
    def cost(self) -> float:
        return self.spec.rules_played * self.spec.levels * len(self.conditions) * self.player.cost


def conditions(shots: tuple[int, ...], wrong_rule: bool = True) -> tuple[Condition, ...]:
    """Each number of demonstrations, and then the largest number under a wrong rule."""
    right = [("other_levels" if count else "none", count) for count in shots]
    return (*right, *[("wrong_rule", shots[-1])] * (wrong_rule and shots[-1] > 0))


def play_rules(name: str, agent: Agent, spec: RuleSpec, wanted: tuple[Condition, ...]) -> list[dict[str, Any]]:
    """A row for each episode."""
    rows: list[dict[str, Any]] = []
    about = {"agent": name, "seed": spec.seed, "rule": name_of(spec.kind), "layout": name_of(spec.layout)}
    for number, rule in enumerate(spec.rules):
        for source, shots in wanted:
            shown = {level: each[:shots] for level, each in spec.demonstrations(number, source == "wrong_rule").items()}
            facts = about | {"demonstrations": source, "shots": shots}
            rows += [row | facts for row in score(agent, RuleTask.of(rule), shown, 1, 0.0, spec.seed)]
    return rows


def summarize(episodes: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """A row for each task and condition."""
    groups = pd.DataFrame(episodes).groupby(_KEYS, sort=False)
    return groups[_MEASURES].mean().assign(episodes=groups.size()).reset_index()


@functools.lru_cache(maxsize=512)
def _episodes(task: RuleTask, levels: range, *files: str) -> list[Episode]:
    with task.make(0.0) as env:
        return [record(task, env, level, 0) for level in levels]


def _screen(episode: Episode) -> bytes:
    return episode.steps["glyphs"][0].tobytes()
