"""The perturbation that starts an agent off the demonstrated path."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from unseen.in_context.episodes import Episode
from unseen.in_context.evaluation import Batch, EvaluationSpec
from unseen.in_context.minihack.planner import Planner
from unseen.in_context.minihack.states import MOVES

_BRANCHES = 25  # The most ways off a path that are tried.

Cell = tuple[int, int]


@dataclass(frozen=True)
class OffPath:
    depth: int  # The most steps from the path. The fact `off_path` is the mean that the levels allowed.

    def __call__(self, spec: EvaluationSpec, batch: Batch) -> Batch:
        with spec.task.make(0.0) as env:
            left = {level: leave_path(env, episodes[0], self.depth) for level, episodes in batch.shown.items()}
        facts = batch.facts | {"off_path": sum(distance for _, distance in left.values()) / len(left)}
        return Batch(batch.shown, facts, {level: moves for level, (moves, _) in left.items()})


def leave_path(env: gym.Env, shown: Episode, depth: int) -> tuple[list[int], int]:
    """Moves that follow `shown` and then leave its path, and how many steps from the path they end.

    It takes the first branch that goes `depth` steps, or else the longest. `env` must have no stickiness.
    """
    path = {(x, y) for x, y in shown.steps["status"][:, :2].tolist()}
    moves: list[int] = shown.steps["executed"].tolist()
    guide, (observation, _) = Planner(0), env.reset(seed=shown.level)
    branches: dict[Cell, list[int]] = {}
    for time, move in enumerate(moves):
        guide.act(observation)
        for way in guide.safe_moves():
            if (cell := _after(observation["blstats"], way)) not in path:
                branches.setdefault(cell, [*moves[:time], way])
        observation = env.step(move)[0]
    best: tuple[list[int], int] = ([], 0)
    # Most cells beside a path lead nowhere, so those that touch the least of it are tried first.
    for cell in sorted(branches, key=lambda cell: len(path & _around(cell)))[:_BRANCHES]:
        found = _walk_away(env, shown.level, branches[cell], path, depth)
        best = max(best, found, key=lambda opening: opening[1])
        if best[1] == depth:
            break
    return best


def _walk_away(env: gym.Env, level: int, moves: list[int], path: set[Cell], depth: int) -> tuple[list[int], int]:
    """After `moves`, go on to cells that touch neither the path nor the walk, so each step is one more from it."""
    guide, (observation, _) = Planner(0), env.reset(seed=level)
    for move in moves:
        observation, _, ended, stopped, _ = env.step(move)
        if ended or stopped:
            return [], 0
    walk, behind = list(moves), set(path)
    here = _after(observation["blstats"], None)
    if here in path:  # A door or a monster took the step.
        return [], 0
    for distance in range(1, depth):
        guide.act(observation)
        ways = [way for way in guide.safe_moves() if not behind & _around(_after(observation["blstats"], way))]
        if not ways:
            return walk, distance
        observation, _, ended, stopped, _ = env.step(ways[0])
        if ended or stopped or _after(observation["blstats"], None) == here:
            return walk, distance
        walk.append(ways[0])
        behind.add(here)
        here = _after(observation["blstats"], None)
    return walk, depth


def _after(status: np.ndarray, move: int | None) -> Cell:
    dx, dy = (0, 0) if move is None else MOVES[move]
    return int(status[0]) + dx, int(status[1]) + dy


def _around(cell: Cell) -> set[Cell]:
    return {cell, *((cell[0] + dx, cell[1] + dy) for dx, dy in MOVES)}
