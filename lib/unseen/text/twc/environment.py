"""The terms on which every run on TextWorld Commonsense is scored."""

from dataclasses import dataclass
from typing import Any, Self

from unseen.config.seeds import generator
from unseen.config.workspace import Workspace
from unseen.text.play import Agent, mean_outcome, play
from unseen.text.twc.games import GameSet
from unseen.text.twc.layout import HELD_OUT
from unseen.text.twc.perturbations import Rewording


@dataclass(frozen=True)
class TwcEnvironment:
    """The games of one difficulty, and the terms on which one seed plays them."""

    game_set: GameSet
    rewording: Rewording
    difficulty: str
    seed: int
    steps: int
    evaluation_episodes: int

    @classmethod
    def of(cls, workspace: Workspace, difficulty: str, seed: int) -> Self:
        twc = workspace.params.twc
        return cls(
            GameSet.of(workspace), Rewording.of(workspace), difficulty, seed, twc.games.steps, twc.evaluation_episodes
        )

    @property
    def name(self) -> str:
        return self.difficulty

    @property
    def origin(self) -> dict[str, Any]:
        return {"difficulty": self.difficulty, "games": self.game_set.source}

    @property
    def identity(self) -> list[object]:
        return [
            self.game_set.key,
            self.rewording.identity,
            self.difficulty,
            self.seed,
            self.steps,
            self.evaluation_episodes,
        ]

    def score(self, agent: Agent, split: str, perturbation: str = "none") -> dict[str, Any]:
        episodes = 1 if split == HELD_OUT else self.evaluation_episodes
        games = [game for _ in range(episodes) for game in self.game_set.open(self.difficulty, split)]
        reword = None if perturbation == "none" else self.rewording.by(perturbation)
        outcomes = play(agent, games, self.steps, generator("text evaluation", self.seed, split), reword)
        return {"split": split, "perturbation": perturbation, "episodes": len(games)} | mean_outcome(outcomes)
