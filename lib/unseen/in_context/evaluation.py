"""Scoring an agent on levels of a task, with demonstrations from the level played or from another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unseen.config.custom import is_agent
from unseen.config.schema import LEVELS_PER_SEED, SPLITS, GlyphConfig
from unseen.envs.procgen.games import is_procgen
from unseen.errors import UnseenError
from unseen.in_context.agents import BUILT_IN, Agent, Consulting, Separately, choices_in
from unseen.in_context.custom import custom_agent
from unseen.in_context.demonstrations import demonstrate, make_navigation
from unseen.in_context.episodes import Episode
from unseen.in_context.procgen import baselines
from unseen.in_context.procgen.expert import PLANNER
from unseen.in_context.rollouts import Trial, play

if TYPE_CHECKING:
    from unseen.in_context.models.transformer import Policy

COLUMNS = ["agent", "task", "level", "shots", "episode", "return", "success", "steps"]

Shown = dict[int, list[Episode]]  # The demonstrations for each level to be played.


def load_agent(source: str | Path, task: str = "MiniHack") -> tuple[str, Agent]:
    """A built-in agent or a user's class by its name, or a checkpoint by its path; and its name in tables."""
    if isinstance(source, str) and is_agent(source):
        return source.rpartition(":")[2], custom_agent(source, task)
    if source == "expert" and is_procgen(task):
        return "expert", Consulting(PLANNER)
    if isinstance(source, str):
        return source, Separately((baselines.BUILT_IN if is_procgen(task) else BUILT_IN)[source])
    # Imported here, so that the built-in agents start without torch.
    import torch

    from unseen.in_context.checkpoints import load_checkpoint, read_config
    from unseen.pipeline.devices import device

    torch.set_num_threads(1)  # So that scores do not depend on the number of cores.
    model = load_checkpoint(source).to(device())
    if isinstance(model.settings, GlyphConfig) == is_procgen(task):
        raise UnseenError(f"{source} reads {'glyphs' if is_procgen(task) else 'pixels'}, so it cannot play {task}.")
    return read_config(source)["agent"], agent_of(model)


def agent_of(model: "Policy") -> Agent:
    from unseen.in_context.decoding import ModelAgent
    from unseen.in_context.models.retrieving import RetrievingModel
    from unseen.in_context.procgen.retrieving_agent import RetrievingAgent

    return RetrievingAgent(model) if isinstance(model, RetrievingModel) else ModelAgent(model)


def seed_levels(split: str, seed: int) -> range:
    """Each seed has levels of its own, so an interval over seeds also covers the choice of levels."""
    return SPLITS[split][seed * LEVELS_PER_SEED :][:LEVELS_PER_SEED]


def demonstrations_for(task: str, levels: range, shots: int, sticky: float, seed: int) -> Shown:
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
    """Hexadecimal, since Procgen has 15 actions."""
    return "".join(f"{action:x}" for action in actions)
