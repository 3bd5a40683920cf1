"""What each stage of a profile needs before it starts, checked without training."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import psutil
import torch

from unseen.config.seeds import seed_levels
from unseen.envs.jericho.stories import check_games
from unseen.envs.procgen.env import new_levels
from unseen.envs.procgen.wheel import why_not
from unseen.envs.tasks import short_name
from unseen.errors import CaveatError, UnseenError
from unseen.in_context.checkpoints import build_model
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.minihack.experiment import Experiment
from unseen.in_context.minihack.headline import check_headline
from unseen.in_context.minihack.study import check_minihack
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.procgen.study import check_procgen
from unseen.in_context.recipe import ModelSettings
from unseen.pipeline.executor import slurm
from unseen.pipeline.jobs import local_gpus
from unseen.pipeline.workspace import Workspace
from unseen.text.inputs import is_at_hand
from unseen.text.settings import HASH, WORDS
from unseen.text.twc.settings import check_custom

_SURVEYED = 10  # Validation levels of each task, whose demonstrations are measured.


def checks(workspace: Workspace) -> dict[str, Callable[[], str]]:
    """Each says what it found, or raises."""
    every = tasks, levels, context, memory, weights, devices
    return {check.__name__: functools.partial(check, workspace) for check in every}


def tasks(workspace: Workspace) -> str:
    params = workspace.params
    check_headline(params.headline)
    check_minihack(params.minihack)
    check_procgen(params.procgen)
    check_custom(params.twc)
    check_games(params.jericho.games, workspace.root)
    return "each exists, and no test task is trained on"


def levels(workspace: Workspace) -> str:
    if reason := why_not():
        raise CaveatError(reason)
    data, rules = workspace.params.procgen.data, workspace.params.procgen.evaluation
    for task in data.tasks:
        for seed in workspace.params.seeds:
            new = new_levels(task, seed_levels(rules.split, seed), range(data.levels))
            if (count := len(list(itertools.islice(new, rules.training_levels)))) < rules.training_levels:
                raise UnseenError(f"{task} has {count} new levels for seed {seed}. Lower its training_levels to that.")
    return f"each of Procgen's training games has {rules.training_levels} new ones for each seed"


def context(workspace: Workspace) -> str:
    procgen = workspace.params.procgen
    needed: list[tuple[str, Any, int, str]] = [
        (f"procgen.{name}", model, procgen.evaluation.shots[-1] * model.shown_steps, "its games")
        for name, model in (("transformer", procgen.transformer), ("paper", procgen.paper))
    ]
    for key, settings, task, shots, sticky in _played(workspace):
        longest = _longest_context(task, shots, sticky)
        needed.append((key, settings, longest, f"{shots}-shot {short_name(task)}"))
    for key, model, steps, what in needed:
        with torch.device("meta"):
            room = build_model(model).max_steps - model.memory
        if steps > room:
            problem = UnseenError if workspace.params.profile == "paper" else CaveatError
            raise problem(f"{what} takes up to {steps} steps, and {key} has room for {room}. Its rows will not run.")
    return f"the demonstrations of {_SURVEYED} validation levels of each test task fit in each model's"


@functools.cache
def _longest_context(task: str, shots: int, sticky: float) -> int:
    shown = demonstrations_for(MiniHackTask(task), seed_levels("validation", 0)[:_SURVEYED], shots, sticky, 0)
    return max(sum(map(len, episodes)) for episodes in shown.values())


def _played(workspace: Workspace) -> Iterator[tuple[str, ModelSettings, str, int, float]]:
    """A model's key and settings, a task, its most demonstrations, and their stickiness."""
    headline, study = workspace.params.headline, workspace.params.minihack
    for name, task in itertools.product(headline.recipes, headline.evaluation.tasks):
        yield f"headline.{name}", getattr(headline, name), task, 1, headline.evaluation.sticky
    for name, task in itertools.product(study.recipes, study.evaluation.tasks):
        yield f"minihack.{name}", getattr(study, name), task, study.curves.shots[-1], study.evaluation.sticky
    for task in study.ablations.tasks:
        yield "minihack.ablations", Experiment.of(workspace).model, task, 1, study.evaluation.sticky


def memory(workspace: Workspace) -> str:
    params = workspace.params
    models = [model for part in (params.headline, params.minihack, params.procgen) for model in part.recipes.values()]
    base, sizes = Experiment.of(workspace), params.minihack.ablations.model_size
    for layers, width, heads in zip(sizes.layers, sizes.width, sizes.heads, strict=True):
        models.append(base.replace(layers=layers, width=width, heads=heads).model)
    with torch.device("meta"):
        most = max(sum(each.numel() for each in build_model(model).parameters()) for model in models)
    needed = 16 * most  # Bytes for a weight, its gradient and two moments.
    found = f"the largest model's weights and optimizer take {needed / 1e9:.1f} GB"
    if workspace.executor.uses_slurm:
        return found
    on_gpu = local_gpus(params.compute)
    room = torch.cuda.get_device_properties(0).total_memory if on_gpu else psutil.virtual_memory().total
    if 2 * needed > room:
        raise CaveatError(f"{found}, which leaves less than half of {room / 1e9:.0f} GB for its batches.")
    return f"{found}, of {room / 1e9:.0f} GB"


def weights(workspace: Workspace) -> str:
    twc, stories = workspace.params.twc, workspace.params.jericho
    names = {*twc.encoders, *twc.reworded, *twc.finetuning.encoders, *twc.finetuning.once, *stories.encoders}
    names.update(stories.also_tuned)
    names |= {each.encoder for each in (twc.unseen, twc.checks, stories.compared, stories.probed, stories.unseen)}
    sources = {twc.models[name].removeprefix(WORDS) for name in names} - {HASH} | {twc.paraphrase.model}
    if missing := [source for source in sorted(sources) if not is_at_hand(workspace, source)]:
        raise CaveatError(f"cannot get {', '.join(missing)} from here. Check the network, or name local copies.")
    return f"all {len(sources)} pretrained models are here or on the hub"


def devices(workspace: Workspace) -> str:
    compute = workspace.params.compute
    on_slurm = workspace.executor.uses_slurm
    gpus = slurm.largest_node(workspace.executor)[1] * (compute.device != "cpu") if on_slurm else local_gpus(compute)
    if not gpus and compute.device == "cuda":
        raise UnseenError("compute.device is cuda, and there is no GPU.")
    if not gpus and workspace.params.profile == "paper":
        raise CaveatError("there is no GPU, and the paper profile is far too large for a CPU.")
    return f"{gpus} GPUs {'on a node of Slurm' if on_slurm else 'here'}"
