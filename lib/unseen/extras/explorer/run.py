"""A run of the explorer on a Jericho game."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unseen.config.seeds import derive_seed, generator
from unseen.envs.jericho.game import Interpreter, JerichoGame, open_game
from unseen.extras.explorer.agent import Exploration, Explorer, ReturningGame, ScriptedExplorer
from unseen.text.encoders import Frozen
from unseen.text.hub import Model
from unseen.text.jericho.runs import Story, learning_curve
from unseen.text.play import play
from unseen.text.runs import Result, TextRun
from unseen.text.settings import TextAgent
from unseen.text.training import Trainer

_RESEEDINGS = 20


@dataclass(frozen=True, kw_only=True)
class ExplorerRun(TextRun):
    """It always computes in float32."""

    games: Story
    model: Model | None  # Without one, it has no network.
    agent: TextAgent
    steps: int  # Those that the agent chooses.
    total_steps: int  # With the replayed ones.
    episode_steps: int
    breadth: float
    trust: float

    def compute(self) -> Result:
        exploration = Exploration(self.breadth, generator("returns", self.seed))
        with open_game(self.games.path, self.games.cache) as interpreter:
            games = [JerichoGame(interpreter, self.seed, moves_only=True) for _ in range(self.agent.at_once)]
            curve = list(learning_curve(self._rounds(games, exploration), games))
            curve[-1]["reseeded"] = reseeded_score(interpreter, exploration.best.commands, self.seed)
        return {"curve": curve, "route": exploration.best.commands}

    def _rounds(self, games: Sequence[JerichoGame], exploration: Exploration) -> Iterator[float]:
        """It stops before a round that could take it past `total_steps`."""
        returning, total = [ReturningGame(game, exploration) for game in games], 0
        for chosen in self._with_network(returning, self.model) if self.model else self._without_network(returning):
            total += sum(game.moves for game in games)
            longest = max(len(route.commands) for route in exploration.archive.routes.values())
            share = max(chosen, (total + len(games) * (longest + self.episode_steps)) / self.total_steps)
            exploration.breadth = self.breadth * max(1 - share, 0)
            yield share
            if share >= 1:
                return

    def _without_network(self, games: Sequence[ReturningGame]) -> Iterator[float]:
        chosen, random = 0, generator("text training", self.seed)
        while True:
            chosen += sum(each.moves for each in play(ScriptedExplorer(games), games, self.episode_steps, random))
            yield chosen / self.steps

    def _with_network(self, games: Sequence[ReturningGame], model: Model) -> Iterator[float]:
        encoder, unused = Frozen(model.source, self.agent.pooled, self.games.cache), iter(games)
        trainer = Trainer(lambda: [next(unused)], self.agent, self.seed, encoder)
        trainer.agent = Explorer(trainer.agent, games, self.trust)
        return trainer.until(self.steps, self.episode_steps)


def reseeded_score(interpreter: Interpreter, commands: Sequence[str], seed: int) -> float:
    """The mean score of these very commands, when the game's random events are drawn afresh."""
    scores = []
    for draw in range(_RESEEDINGS):
        game = JerichoGame(interpreter, derive_seed("reseeding", seed, draw) % 2**30, moves_only=True)
        game.reset(commands)
        scores.append(game.score)
    return float(np.mean(scores))
