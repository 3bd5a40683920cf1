"""Recording an expert's episodes of Procgen."""

import gymnasium as gym

from unseen.config.seeds import derive_seed, generator
from unseen.in_context.episodes import Episode
from unseen.in_context.procgen.expert import PLANNER, ExpertSpec


def record(
    env: gym.Env, task: str, level: int, episode: int, step_limit: int | None = None, teacher: ExpertSpec = PLANNER
) -> Episode:
    """Each step keeps the frame at which its action was chosen, so the frame after the last is not stored."""
    observation, info = env.reset(seed=level, options={"episode": episode})
    advisor, rows, ended = teacher.advisor(env, generator("advice", level, episode)), [], False
    while not ended:
        row = {"frame": observation["frame"], "action": (action := advisor.act(observation["frame"])), "label": action}
        observation, reward, terminated, truncated, info = env.step(action)
        rows.append(row | {"executed": info["executed_action"], "reward": reward})
        ended = terminated or truncated or advisor.gave_up or len(rows) == step_limit
    return Episode.of_rows(task, level, info["success"], rows)


def demonstrate(
    env: gym.Env,
    task: str,
    level: int,
    count: int,
    seed: int,
    step_limit: int | None = None,
    teacher: ExpertSpec = PLANNER,
) -> list[Episode]:
    """An episode that earns nothing is tried again, once. If that fails too it stays: no level is passed over."""
    shown = []
    for number in range(count):
        for attempt in range(2):
            episode = record(env, task, level, derive_seed("demonstration", seed, number, attempt), step_limit, teacher)
            if episode.is_worth_keeping:
                break
        shown.append(episode)
    return shown
