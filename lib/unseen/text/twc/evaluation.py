"""The evaluator of every agent on TextWorld Commonsense, and the perturbations that it applies."""

import functools
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unseen.config.schema import HASH, Paraphrase
from unseen.config.seeds import generator
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError, suggest
from unseen.pipeline.jobs import Job
from unseen.text import hub
from unseen.text.hub import cache_path, located
from unseen.text.memo import fill_jobs
from unseen.text.perturbations import Paraphraser, substitute
from unseen.text.play import Agent, mean_outcome, play
from unseen.text.runs import Run, read_result
from unseen.text.twc.games import HELD_OUT, GameSet

PERTURBATIONS = ("paraphrase", "substitution")
_paraphraser = functools.cache(Paraphraser)


@dataclass(frozen=True)
class Perturbations:
    paraphrase: Paraphrase
    substitution: float
    cache: Path

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        twc = workspace.params.twc
        paraphrase = replace(twc.paraphrase, model=located(workspace, twc.paraphrase.model))
        return cls(paraphrase, twc.substitution, cache_path(workspace))

    @property
    def identity(self) -> list[object]:
        return [hub.revision(self.paraphrase.model), self.paraphrase.prompt, self.substitution]

    def by(self, perturbation: str) -> Callable[[str], str]:
        if perturbation == "paraphrase":
            return _paraphraser(self.paraphrase, self.cache)
        return functools.partial(substitute, rate=self.substitution)

    def variants(self, phrases: Iterable[str]) -> set[str]:
        return {perturb(phrase) for phrase in phrases for perturb in map(self.by, PERTURBATIONS)}


def perturbed_phrases(workspace: Workspace) -> dict[str, set[str]]:
    """What some agent reads perturbed: all text at the focus, and the test games' commands, for `unseen`."""
    twc, game_set = workspace.params.twc, GameSet.of(workspace)
    focus = [game_set.phrases(twc.focus, split, twc.agent.phrases) for split in ("valid", "test")]
    tests = [game_set.phrases(difficulty, "test", twc.agent.phrases) for difficulty in twc.games.difficulties]
    return {
        "commands": {each for commands, _ in focus + tests for each in commands},
        "observations and inventory": {each for _, others in focus for each in others},
    }


def paraphrase_jobs(workspace: Workspace) -> dict[Path, Job]:
    """They paraphrase each of `perturbed_phrases` once, and keep it on disk."""
    phrases = set().union(*perturbed_phrases(workspace).values())
    return fill_jobs([(functools.partial(_open_paraphraser, Perturbations.of(workspace)), phrases, 1)], size=96)


def _open_paraphraser(perturbations: Perturbations) -> Paraphraser:
    return _paraphraser(perturbations.paraphrase, perturbations.cache)


@dataclass(frozen=True)
class TwcEnvironment:
    """The games of one difficulty, and the terms on which one seed plays them."""

    game_set: GameSet
    perturbations: Perturbations
    difficulty: str
    seed: int
    steps: int
    evaluation_episodes: int

    @classmethod
    def of(cls, workspace: Workspace, difficulty: str, seed: int) -> Self:
        twc = workspace.params.twc
        return cls(
            GameSet.of(workspace),
            Perturbations.of(workspace),
            difficulty,
            seed,
            twc.games.steps,
            twc.evaluation_episodes,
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
            self.game_set.engine,
            self.perturbations.identity,
            self.difficulty,
            self.seed,
            self.steps,
            self.evaluation_episodes,
        ]

    def score(self, agent: Agent, split: str, perturbation: str = "none") -> dict[str, Any]:
        """Play a split's games. Every agent, ours or a user's, is scored here, with the same random draws."""
        episodes = 1 if split == HELD_OUT else self.evaluation_episodes
        games = [game for _ in range(episodes) for game in self.game_set.open(self.difficulty, split)]
        perturb = None if perturbation == "none" else self.perturbations.by(perturbation)
        outcomes = play(agent, games, self.steps, generator("text evaluation", self.seed, split), perturb)
        return {"split": split, "perturbation": perturbation, "episodes": len(games)} | mean_outcome(outcomes)


def check_settings(workspace: Workspace, settings: dict[str, Any], known: Collection[str]) -> None:
    """Refuse a setting that an experiment lacks, or a value that would fail only in the middle of a sweep."""
    twc = workspace.params.twc
    for name, value in settings.items():
        if name not in known:
            raise UnseenError(f"'{name}' is not a setting of this experiment. {suggest(name, known)}")
        if name in ("encoder", "difficulty"):
            key, choices = (
                ("models", [HASH, *twc.models]) if name == "encoder" else ("games.difficulties", twc.games.difficulties)
            )
            if value not in choices:
                raise UnseenError(f"{name}: '{value}' is not in twc.{key}. {suggest(str(value), choices)}")
        elif name == "seed" and (type(value) is not int or value < 0):
            raise UnseenError(f"seed: {value!r} should be a whole number, 0 or more.")
        elif name in ("perturbed", "probed", "finetuned", "memory") and not isinstance(value, bool):
            raise UnseenError(f"{name}: {value!r} should be True or False.")
        elif name == "name" and not re.fullmatch(r"\w[\w.+-]*", str(value)):
            raise UnseenError(f"name: {value!r} names a folder, so it should have only letters, digits and _.+-")


def default_name(base: str, changes: dict[str, Any]) -> str:
    """An agent is named after the settings in which it differs from params.yaml, such as `roberta_width16`."""
    return base + "".join("_" + re.sub(r"[^\w.+-]+", "-", f"{name}{value}") for name, value in sorted(changes.items()))


def result_rows(run: Run, folder: Path) -> pd.DataFrame:
    """A row for each score of a finished run. The points of a learning curve have the split `train`."""
    result = read_result(run.path(folder))
    if result["key"] != run.key:
        raise UnseenError(f"two settings of this sweep share the name '{run.agent}'. Give each its own `name`.")
    check = run.settings.get("check") or "none"
    rows = [{"split": "train", "perturbation": "none", "check": check} | row for row in result.get("curve", ())]
    rows += [{"check": check} | row for row in result["scores"]]
    rows += [{"check": f"temperature {row['temperature']:g}"} | row for row in result.get("other_temperatures", ())]
    names = {name: result[name] for name in ("seed", "agent", "tuning", "difficulty")}
    origin = {"games": result["games"], "run": run.path(Path()).as_posix()}
    return pd.DataFrame([names | row | origin for row in rows]).drop(columns="temperature", errors="ignore")
