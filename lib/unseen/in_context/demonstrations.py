"""Recording the expert at play: cleanly, or pushed off its way."""

import gymnasium as gym
import numpy as np

from unseen.config.seeds import derive_seed, generator
from unseen.envs import make
from unseen.errors import UnseenError
from unseen.in_context.episodes import FIELDS, MOVE_KEYS, Episode, opposite, state_of
from unseen.in_context.expert import Expert

_DETOUR_RATE = 0.12  # The chance that a detour starts at a step.
_LONGEST_DETOUR = 4
_ATTEMPTS = 20


def make_navigation(task: str, sticky: float) -> gym.Env:
    """`envs.make`, for the tasks whose first eight actions are the compass moves that our agents know."""
    env = make(task, sticky=sticky)
    if env.get_wrapper_attr("keys")[: len(MOVE_KEYS)] != MOVE_KEYS:
        env.close()
        raise UnseenError(f"{task} does not start its actions with the eight compass moves.")
    return env


def record(env: gym.Env, task: str, level: int, episode: int, detours: bool = False) -> Episode:
    """One episode of the expert. With `detours` it strays now and then, and each step keeps its advice."""
    observation, info = env.reset(seed=level, options={"episode": episode})
    expert, rng = Expert(level), generator("detours", level, episode)
    way_back: list[int] = []
    rows, straying, retrace, ended = [], 0, False, False
    while not ended:
        action = label = expert.act(observation)
        if detours and not straying and not way_back and rng.random() < _DETOUR_RATE:
            # Half of the detours come back the way they went, as from a dead end.
            straying, retrace = int(rng.integers(1, _LONGEST_DETOUR + 1)), rng.random() < 0.5
        if straying:
            straying -= 1
            action = int(rng.choice(expert.safe_moves() or [label]))
            way_back += [opposite(action)] * retrace
        elif way_back:
            action = way_back.pop()
        state = state_of(observation)
        observation, reward, terminated, truncated, info = env.step(action)
        rows.append(dict(state, action=action, executed=info["executed_action"], label=label, reward=reward))
        ended = terminated or truncated
    steps = {name: np.array([row[name] for row in rows], dtype) for name, (dtype, _) in FIELDS.items()}
    return Episode(task, level, info["success"], steps, detours)


def demonstrate(env: gym.Env, task: str, level: int, count: int, seed: int) -> list[Episode]:
    """`count` successful episodes. Their sticky actions are drawn apart from those of any agent."""
    shown: list[Episode] = []
    for attempt in range(count * _ATTEMPTS):
        episode = record(env, task, level, derive_seed("demonstration", seed, attempt))
        shown += [episode] * episode.success
        if len(shown) == count:
            break
    if len(shown) < count:
        raise UnseenError(
            f"the expert solved level {level} of {task} {len(shown)} times in {count * _ATTEMPTS} tries, "
            f"too few for {count} demonstration(s). Use other levels, or 0 shots."
        )
    return shown
