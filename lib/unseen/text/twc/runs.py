"""The runs on TextWorld Commonsense: the games that each plays, and the agents other than the paper's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unseen.config.seeds import generator
from unseen.envs.text_game import TextGame
from unseen.pipeline.jobs import Job
from unseen.text.custom import CustomAgent
from unseen.text.perturbations import PERTURBATIONS
from unseen.text.play import SCRIPTS, Agent, evaluate, mean_outcome
from unseen.text.runs import Result, TextRun
from unseen.text.twc.game_set import HELD_OUT, SPLITS, GameSet


@dataclass(frozen=True)
class TwcGames:
    """The games of one difficulty, and the terms on which they are played."""

    game_set: GameSet
    difficulty: str
    steps: int
    evaluation_episodes: int
    held_out: int = 0  # How many games the split of that name has.

    @property
    def name(self) -> str:
        return self.difficulty + "-sampled" * self.game_set.is_sampled

    @property
    def cache(self) -> Path:
        return self.game_set.cache

    @property
    def origin(self) -> dict[str, Any]:
        return {"difficulty": self.difficulty, "games": self.game_set.source, "sampled": self.game_set.is_sampled}

    def open(self, split: str) -> list[TextGame]:
        return self._set_of(split).open(self.difficulty, split)

    def phrases(self, split: str, limit: int) -> set[str]:
        return set.union(*self._set_of(split).phrases(self.difficulty, split, limit))

    def commands(self, split: str, limit: int) -> set[str]:
        return self._set_of(split).phrases(self.difficulty, split, limit)[0]

    def _set_of(self, split: str) -> GameSet:
        return self.game_set.held_out(self.difficulty, self.held_out) if split == HELD_OUT else self.game_set


@dataclass(frozen=True, kw_only=True)
class TwcRun(TextRun):
    games: TwcGames
    perturbed: Sequence[str] = ()  # The splits that it also plays under each perturbation.

    def score(self, agent: Agent, split: str, perturbation: str = "none") -> dict[str, Any]:
        episodes = 1 if split == HELD_OUT else self.games.evaluation_episodes
        games = [game for _ in range(episodes) for game in self.games.open(split)]
        outcomes = evaluate(agent, games, self.games.steps, self.seed, self.perturb(perturbation), split)
        return {"split": split, "perturbation": perturbation, "episodes": len(games)} | mean_outcome(outcomes)

    def conditions(self, *plain: str) -> list[tuple[str, str]]:
        """Each split and perturbation that it is scored on, with these splits as plain text."""
        perturbed = [(split, each) for split in self.perturbed for each in PERTURBATIONS]
        return [(split, "none") for split in plain] + perturbed


@dataclass(frozen=True, kw_only=True)
class AgentRun(TwcRun):
    """A run of an agent that has no learning curve."""

    def trained_agent(self) -> Agent:
        raise NotImplementedError

    def encoding_phases(self, plain: frozenset[str], perturbed: set[str]) -> Iterator[tuple[str, dict[Path, Job]]]:
        """Work that speeds the run up, given the study's commands and those of them that are played perturbed."""
        return iter(())

    def compute(self) -> Result:
        agent, splits = self.trained_agent(), (*SPLITS, HELD_OUT) if self.games.held_out else SPLITS
        return {"scores": [self.score(agent, *condition) for condition in self.conditions(*splits)]}


@dataclass(frozen=True, kw_only=True)
class ScriptRun(AgentRun):
    baseline: str

    def trained_agent(self) -> Agent:
        return SCRIPTS[self.baseline]()


@dataclass(frozen=True, kw_only=True)
class CustomRun(AgentRun):
    model: str  # FILE.py:CLASS
    episodes: int

    def trained_agent(self) -> Agent:
        agent, random = CustomAgent(self.model, self.seed), generator("custom text agent", self.seed)
        agent.train(self.games.open("train"), self.episodes, self.games.steps, random)
        return agent
