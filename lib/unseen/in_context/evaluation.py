"""The study's evaluator: demonstrations of a seed's levels, then play, and the stored scores."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from unseen.config.seeds import seed_levels
from unseen.errors import UnseenError
from unseen.files import has_key, read_manifest, write_json
from unseen.in_context.agents import ContextError, Player
from unseen.in_context.demonstrations import Shown, UnsolvedError, demonstrate, relive
from unseen.in_context.episodes import Episode, digits
from unseen.in_context.play import score
from unseen.in_context.settings import Evaluation
from unseen.in_context.task import Task
from unseen.pipeline.keys import Run, run_key

VERSION = 1  # Of scores, and of demonstrations.
_MOST_SKIPPED = 20  # Levels in a row that the expert cannot demonstrate.
_LEVELS_AT_ONCE = 20  # Whose states are in memory, if the demonstrations are in a file. As frames they take up to 1 GB.


class Batch(NamedTuple):
    """Levels that are played together."""

    shown: Shown
    facts: dict[str, float]  # Of all the spec's levels.
    openings: Mapping[int, Sequence[int]] | None = None


class Perturbation(Protocol):
    """A frozen dataclass that makes a demonstration a worse guide."""

    def __call__(self, spec: "EvaluationSpec", batch: Batch) -> Batch: ...


@dataclass(frozen=True)
class EvaluationSpec:
    """What is played, whoever plays it: the first `levels` of the seed's own, and their demonstrations.

    It passes over a level that training saw under another number, or that the expert cannot demonstrate.
    """

    task: Task
    seed: int
    split: str
    levels: int
    episodes: int
    sticky: float
    demonstrations: int = 1  # Of each level. A run shows the first few.
    step_limit: int | None = None
    detours: bool = False  # In the demonstrations.
    perturbation: Perturbation | None = None
    compared: bool = False  # Whether each episode also gets its in-context action accuracy, which slows play.
    demonstrations_file: Path | None = field(default=None, compare=False)  # Keeps their actions, if planning is slow.

    @classmethod
    def of(cls, evaluation: Evaluation, task: Task, seed: int, **changes: Any) -> Self:
        plain = {name: getattr(evaluation, name) for name in ("split", "levels", "episodes", "sticky")}
        return cls(task, seed, **plain | changes)

    def batches(self) -> Iterator[Batch]:
        plain = replace(self, perturbation=None, compared=False, episodes=1, step_limit=None)  # These share the work.
        key, path = run_key(plain), self.demonstrations_file
        if path is None:
            batches: Iterator[Batch] = iter([_in_memory(plain, key)])
        else:
            if not has_key(path, "demonstrations", VERSION, key):
                _write_demonstrations(plain, key, path)
            batches = (_from_file(plain, key, path, first) for first in range(0, self.levels, _LEVELS_AT_ONCE))
        return map(functools.partial(self.perturbation, self), batches) if self.perturbation else batches


@dataclass(frozen=True)
class EvaluationRun(Run):
    """One agent on one spec, with `shots` demonstrations of each level."""

    name: str
    player: Player
    shots: int
    spec: EvaluationSpec

    needs = "gpu"

    def write(self, out: Path, key: str) -> None:
        """Demonstrations that do not fit the agent's context leave no episodes, and the reason under `not_run`."""
        scores: dict[str, Any] = {"format": "unseen-scores", "version": VERSION, "key": key, "episodes": []}
        scores |= {"demonstrations": {}, "advice": {}}  # The actions that the game received, and those that were shown.
        for batch in self.spec.batches():
            shown = {level: episodes[: self.shots] for level, episodes in batch.shown.items()}
            for name, actions in (("demonstrations", "executed"), ("advice", "action")):
                scores[name] |= {level: [digits(each.steps[actions]) for each in shown[level]] for level in shown}
            scores |= batch.facts
            try:
                scores["episodes"] += self._play(shown, batch.openings)
            except ContextError as error:
                scores |= {"episodes": [], "not_run": str(error)}
                break
        write_json(out, scores)

    def is_stored(self, out: Path, key: str) -> bool:
        return has_key(out, "scores", VERSION, key)

    @property
    def cost(self) -> float:
        return self.spec.levels * self.spec.episodes * self.player.cost

    def _play(self, shown: Shown, openings: Mapping[int, Sequence[int]] | None) -> list[dict[str, Any]]:
        spec, task = self.spec, self.spec.task
        rows = score(self.player.agent(), task, shown, spec.episodes, spec.sticky, spec.seed, spec.step_limit, openings)
        for row in rows:
            row["agent"] = self.name
            if spec.compared:
                played = relive(task, row["level"], row["executed"], row["chosen"])
                row["action_accuracy"] = action_accuracy(task, played, shown[row["level"]])
        return rows


def action_accuracy(task: Task, played: Episode, shown: Sequence[Episode]) -> float:
    """The share of all of an agent's actions that a demonstration also shows in the same state."""
    choices = {(task.identity(state), action) for episode in shown for state, action in episode.choices()}
    return sum((task.identity(state), action) in choices for state, action in played.choices()) / len(played)


def read_scores(path: Path) -> dict[str, Any]:
    return read_manifest(path, "scores", VERSION, episodes=list[dict])


def summarize(run: EvaluationRun, path: Path) -> dict[str, Any]:
    """A table's row. A run that could not be played has no return, and says why in `not_run`."""
    spec, scores = run.spec, read_scores(path)
    episodes, facts = scores["episodes"], ("distinct_maps", "skipped_levels", "off_path", "not_run", "key")
    return (
        {"seed": spec.seed, "agent": run.name, "task": spec.task.name, "shots": run.shots}
        | {name: np.mean([each[name] for each in episodes] or np.nan) for name in ("return", "success", "steps")}
        | {"split": spec.split, "sticky": spec.sticky, "levels": spec.levels, "episodes": len(episodes)}
        | {name: scores[name] for name in facts if name in scores}
    )


def read_demonstrations(path: Path) -> dict[str, Any]:
    """A spec's `demonstrations_file`. Under "levels", each demonstration is the actions that replay it."""
    return read_manifest(path, "demonstrations", VERSION, levels=dict[str, list[dict[str, str]]])


def _demonstrate(spec: EvaluationSpec, facts: dict[str, float]) -> Iterator[tuple[int, list[Episode]]]:
    """Each of the spec's levels with its demonstrations. By the last one, it has filled in `facts`."""
    task, candidates = spec.task, seed_levels(spec.split, spec.seed)
    found, in_a_row, tried, layouts = 0, 0, 0, set[bytes]()
    with task.make(spec.sticky) as env:
        for level in task.new_levels(candidates):
            tried = level + 1 - candidates[0]
            try:
                shown = demonstrate(task, env, level, spec.demonstrations, spec.seed, spec.detours)
            except UnsolvedError:
                if (in_a_row := in_a_row + 1) == _MOST_SKIPPED:
                    break
                continue
            found, in_a_row = found + 1, 0
            layouts.update(map(task.layout, shown[:1]))
            facts |= {"distinct_maps": len(layouts), "skipped_levels": tried - found}
            yield level, shown
            if found == spec.levels:
                return
    raise UnseenError(
        f"{found} of the first {tried} levels of {task.name} are new and can be demonstrated at stickiness "
        f"{spec.sticky:g}, and {spec.levels} are needed. Choose another task, or lower the stickiness."
    )


@functools.lru_cache(maxsize=32)
def _in_memory(spec: EvaluationSpec, key: str) -> Batch:
    facts: dict[str, float] = {}
    return Batch(dict(_demonstrate(spec, facts)), facts)


def _write_demonstrations(spec: EvaluationSpec, key: str, path: Path) -> None:
    facts: dict[str, float] = {}
    levels = {
        level: [{"executed": digits(each.steps["executed"]), "chosen": digits(each.steps["action"])} for each in shown]
        for level, shown in _demonstrate(spec, facts)
    }
    write_json(path, {"format": "unseen-demonstrations", "version": VERSION, "key": key, "levels": levels} | facts)


@functools.lru_cache(maxsize=1)
def _from_file(spec: EvaluationSpec, key: str, path: Path, first: int) -> Batch:
    stored = read_demonstrations(path)
    levels = sorted(map(int, stored["levels"]))[first : first + _LEVELS_AT_ONCE]
    shown = {level: [relive(spec.task, level, **each) for each in stored["levels"][str(level)]] for level in levels}
    return Batch(shown, {name: stored[name] for name in ("distinct_maps", "skipped_levels")})
