"""Scoring an agent on levels of a task: after demonstrations of that level or of another, or from off their path."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from unseen.config.custom import is_agent, load_class
from unseen.envs.procgen.games import is_procgen
from unseen.envs.rules.catalogue import Rule, is_rule
from unseen.envs.tasks import action_count, make_navigation
from unseen.errors import UnseenError
from unseen.extras.rules.settings import ObjectConfig
from unseen.in_context.agents import (
    BUILT_IN,
    Agent,
    Context,
    Player,
    ProcgenExpert,
    Separately,
    choices_in,
    custom_agent,
)
from unseen.in_context.demonstrations import demonstrate
from unseen.in_context.episodes import DIGITS, MOVES, Episode
from unseen.in_context.expert import PLANNER, Expert, ExpertSpec
from unseen.in_context.minihack.recipe import GlyphConfig
from unseen.in_context.procgen import agents as pixel_agents
from unseen.in_context.rollouts import Trial, play
from unseen.in_context.rules.expert import RuleExpert
from unseen.in_context.rules.scripts import SCRIPTS

if TYPE_CHECKING:
    from unseen.in_context.models.transformer import Policy

COLUMNS = ["agent", "task", "level", "shots", "episode", "return", "success", "steps"]

_BRANCHES = 25  # The most ways off a path that are tried.

Cell = tuple[int, int]
Shown = dict[int, list[Episode]]  # The demonstrations for each level to be played.


def built_in(task: str) -> Mapping[str, Callable[[Context], Player]]:
    """The agents that play a task with no training, but for Procgen's expert."""
    if is_rule(task):
        return BUILT_IN | {"expert": lambda context: RuleExpert(task).act, "script": SCRIPTS[Rule.of(task).kind]}
    return pixel_agents.BUILT_IN if is_procgen(task) else BUILT_IN


def make_agent(source: str | Path, task: str = "MiniHack", expert: ExpertSpec = PLANNER) -> tuple[str, Agent]:
    """A built-in agent or a user's class by its name, or a checkpoint by its path; and its name in tables."""
    if isinstance(source, str) and is_agent(source):
        return source.rpartition(":")[2], custom_agent(load_class(source, "act"), task)
    if source == "expert" and is_procgen(task):
        return "expert", ProcgenExpert(expert)
    if isinstance(source, str):
        return source, Separately(built_in(task)[source])
    # Imported here, so that the built-in agents start without torch.
    import torch

    from unseen.in_context.checkpoints import load_checkpoint, read_config
    from unseen.pipeline.devices import device

    torch.set_num_threads(1)  # So that scores do not depend on the number of cores.
    model = load_checkpoint(source).to(device())
    if isinstance(model.settings, GlyphConfig | ObjectConfig) == is_procgen(task):
        raise UnseenError(f"{source} reads {'glyphs' if is_procgen(task) else 'pixels'}, so it cannot play {task}.")
    return read_config(source)["agent"], agent_of(model, action_count(task) if model.actions > len(MOVES) else None)


def agent_of(model: "Policy", actions: int | None = None) -> Agent:
    """It chooses among the model's first `actions`, or all of them."""
    from unseen.in_context.decoding import ModelAgent
    from unseen.in_context.models.objects import ObjectModel
    from unseen.in_context.models.retrieving import RetrievingModel
    from unseen.in_context.procgen.retrieving_agent import RetrievingAgent
    from unseen.in_context.rules.agent import ObjectAgent

    if isinstance(model, ObjectModel):
        return ObjectAgent(model)
    return RetrievingAgent(model) if isinstance(model, RetrievingModel) else ModelAgent(model, actions)


def demonstrations_for(task: str, levels: Sequence[int], shots: int, sticky: float, seed: int) -> Shown:
    with make_navigation(task, sticky) as env:
        return {level: demonstrate(env, task, level, shots, seed) for level in levels}


def from_other_levels(shown: Shown, spare_tasks: Sequence[str], sticky: float, seed: int) -> Shown:
    """Give each level the demonstrations of the next level with another map.

    A task with a single map has no such level, and borrows from the first of `spare_tasks` that has one.
    """
    levels = list(shown)

    def donors(place: int) -> Iterator[list[Episode]]:
        yield from (shown[level] for level in levels[place + 1 :] + levels[:place])
        for task in spare_tasks:
            with make_navigation(task, sticky) as env:
                borrowed = demonstrate(env, task, levels[place], len(shown[levels[place]]), seed)
            yield borrowed

    swapped = {}
    for place, level in enumerate(levels):
        other = next((each for each in donors(place) if each[0].layout != shown[level][0].layout), None)
        if other is None:
            raise UnseenError(f"no level has another map than level {level} of {shown[level][0].task}.")
        swapped[level] = other
    return swapped


def score(
    name: str,
    agent: Agent,
    task: str,
    shown: Shown,
    episodes: int,
    sticky: float,
    seed: int,
    step_limit: int | None = None,
    openings: Mapping[int, Sequence[int]] | None = None,
) -> list[dict]:
    """A row of COLUMNS for each episode, with the actions that replay it."""
    trials = [
        Trial(level, episode, shown[level], openings[level] if openings else ())
        for level in shown
        for episode in range(episodes)
    ]
    rows: list[dict[str, Any]] = []
    for trial, outcome in zip(trials, play(agent, task, trials, sticky, seed, step_limit), strict=True):
        played = (name, task, trial.level, len(trial.demonstrations), trial.episode)
        result = (round(outcome.reward, 6), int(outcome.success), len(outcome.executed))
        actions = {"opening": trial.opening, "executed": outcome.executed, "chosen": outcome.chosen}
        rows.append(dict(zip(COLUMNS, played + result, strict=True)) | {k: digits(v) for k, v in actions.items()})
    return rows


def action_accuracy(played: Episode, shown: Sequence[Episode]) -> float:
    """The share of all of an agent's actions that a demonstration also shows in the same state."""
    choices = {choice for episode in shown for choice in choices_in(episode)}
    return sum(choice in choices for choice in choices_in(played)) / len(played)


def digits(actions: Iterable[int]) -> str:
    return "".join(DIGITS[action] for action in actions)


def leave_path(env: gym.Env, shown: Episode, depth: int) -> tuple[list[int], int]:
    """Moves that follow `shown` and then leave its path, and how many steps from the path they end.

    It takes the first branch that goes `depth` steps, or else the longest. `env` must have no stickiness.
    """
    path = {(x, y) for x, y in shown.steps["status"][:, :2].tolist()}
    moves: list[int] = shown.steps["executed"].tolist()
    guide, (observation, _) = Expert(0), env.reset(seed=shown.level)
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
    guide, (observation, _) = Expert(0), env.reset(seed=level)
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
