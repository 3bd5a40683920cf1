"""The evaluator of every agent on TextWorld Commonsense, and the text that it perturbs."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unseen.config.seeds import generator
from unseen.errors import UnseenError, suggest
from unseen.pipeline.jobs import Job
from unseen.pipeline.workspace import Workspace
from unseen.text.perturbations import Perturbations
from unseen.text.play import Agent, mean_outcome, play
from unseen.text.runs import Run, read_result
from unseen.text.settings import HASH
from unseen.text.twc.games import HELD_OUT, GameSet

SEEN = "seen"  # The training games, played after training.
_SWITCHES = ("perturbed", "probed", "finetuned", "memory", "sampled", "continuous", "keep_encoder")


def perturbed_splits(workspace: Workspace, difficulty: str) -> tuple[str, ...]:
    """Those that the paper's agent plays perturbed."""
    return (SEEN, "valid") if difficulty == workspace.params.twc.focus else (SEEN,)


def stored_split(split: str) -> str:
    return "train" if split == SEEN else split


def perturbed_phrases(workspace: Workspace) -> dict[str, set[str]]:
    """What some agent reads perturbed: all text of `perturbed_splits`, and the test games' commands, for `unseen`."""
    twc, game_set = workspace.params.twc, GameSet.of(workspace)
    whole = [
        game_set.phrases(difficulty, stored_split(split), twc.agent.phrases)
        for difficulty in twc.games.difficulties
        for split in perturbed_splits(workspace, difficulty)
    ]
    tests = [game_set.phrases(difficulty, "test", twc.agent.phrases) for difficulty in twc.games.difficulties]
    return {
        "commands": {each for commands, _ in whole + tests for each in commands},
        "observations and inventory": {each for _, others in whole for each in others},
    }


def paraphrase_jobs(workspace: Workspace) -> dict[Path, Job]:
    return Perturbations.of(workspace).jobs(set().union(*perturbed_phrases(workspace).values()))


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
    def of(cls, workspace: Workspace, difficulty: str, seed: int, sampled: bool = False) -> Self:
        """`sampled` gives the seed games of its own, in place of the stored ones."""
        twc, stored = workspace.params.twc, GameSet.of(workspace)
        return cls(
            stored.sampled(difficulty, seed, twc.sampled.games) if sampled else stored,
            Perturbations.of(workspace),
            difficulty,
            seed,
            twc.games.steps,
            twc.evaluation_episodes,
        )

    @property
    def name(self) -> str:
        return self.difficulty + "-sampled" * self.game_set.is_sampled

    @property
    def origin(self) -> dict[str, Any]:
        return {"difficulty": self.difficulty, "games": self.game_set.source, "sampled": self.game_set.is_sampled}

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
        games = [game for _ in range(episodes) for game in self.game_set.open(self.difficulty, stored_split(split))]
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
        elif name in _SWITCHES and not isinstance(value, bool):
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
    names = {name: result[name] for name in ("seed", "agent", "tuning", "difficulty", "sampled")}
    origin = {"games": result["games"], "run": run.path(Path()).as_posix()}
    return pd.DataFrame([names | row | origin for row in rows]).drop(columns="temperature", errors="ignore")
