"""The runs on a Jericho game: random play, and the paper's agent."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unseen.config.seeds import generator
from unseen.config.story_files import rules_of
from unseen.envs.jericho.game import JerichoGame, open_game
from unseen.pipeline.jobs import report_share
from unseen.text import drift
from unseen.text.encoders import encode, language_model
from unseen.text.finetuning import Tuned
from unseen.text.jericho.associations import Associations, Observed
from unseen.text.perturbations import PERTURBATIONS
from unseen.text.play import Agent, Random, Views, evaluate, play
from unseen.text.runs import Result, TextRun
from unseen.text.training import TrainingRun

_POINTS = 10  # On a learning curve.


@dataclass(frozen=True)
class Story:
    name: str
    path: Path
    cache: Path

    @property
    def origin(self) -> dict[str, Any]:
        return {"game": self.name}

    @property
    def payload(self) -> list[Path]:
        return [self.path, *rules_of(self.path)]


def learning_curve(rounds: Iterator[float], games: Sequence[JerichoGame]) -> Iterator[dict[str, Any]]:
    """`rounds` plays an episode of each of `games`, and yields the share of its steps that it has spent.

    A point's score is the mean of the last tenth of the episodes so far.
    """
    scores: list[int] = []
    steps = point = 0
    for share in rounds:
        scores += [game.score for game in games]
        steps += sum(game.moves for game in games)
        last = scores[-max(len(games), math.ceil(len(scores) / 10)) :]
        while point < min(int(share * _POINTS), _POINTS):
            point += 1
            yield {
                "share": point / _POINTS,
                "steps": steps,
                "score": float(np.mean(last)),
                "best": max(scores),
                "max_score": games[0].max_score,
                "episodes": len(scores),
                "last_episodes": len(last),
                "crashes": sum(game.crashes for game in games),
            }
        report_share(min(share, 1.0))


@dataclass(frozen=True, kw_only=True)
class RandomRun(TextRun):
    """Its result also lists the phrases that it saw."""

    games: Story
    steps: int
    episode_steps: int
    at_once: int
    phrases: int  # The most that it reads of a text.

    def compute(self) -> Result:
        seen: set[str] = set()

        def collect(views: Views, *_: object) -> None:
            for view in views.values():
                seen.update(view.commands, *view.texts(self.phrases))

        def rounds(games: Sequence[JerichoGame]) -> Iterator[float]:
            spent, random = 0, generator("random play", self.seed)
            while spent < self.steps:
                spent += sum(each.moves for each in play(Random(), games, self.episode_steps, random, watch=collect))
                yield spent / self.steps

        with open_game(self.games.path, self.games.cache) as interpreter:
            games = [JerichoGame(interpreter, self.seed) for _ in range(self.at_once)]
            curve = list(learning_curve(rounds(games), games))
        return {"curve": curve, "phrases": sorted(seen)}


@dataclass(frozen=True, kw_only=True)
class StoryRun(TrainingRun):
    """The paper's agent. If its fine-tuned encoder is `kept`, the result also has how the game's own words moved."""

    games: Story
    steps: int
    episode_steps: int
    perturbed_episodes: int = 0  # Of each kind of text, after training.

    def compute(self) -> Result:
        curve, associations = [], Associations()
        with open_game(self.games.path, self.games.cache) as interpreter:
            games = [JerichoGame(interpreter, self.seed) for _ in range(self.agent.at_once)]
            unused = iter(games)
            trainer = self.start(lambda: [Observed(next(unused), associations)])
            self.probe_words(trainer, steps=0, share=0)
            for point in learning_curve(trainer.until(self.steps, self.episode_steps), games):
                curve.append(point)
                self.probe_words(trainer, steps=point["steps"], share=point["share"])
            result = self.finish(trainer) | {"curve": curve}
            if self.perturbations:
                self.perturbations.prepare(read := trainer.agent.lexicon.phrases)
                for name in PERTURBATIONS:
                    perturb = self.perturbations.by(name)
                    curve[-1][f"{name}_changed"] = float(np.mean([perturb(each) != each for each in read]))
                games = [JerichoGame(interpreter, self.seed) for _ in range(self.perturbed_episodes)]
                curve[-1]["plain"] = self._points(trainer.agent, games, "none")
                curve[-1] |= {name: self._points(trainer.agent, games, name) for name in PERTURBATIONS}
        if trainer.tuned and self.kept:
            result["pairs"] = self._word_pairs(associations, trainer.tuned)
        return result

    def _points(self, agent: Agent, games: Sequence[JerichoGame], perturbation: str) -> float:
        outcomes = evaluate(agent, games, self.episode_steps, self.seed, self.perturb(perturbation))
        return float(np.mean([each.points for each in outcomes]))

    @torch.no_grad()
    def _word_pairs(self, associations: Associations, tuned: Tuned) -> list[dict[str, Any]]:
        phrases = drift.in_context(list(associations.counts()), self.probe)
        before = torch.cat(encode(language_model(self.model.source), phrases, pooled=True)).numpy()
        return associations.pairs(before, tuned.probe(phrases), generator("word pairs", self.seed))
