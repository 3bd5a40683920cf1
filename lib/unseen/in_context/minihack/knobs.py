"""Did an ablation's knob reach the data or the model? It is measured on the batches drawn, or on the weights."""

import itertools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from unseen.errors import UnseenError
from unseen.in_context.checkpoints import load_checkpoint, read_config
from unseen.in_context.models.steps import Steps
from unseen.in_context.training import TrainingRun, sequences_of

_UPDATES = 2000  # The most whose batches are drawn again.
MEASURES = {
    "burstiness": "share of training sequences in which a level repeats",
    "stochasticity": "share of training steps at which the game did another action",
    "dataset_size": "distinct levels in the training batches",
    "model_size": "parameters",
    "task_diversity": "distinct tasks in the training batches",
    "reward_tokens": "largest change in a logit when the rewards are altered",
    "architecture": "parameters",
}


def measure(ablation: str, run: TrainingRun, checkpoint: Path) -> float:
    """The ablation's entry in MEASURES, for a trained run."""
    if MEASURES[ablation] == "parameters":
        return read_config(checkpoint)["parameters"]
    sequences = sequences_of(run, _UPDATES)
    if ablation == "burstiness":
        return float(np.mean([len({episode.level for episode in each}) < len(each) for each in sequences]))
    if ablation == "reward_tokens":
        model, steps = load_checkpoint(checkpoint), Steps.of_sequences([next(sequences)])
        with torch.inference_mode():
            return float((model(steps) - model(steps._replace(earned=torch.ones_like(steps.earned)))).abs().max())
    episodes = itertools.chain.from_iterable(sequences)
    if ablation == "stochasticity":
        stuck, steps_seen = np.sum([((e.steps["action"] != e.steps["executed"]).sum(), len(e)) for e in episodes], 0)
        return float(stuck / steps_seen)
    return len({(episode.task, episode.level if ablation == "dataset_size" else 0) for episode in episodes})


def check(ablation: str, measured: Mapping[str, float], checkpoints: Mapping[str, Path]) -> None:
    """One seed's settings, in order. No two may give the same weights, and an amount must rise with its setting."""
    weights = {setting: (path / "model.safetensors").read_bytes() for setting, path in checkpoints.items()}
    for first, second in itertools.combinations(weights, 2):
        if weights[first] == weights[second]:
            raise UnseenError(
                f"the {ablation} ablation changes nothing: {first} and {second} gave the same weights. "
                "Remove one, or undo the setting in params.yaml that makes them equal."
            )
    for (first, low), (second, high) in itertools.pairwise(measured.items()):
        if ablation != "architecture" and low >= high:
            raise UnseenError(
                f"the {ablation} ablation does not reach training: the {MEASURES[ablation]} came to {low:g} at "
                f"{first}, and {high:g} at {second}. Set them further apart, or raise minihack.ablations.steps."
            )
