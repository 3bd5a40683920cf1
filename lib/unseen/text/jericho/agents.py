"""One agent's training on one story, from its first episode to its last."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from unseen.config.schema import JerichoUnseen, TextAgent
from unseen.config.seeds import generator
from unseen.envs.jericho.game import JerichoGame
from unseen.pipeline.jobs import report_share
from unseen.text.drrn import Drrn
from unseen.text.encoders import Encoder
from unseen.text.exploration import Explorer, Returning
from unseen.text.play import Random, Views, play
from unseen.text.training import Trainer

POINTS = 10  # On a learning curve.


class Curious(Drrn):
    """The paper's agent, with a bonus on each command's rating."""

    def __init__(self, plain: Drrn, games: Sequence[Returning], trust: float) -> None:
        super().__init__(plain.network, plain.lexicon, plain.temperature)
        self._games, self._trust = games, trust

    @torch.no_grad()
    def act(self, views: Views) -> list[int]:
        ratings, choices = self.network(self.lexicon, self.read(views))[0].cpu().numpy(), []
        for place, rated in zip(views, ratings, strict=True):
            bonuses = np.array(self._games[place].bonuses())
            logits = self._trust * rated[: len(bonuses)] + bonuses
            choices.append(int((logits + self._random.gumbel(size=len(logits))).argmax()))
        return choices


def random_rounds(
    games: Sequence[JerichoGame], budget: int, limit: int, seed: int, phrases: set[str], read: int
) -> Iterator[float]:
    """Like the others, it yields the share of its steps spent after each round. It adds what it sees to `phrases`."""

    def note(views: Views, *_: object) -> None:
        for view in views.values():
            phrases.update(view.commands, *view.texts(read))

    spent, random = 0, generator("random play", seed)
    while spent < budget:
        spent += sum(each.moves for each in play(Random(), games, limit, random, watch=note))
        yield spent / budget


def unseen_rounds(
    games: Sequence[JerichoGame], budget: int, agent: TextAgent, settings: JerichoUnseen, encoder: Encoder, seed: int
) -> Iterator[float]:
    """The budget counts the commands that it chooses, and not those that it replays."""
    explorer = Explorer(settings.breadth, generator("returns", seed))
    returning = [Returning(game, explorer) for game in games]
    trainer = Trainer(zip(returning).__next__, agent, seed, encoder)
    trainer.agent = Curious(trainer.agent, returning, settings.trust)
    for share in trainer.until(budget, settings.episode_steps):
        explorer.breadth = settings.breadth * max(1 - share, 0)
        yield share


def follow(rounds: Iterator[float], games: Sequence[JerichoGame]) -> Iterator[dict[str, Any]]:
    """The points of a learning curve. A score is the mean of the last tenth of the episodes so far."""
    scores: list[int] = []
    steps = point = 0
    for share in rounds:
        scores += [game.score for game in games]
        steps += sum(game.moves for game in games)
        last = scores[-max(len(games), math.ceil(len(scores) / 10)) :]
        while point < min(int(share * POINTS), POINTS):
            point += 1
            yield {
                "share": point / POINTS,
                "steps": steps,
                "score": float(np.mean(last)),
                "best": max(scores),
                "max_score": games[0].max_score,
                "episodes": len(scores),
                "last_episodes": len(last),
                "crashes": sum(game.crashes for game in games),
            }
        report_share(min(share, 1.0))
