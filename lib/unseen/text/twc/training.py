"""A run of the paper's agent on TextWorld Commonsense."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from unseen.pipeline.jobs import report_share
from unseen.text.drrn import Drrn
from unseen.text.play import mean_outcome
from unseen.text.runs import Result
from unseen.text.training import TrainingRun
from unseen.text.twc.game_set import SEEN
from unseen.text.twc.runs import TwcGames, TwcRun

_SCORED = ("valid", "test")


@dataclass(frozen=True, kw_only=True)
class DrrnRun(TwcRun, TrainingRun):
    games: TwcGames
    episodes: int
    temperatures: Sequence[float] = ()  # Others at which the trained agent also plays.
    rotations: Sequence[tuple[int, float]] = ()  # The `turns` of another run, which its frozen inputs repeat.
    encoder: str = ""  # The model's name in twc.models, for the tables.
    check: str = ""  # Which of our shortcuts it checks, for the tables.

    def compute(self) -> Result:
        games, at_once = self.games, self.agent.at_once
        phrases = games.phrases("train", self.agent.phrases)
        trainer = self.start(functools.partial(games.open, "train"), phrases, self.rotations)
        curve, rounds = [], math.ceil(self.episodes / at_once)
        self.probe_words(trainer, episodes=0, steps=0)
        for number, outcomes in enumerate(trainer.rounds(self.episodes, games.steps), 1):
            when = {"episodes": min(number * at_once, self.episodes), "steps": trainer.steps}
            curve.append(when | mean_outcome(outcomes))
            self.probe_words(trainer, **when, training_score=curve[-1]["score"])
            report_share(0.9 * number / rounds)
        result, agent = self.finish(trainer), trainer.agent

        plain = (*_SCORED, SEEN) if self.perturbed else _SCORED
        scores = [self._encode_and_score(agent, *condition) for condition in self.conditions(*plain)]
        if self.words:
            result["probes"][-1]["score"] = scores[plain.index("test")]["score"]
        others = []
        for temperature in self.temperatures:
            agent.temperature = temperature
            others += [self._encode_and_score(agent, split) | {"temperature": temperature} for split in _SCORED]
        return result | {"curve": curve, "scores": scores, "other_temperatures": others}

    def _encode_and_score(self, agent: Drrn, split: str, perturbation: str = "none") -> dict[str, Any]:
        shown, perturb = self.games.phrases(split, self.agent.phrases), self.perturb(perturbation)
        agent.lexicon.expect(map(perturb, shown) if perturb else shown)
        return self.score(agent, split, perturbation)
