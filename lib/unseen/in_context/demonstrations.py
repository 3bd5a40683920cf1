"""Recording an expert at play, and playing a recorded episode again."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from unseen.config.seeds import derive_seed, generator
from unseen.errors import UnseenError
from unseen.in_context.episodes import Episode, State, actions_in
from unseen.in_context.task import Task

OTHER_WAYS = (
    "To bring demonstrations, record a class of your own with `unseen collect --expert FILE.py:CLASS`, or a Minari "
    "dataset with `unseen import`, and give the result to `unseen evaluate --dataset`. Or play with `--shots 0`."
)

Shown = dict[int, list[Episode]]  # The demonstrations for each level to be played.


class UnsolvedError(UnseenError):
    """The expert cannot demonstrate a level."""


def record(task: Task, env: gym.Env, level: int, episode: int, detours: bool = False) -> Episode:
    """One episode. Each step keeps the state in which its action was chosen, so the state after the last is not stored.

    With `detours` the planner strays at times, and each step keeps its advice as the label.
    """
    observation, info = env.reset(seed=level, options={"episode": episode})
    if detours:
        advisor = task.straying_planner(env, level, generator("detours", level, episode))
    else:
        advisor = task.advisor(env, level, generator("advice", level, episode))
    rows, ended = [], False
    while not ended:
        state, label = task.state(observation), advisor.act(observation)
        observation, reward, terminated, truncated, info = env.step(action := advisor.instead_of(label))
        rows.append(dict(state, action=action, executed=info["executed_action"], label=label, reward=reward))
        ended = terminated or truncated or advisor.gave_up or len(rows) == task.step_limit
    return Episode.of_rows(task.name, level, info["success"], rows, detours)


def demonstrate(task: Task, env: gym.Env, level: int, count: int, seed: int, detours: bool = False) -> list[Episode]:
    """`count` episodes that are worth keeping. Their sticky actions are drawn apart from those of any agent."""
    return list(demonstrating(task, env, level, count, seed, detours))


def demonstrating(
    task: Task, env: gym.Env, level: int, count: int, seed: int, detours: bool = False
) -> Iterator[Episode]:
    """As `demonstrate`, but each is recorded only when it is asked for."""
    shown = attempt = failures = 0
    while shown < count:
        episode = record(task, env, level, derive_seed("demonstration", seed, attempt), detours)
        attempt, failures = attempt + 1, 0 if task.is_worth_keeping(episode) else failures + 1
        if failures == task.tries and not task.shows_failures:
            raise UnsolvedError(
                f"the expert solved level {level} of {task.name} {shown} times in {attempt} tries, "
                f"and {count} successes are needed. Use other levels. {OTHER_WAYS}"
            )
        if failures in (0, task.tries):
            yield episode
            shown, failures = shown + 1, 0


def demonstrations_for(task: Task, levels: Iterable[int], shots: int, sticky: float, seed: int) -> Shown:
    with task.make(sticky) as env:
        return {level: demonstrate(task, env, level, shots, seed) for level in levels}


class Replay(NamedTuple):
    states: list[State]  # With the one after the last step.
    terminated: bool
    success: bool


def replayed(task: Task, env: gym.Env, episode: Episode) -> Replay | None:
    """The episode's actions in a game with no sticky ones. None if the game differs from the record."""
    observation, info = env.reset(seed=episode.seed)
    steps, states = episode.steps, [task.state(observation)]
    terminated = truncated = False
    for number, action in enumerate(steps["executed"].tolist()):
        same = all(name in steps and np.array_equal(each, steps[name][number]) for name, each in states[-1].items())
        if terminated or truncated or not same or action not in env.action_space:
            return None
        observation, reward, terminated, truncated, info = env.step(action)
        if np.float32(float(reward)) != steps["reward"][number]:
            return None
        states.append(task.state(observation))
    return Replay(states, bool(terminated), bool(info["success"]))


def relive(task: Task, level: int, executed: str, chosen: str) -> Episode:
    """An episode that was played, from the digits of the actions that the game received and the player chose."""
    with task.make(0.0) as env:
        (observation, info), rows = env.reset(seed=level), []
        for done, action in zip(actions_in(executed), actions_in(chosen), strict=True):
            state = task.state(observation)
            observation, reward, _, _, info = env.step(done)
            rows.append(dict(state, action=action, executed=done, label=action, reward=reward))
    return Episode.of_rows(task.name, level, info["success"], rows)
