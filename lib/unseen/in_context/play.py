"""Online play: a batch of episodes, each in its own game, stepped together."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym

from unseen.config.custom import digest
from unseen.config.seeds import derive_seed, generator
from unseen.in_context.agents import Agent, Context
from unseen.in_context.demonstrations import Shown
from unseen.in_context.episodes import Episode, digits
from unseen.in_context.task import Task

COLUMNS = ["agent", "task", "level", "shots", "episode", "return", "success", "steps"]  # Of a table of episodes.


@dataclass
class Trial:
    """An episode to be played, and then how it went."""

    level: int
    episode: int
    demonstrations: Sequence[Episode]
    opening: Sequence[int] = ()  # Moves made before the agent takes over. It neither sees them nor pays for them.
    reward: float = 0.0
    success: bool = False
    executed: list[int] = field(default_factory=list)  # After the opening, enough to replay the episode.
    chosen: list[int] = field(default_factory=list)


def score(
    agent: Agent,
    task: Task,
    shown: Shown,
    episodes: int,
    sticky: float,
    seed: int,
    step_limit: int | None = None,
    openings: Mapping[int, Sequence[int]] | None = None,
) -> list[dict[str, Any]]:
    """Play each level of `shown` so many times. Each episode gets a row, with the actions that replay it."""
    trials = [
        Trial(level, episode, demonstrations, openings[level] if openings else ())
        for level, demonstrations in shown.items()
        for episode in range(episodes)
    ]
    size = agent.most_at_once(max((sum(map(len, each)) for each in shown.values()), default=0))
    envs = _games(task, digest(task.name), sticky)
    envs += [task.make(sticky) for _ in trials[len(envs) : size]]
    for first in range(0, len(trials), size):
        play(agent, task, trials[first : first + size], envs, seed, step_limit)
    return [
        {"task": task.name, "level": trial.level, "shots": len(trial.demonstrations), "episode": trial.episode}
        | {"return": round(trial.reward, 6), "success": int(trial.success), "steps": len(trial.executed)}
        | {"opening": digits(trial.opening), "executed": digits(trial.executed), "chosen": digits(trial.chosen)}
        for trial in trials
    ]


def play(
    agent: Agent, task: Task, trials: Sequence[Trial], envs: Sequence[gym.Env], seed: int, step_limit: int | None
) -> None:
    """Play each trial to the task's own end, or to `step_limit`. A trial's random draws do not depend on its batch."""
    running, rewards, contexts = {}, dict[int, float](), []
    for place, (trial, env) in enumerate(zip(trials, envs, strict=False)):
        running[place], _ = env.reset(seed=trial.level, options={"episode": derive_seed("trial", seed, trial.episode)})
        for move in trial.opening:
            running[place] = env.unwrapped.step(move)[0]
        contexts.append(Context(task, trial.demonstrations, generator("agent", seed, trial.level, trial.episode), env))
    agent.start(contexts)
    while running:
        for place, action in zip(list(running), agent.act(running, rewards), strict=True):
            running[place], reward, terminated, truncated, info = envs[place].step(action)
            trial, rewards[place] = trials[place], float(reward)
            trial.chosen.append(action)
            trial.executed.append(info["executed_action"])
            trial.reward, trial.success = trial.reward + float(reward), info["success"]
            if terminated or truncated or len(trial.executed) == step_limit:
                del running[place]


@functools.lru_cache(maxsize=1)
def _games(task: Task, level_file: str, sticky: float) -> list[gym.Env]:
    """The last task's games, kept for the next call: building them takes longer than a good agent's play."""
    return []
