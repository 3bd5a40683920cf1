"""Online play: a batch of episodes, each in its own game, stepped together."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from unseen.config.seeds import derive_seed, generator
from unseen.in_context.agents import Agent, Briefing
from unseen.in_context.demonstrations import make_navigation
from unseen.in_context.episodes import Episode
from unseen.jobs import report_share

_BATCH = 50


@dataclass(frozen=True)
class Trial:
    level: int
    episode: int
    demonstrations: Sequence[Episode]


@dataclass
class Outcome:
    reward: float = 0.0
    success: bool = False
    executed: list[int] = field(default_factory=list)  # Enough to replay the episode.


def play(agent: Agent, task: str, trials: Sequence[Trial], sticky: float, seed: int) -> list[Outcome]:
    """Play each trial to the task's own end. A trial's random draws do not depend on its batch."""
    outcomes = [Outcome() for _ in trials]
    with contextlib.ExitStack() as stack:
        envs = [stack.enter_context(make_navigation(task, sticky)) for _ in trials[:_BATCH]]
        for first in range(0, len(trials), _BATCH):
            batch = trials[first : first + _BATCH]
            agent.start([Briefing(t.demonstrations, generator("agent", seed, t.level, t.episode)) for t in batch])
            running = {}
            for place, trial in enumerate(batch):
                options = {"episode": derive_seed("trial", seed, trial.episode)}
                running[place], _ = envs[place].reset(seed=trial.level, options=options)
            while running:
                for place, action in zip(list(running), agent.act(running), strict=True):
                    running[place], reward, terminated, truncated, info = envs[place].step(action)
                    outcome = outcomes[first + place]
                    outcome.reward += float(reward)
                    outcome.success = info["success"]
                    outcome.executed.append(info["executed_action"])
                    if terminated or truncated:
                        del running[place]
            report_share((first + len(batch)) / len(trials))
    return outcomes
