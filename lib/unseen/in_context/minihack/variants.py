"""What each ablation changes. All start from one base run, so equal settings give equal runs."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from unseen.config.workspace import Workspace
from unseen.errors import UnseenError, suggest
from unseen.in_context.minihack.layout import ABLATIONS, dataset_path
from unseen.in_context.training import TrainingRun


def variants(workspace: Workspace, ablation: str, seed: int) -> dict[str, TrainingRun]:
    """The run of each setting. Amounts come in rising order; otherwise the run to compare with is first."""
    if ablation not in ABLATIONS:
        raise UnseenError(f"unknown ablation '{ablation}'. {suggest(ablation, ABLATIONS)}")
    return {str(setting): run for setting, run in _variants(workspace, ablation, seed)}


def _variants(workspace: Workspace, ablation: str, seed: int) -> Iterator[tuple[object, TrainingRun]]:
    data, ablations = workspace.params.minihack.data, workspace.params.minihack.ablations
    model = "unseen" if ablation == "architecture" else ablations.model
    base = getattr(workspace.params.minihack, model)

    def run(
        tasks: Sequence[str] = data.tasks, levels: int = data.levels, sticky: float | None = None, **changes: Any
    ) -> TrainingRun:
        shorter = {name: getattr(ablations, name) for name in ("steps", "context", "episodes_per_sequence")}
        datasets = tuple(dataset_path(workspace, task, sticky) for task in tasks)
        return TrainingRun(
            model, dataclasses.replace(base, **shorter | changes), False, seed, datasets, levels // len(tasks)
        )

    match ablation:
        case "burstiness":
            yield from ((value, run(burstiness=value)) for value in ablations.burstiness)
        case "stochasticity":
            varied = ablations.stochasticity
            yield from ((value, run(varied.tasks, varied.levels, value)) for value in varied.sticky)
        case "dataset_size":
            yield from ((value, run(levels=value)) for value in ablations.dataset_size)
        case "model_size":
            sizes = ablations.model_size
            for layers, width, heads in zip(sizes.layers, sizes.width, sizes.heads, strict=True):
                yield f"{layers}x{width}", run(layers=layers, width=width, heads=heads)
        case "task_diversity":
            yield from ((len(tasks), run(tasks)) for tasks in (*ablations.task_diversity, data.tasks))
        case "reward_tokens":
            yield from (("with" if value else "without", run(reward_tokens=value)) for value in (False, True))
        case "architecture":
            yield "whole", run()
            yield from ((f"no_{name}", run(without=(*base.without, name))) for name in ablations.architecture)
