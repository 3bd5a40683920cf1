"""What every run shares: how it is scored, and how its result is stored and known to be current."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.numpy import save
from threadpoolctl import threadpool_limits

from unseen.config.seeds import generator
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.files import atomic, read_manifest, write_json
from unseen.jobs import Job, run_jobs
from unseen.provenance import code_fingerprint, fingerprint
from unseen.text.play import Agent, mean_outcome, play
from unseen.text.twc.games import Shelf
from unseen.text.twc.layout import HELD_OUT, stage_path
from unseen.text.twc.rewording import Rewording

VERSION = 1
Result = dict[str, Any]


@dataclass(frozen=True)
class Arena:
    """The games of one difficulty, and the terms on which one seed plays them."""

    shelf: Shelf
    rewording: Rewording
    difficulty: str
    seed: int
    steps: int
    evaluation_episodes: int

    @classmethod
    def of(cls, workspace: Workspace, difficulty: str, seed: int) -> Self:
        twc = workspace.params.twc
        return cls(
            Shelf.of(workspace), Rewording.of(workspace), difficulty, seed, twc.games.steps, twc.evaluation_episodes
        )

    @property
    def identity(self) -> list[object]:
        return [
            self.shelf.key,
            self.rewording.identity,
            self.difficulty,
            self.seed,
            self.steps,
            self.evaluation_episodes,
        ]

    def score(self, agent: Agent, split: str, perturbation: str = "none") -> dict[str, Any]:
        episodes = 1 if split == HELD_OUT else self.evaluation_episodes
        games = [game for _ in range(episodes) for game in self.shelf.open(self.difficulty, split)]
        reword = None if perturbation == "none" else self.rewording.by(perturbation)
        outcomes = play(agent, games, self.steps, generator("text evaluation", self.seed, split), reword)
        return {"split": split, "perturbation": perturbation, "episodes": len(games)} | mean_outcome(outcomes)


@dataclass(frozen=True)
class Run:
    agent: str
    tuning: str
    arena: Arena
    work: functools.partial[Result]  # Takes the arena.
    settings: Any  # All else that the result depends on, as JSON.
    cost: float = 1.0

    @property
    def key(self) -> str:
        return fingerprint(self.settings, self.arena.identity, code_fingerprint(self.work.func.__module__))

    def path(self, folder: Path) -> Path:
        return folder / self.agent / self.arena.difficulty / f"seed-{self.arena.seed}"


def run_all(workspace: Workspace, stage: str, runs: Sequence[Run]) -> None:
    """Do each run whose result is missing or out of date, and then list the stage's runs in its manifest."""
    folder = stage_path(workspace, stage)
    jobs = [Job(functools.partial(_run, run, run.key, folder), _is_done(run, folder), run.cost) for run in runs]
    run_jobs(stage, jobs, workspace.params.workers)
    listed = [run.path(Path()).as_posix() for run in runs]
    write_json(folder / "manifest.json", {"format": "unseen-runs", "version": VERSION, "runs": listed})


def read_results(workspace: Workspace, stage: str) -> list[Result]:
    folder = stage_path(workspace, stage)
    paths = [folder / name for name in read_manifest(folder / "manifest.json", "runs", VERSION)["runs"]]
    return [_read(path) | {"path": path} for path in paths]


def _read(path: Path) -> Result:
    return read_manifest(path / "result.json", "text-result", VERSION)


def _is_done(run: Run, folder: Path) -> bool:
    try:
        return _read(run.path(folder)).get("key") == run.key
    except UnseenError:
        return False


def _run(run: Run, key: str, folder: Path) -> None:
    torch.set_num_threads(1)  # So that results do not depend on the number of cores.
    threadpool_limits(1)
    arena = run.arena
    result = run.work(arena)
    origin = {"agent": run.agent, "tuning": run.tuning, "difficulty": arena.difficulty, "seed": arena.seed}
    origin |= {"key": key, "settings": run.settings, "games": arena.shelf.source}
    with atomic(run.path(folder)) as scratch:
        words = result.pop("words", None)
        write_json(scratch / "result.json", {"format": "unseen-text-result", "version": VERSION} | origin | result)
        if words is not None:
            (scratch / "words.safetensors").write_bytes(save({"vectors": np.asarray(words, "float16")}))
