"""What a run on a Jericho game does: random play, the paper's agent, or ours."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unseen.config.seeds import derive_seed, generator
from unseen.config.story_files import rules_of
from unseen.envs.jericho.game import Interpreter, JerichoGame, open_game
from unseen.errors import UnseenError
from unseen.files import checksum
from unseen.pipeline.jobs import report_share
from unseen.text import drift
from unseen.text.encoders import Frozen, LanguageModel, encode, frozen
from unseen.text.exploration.agent import Explorer, Exploring, ExploringAgent, ReturningGame
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.jericho.associations import Associations, Observed
from unseen.text.perturbations import PERTURBATIONS, Perturbations
from unseen.text.play import Agent, Random, Views, play
from unseen.text.runs import Result
from unseen.text.settings import TextAgent
from unseen.text.training import Trainer

_POINTS = 10  # On a learning curve.
_PROBES = (0.5, 1.0)  # The shares of training at which a fine-tuned encoder's word vectors are stored, after the start.
_RESEEDINGS = 20


@dataclass(frozen=True)
class JerichoEnvironment:
    """One game, and the seed that plays it."""

    name: str
    story: Path
    cache: Path
    seed: int

    @property
    def origin(self) -> dict[str, Any]:
        return {"game": self.name}

    @property
    def identity(self) -> list[object]:
        return [*map(checksum, [self.story, *rules_of(self.story)]), self.seed]


@dataclass(frozen=True)
class Exploration:
    """The settings of `jericho.unseen` that decide one run."""

    steps: int  # Those that the agent chooses.
    total_steps: int  # With the replayed ones.
    episode_steps: int
    breadth: float
    trust: float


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


def play_at_random(environment: JerichoEnvironment, budget: int, limit: int, at_once: int, read: int) -> Result:
    """The result also lists the phrases that it saw."""
    phrases: set[str] = set()

    def collect(views: Views, *_: object) -> None:
        for view in views.values():
            phrases.update(view.commands, *view.texts(read))

    def rounds(games: Sequence[JerichoGame]) -> Iterator[float]:
        spent, random = 0, generator("random play", environment.seed)
        while spent < budget:
            spent += sum(each.moves for each in play(Random(), games, limit, random, watch=collect))
            yield spent / budget

    with open_game(environment.story, environment.cache) as interpreter:
        games = [JerichoGame(interpreter, environment.seed) for _ in range(at_once)]
        curve = list(learning_curve(rounds(games), games))
    return {"curve": curve, "phrases": sorted(phrases)}


def explore(environment: JerichoEnvironment, source: str | None, agent: TextAgent, ours: Exploration) -> Result:
    """`unseen`, which has no network if it has no `source`. No other run can touch its actions or its vectors."""
    seed, explorer = environment.seed, Explorer(ours.breadth, generator("returns", environment.seed))

    def without_network(returning: Sequence[ReturningGame]) -> Iterator[float]:
        chosen, random = 0, generator("text training", seed)
        while True:
            chosen += sum(each.moves for each in play(Exploring(returning), returning, ours.episode_steps, random))
            yield chosen / ours.steps

    def with_network(returning: Sequence[ReturningGame], source: str) -> Iterator[float]:
        encoder = Frozen(source, agent.reader == "mean", environment.cache)
        trainer = Trainer(zip(returning).__next__, agent, seed, encoder)
        trainer.agent = ExploringAgent(trainer.agent, returning, ours.trust)
        return trainer.until(ours.steps, ours.episode_steps)

    def rounds(games: Sequence[JerichoGame]) -> Iterator[float]:
        """It stops before a round that could take it past `total_steps`, which counts the replayed ones too."""
        returning, total = [ReturningGame(game, explorer) for game in games], 0
        for chosen in with_network(returning, source) if source else without_network(returning):
            total += sum(game.moves for game in games)
            longest = max(len(route.commands) for route in explorer.archive.routes.values())
            share = max(chosen, (total + len(games) * (longest + ours.episode_steps)) / ours.total_steps)
            explorer.breadth = ours.breadth * max(1 - share, 0)
            yield share
            if share >= 1:
                return

    with open_game(environment.story, None) as interpreter:
        games = [JerichoGame(interpreter, seed, moves_only=True) for _ in range(agent.at_once)]
        curve = list(learning_curve(rounds(games), games))
        curve[-1]["reseeded"] = reseeded_score(interpreter, explorer.best.commands, seed)
    return {"curve": curve, "route": explorer.best.commands}


def reseeded_score(interpreter: Interpreter, commands: Sequence[str], seed: int) -> float:
    """The mean score of these very commands, when the game's random events are drawn afresh."""
    scores = []
    for draw in range(_RESEEDINGS):
        game = JerichoGame(interpreter, derive_seed("reseeding", seed, draw) % 2**30, moves_only=True)
        game.reset(commands)
        scores.append(game.score)
    return float(np.mean(scores))


def train(
    environment: JerichoEnvironment,
    source: str,
    agent: TextAgent,
    budget: int,
    limit: int,
    tuning: Tuning | None = None,
    kept: bool = False,
    probe: str = "",
    words: Sequence[str] = (),
    perturbed_episodes: int = 0,
    perturbations: Perturbations | None = None,
) -> Result:
    """The paper's agent. A fine-tuned encoder's vectors of `words` are stored.

    If it is `kept`, so is the encoder, and how the game's own words moved.
    """
    pooled, seed, associations = agent.reader == "mean", environment.seed, Associations()
    tuned = Tuned(source, pooled, tuning) if tuning else None
    result: Result = {"curve": [], "probes": []}

    def store_words(steps: int) -> None:
        if tuned:
            result.setdefault("words", []).append(tuned.probe(drift.in_context(words, probe)))
            result["probes"].append({"steps": steps})

    store_words(0)
    with open_game(environment.story, environment.cache) as interpreter:
        games = [JerichoGame(interpreter, seed) for _ in range(agent.at_once)]
        observed = [Observed(game, associations) for game in games]
        trainer = Trainer(zip(observed).__next__, agent, seed, frozen(source, pooled, environment.cache), tuned)
        for point in learning_curve(trainer.until(budget, limit), games):
            result["curve"].append(point)
            if point["share"] in _PROBES and all(point["steps"] != each["steps"] for each in result["probes"]):
                store_words(point["steps"])
        if tuned:
            tuned.finish()
        if perturbations:
            games = [JerichoGame(interpreter, seed) for _ in range(perturbed_episodes)]
            result["curve"][-1] |= _perturbed_scores(trainer.agent, games, limit, perturbations, seed)
    if tuned and np.array_equal(result["words"][0], result["words"][-1]):
        raise UnseenError(f"fine-tuning left {source} as it was. Raise its learning rate in params.yaml.")
    if not (tuned and kept):
        return result
    phrases = drift.in_context(list(associations.counts()), probe)
    with torch.no_grad():
        before = torch.cat(encode(LanguageModel(source), phrases, pooled=True)).numpy()
    pairs = associations.pairs(before, tuned.probe(phrases), generator("word pairs", seed))
    return result | {"pairs": pairs, "encoder": tuned.encoder}


def _perturbed_scores(
    agent: Agent, games: Sequence[JerichoGame], limit: int, perturbations: Perturbations, seed: int
) -> dict[str, float]:
    """The trained agent's mean score on plain text and under each perturbation, with the same random draws."""
    scores = {}
    for name, perturb in {"plain": None, **{name: perturbations.by(name) for name in PERTURBATIONS}}.items():
        play(agent, games, limit, generator("text evaluation", seed), perturb)
        scores[name] = float(np.mean([game.score for game in games]))
    return scores
