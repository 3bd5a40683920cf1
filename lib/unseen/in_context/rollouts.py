"""Online play: a batch of episodes, each in its own game, stepped together."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

import gymnasium as gym
import numpy as np

from unseen.config.seeds import derive_seed, generator
from unseen.envs.tasks import make_navigation
from unseen.in_context.agents import Agent, Context, ProcgenExpert, Separately
from unseen.in_context.episodes import Episode

_BATCH = 100
_BATCH_WITHOUT_MODEL = 5  # Few enough games to stay in the processor's cache, which doubles their speed.


@dataclass(frozen=True)
class Trial:
    level: int
    episode: int
    demonstrations: Sequence[Episode]
    opening: Sequence[int] = ()  # Moves made before the agent takes over. It neither sees them nor pays for them.


@dataclass
class Outcome:
    reward: float = 0.0
    success: bool = False
    executed: list[int] = field(default_factory=list)  # After the opening, enough to replay the episode.
    chosen: list[int] = field(default_factory=list)


def play(
    agent: Agent, task: str, trials: Sequence[Trial], sticky: float, seed: int, step_limit: int | None = None
) -> list[Outcome]:
    """Play each trial to the task's own end, or to `step_limit`. A trial's random draws do not depend on its batch."""
    outcomes, envs = [Outcome() for _ in trials], _games(task, sticky)
    size = _BATCH_WITHOUT_MODEL if isinstance(agent, Separately) else _BATCH
    if most_at_once := getattr(agent, "most_at_once", None):  # A large model is bound by its memory.
        size = min(size, most_at_once(max((sum(map(len, each.demonstrations)) for each in trials), default=0)))
    envs += [make_navigation(task, sticky) for _ in trials[len(envs) : size]]
    if isinstance(agent, ProcgenExpert):
        agent.games = envs
    for first in range(0, len(trials), size):
        batch = trials[first : first + size]
        agent.start([Context(t.demonstrations, generator("agent", seed, t.level, t.episode)) for t in batch])
        running = {}
        for place, trial in enumerate(batch):
            options = {"episode": derive_seed("trial", seed, trial.episode)}
            running[place], _ = envs[place].reset(seed=trial.level, options=options)
            for move in trial.opening:
                running[place] = envs[place].unwrapped.step(move)[0]
        while running:
            for place, action in zip(list(running), agent.act(running), strict=True):
                running[place], reward, terminated, truncated, info = envs[place].step(action)
                running[place]["reward"] = np.asarray(reward)
                outcome = outcomes[first + place]
                outcome.chosen.append(action)
                outcome.reward += float(reward)
                outcome.success = info["success"]
                outcome.executed.append(info["executed_action"])
                if terminated or truncated or len(outcome.executed) == step_limit:
                    del running[place]
    return outcomes


@functools.lru_cache(maxsize=1)
def _games(task: str, sticky: float) -> list[gym.Env]:
    """The last task's games, kept for the next call: building them takes longer than a good agent's play."""
    return []
