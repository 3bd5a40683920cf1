"""Whether a model reads its demonstration, measured apart from whether it then finds its way in play."""

import functools

import numpy as np
import torch

from unseen.config.custom import digest
from unseen.config.seeds import seed_levels
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.model import Policy
from unseen.in_context.steps import Steps


@torch.inference_mode()
def accuracies(model: Policy, task: str, levels: int, sticky: float, seed: int) -> tuple[float, float]:
    """The share of the planner's actions that it predicts: in an episode alone, and after another of the same level.

    Each is a mean over the first of the seed's validation levels.
    """
    torch.set_num_threads(1)  # So that it does not depend on the number of cores.

    def accuracy(sequence: list[Episode]) -> float:
        chosen = model(Steps.of_sequences([sequence]))[0, -len(sequence[-1]) :].argmax(1).numpy()
        return (chosen == sequence[-1].steps["label"]).mean()

    pairs = _pairs(task, digest(task), levels, sticky, seed)
    alone, shown = np.mean([(accuracy(pair[1:]), accuracy(pair)) for pair in pairs], axis=0).tolist()
    return alone, shown


@functools.lru_cache(maxsize=32)
def _pairs(task: str, level_file: str, levels: int, sticky: float, seed: int) -> list[list[Episode]]:
    numbers = seed_levels("validation", seed)[:levels]
    return list(demonstrations_for(MiniHackTask(task), numbers, 2, sticky, seed).values())
