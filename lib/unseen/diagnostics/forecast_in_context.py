"""What the in-context parts will need: a little of each kind of work is timed, and scaled up to the params."""

import functools
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from unseen.envs.procgen.wheel import why_not
from unseen.envs.tasks import make_navigation
from unseen.extras.route_follower.settings import RouteFollowerSettings
from unseen.extras.rules.catalogue import Rule
from unseen.extras.rules.recipe import ObjectSettings
from unseen.in_context.agents import Agent
from unseen.in_context.batches import batches_of
from unseen.in_context.checkpoints import build_model
from unseen.in_context.decoding import CACHE_BYTES
from unseen.in_context.demonstrations import record
from unseen.in_context.episodes import Episode
from unseen.in_context.evaluation import agent_of
from unseen.in_context.learned_experts import new_trainer
from unseen.in_context.minihack.data import planned
from unseen.in_context.minihack.experiment import Experiment, recipe_steps
from unseen.in_context.minihack.headline import CONTROLS
from unseen.in_context.procgen.projection import projected
from unseen.in_context.procgen.recipe import PixelRecipe
from unseen.in_context.recipe import ModelSettings
from unseen.in_context.rollouts import Trial, play
from unseen.in_context.sampler import excerpted
from unseen.in_context.settings import OnPolicy
from unseen.in_context.updates import Updater
from unseen.pipeline.costs import Need
from unseen.pipeline.devices import device
from unseen.pipeline.jobs import current_compute
from unseen.pipeline.workspace import Workspace

_PROBED_LAYERS = 2
_LOST_STEPS = 300  # Taken as an episode's length in play. Good agents need under 100, and lost ones up to 1,000.


class _Sample(NamedTuple):
    episodes: tuple[Episode, ...]
    seconds: float  # For each episode.

    def collecting(self, part: str, count: int) -> Need:
        size = np.mean([sum(array.nbytes for array in each.steps.values()) for each in self.episodes])
        return Need(part, "collect", "cpu", count * self.seconds, disk=count * float(size))


def headline(workspace: Workspace) -> Iterator[Need]:
    study, seeds = workspace.params.headline, len(workspace.params.seeds)
    data, rules, sample = study.data, study.evaluation, _sample(study.data.tasks)
    if data.expert == "e3b":
        yield _learning("headline", data.tasks, workspace.params.e3b)
    yield sample.collecting("headline", data.levels * (data.episodes + data.detour_episodes))
    models = {name: getattr(study, name) for name in CONTROLS}
    own = [study.transformer] * len(study.models)  # A user's model is taken to cost as much as `transformer`.
    yield _training("headline", "train", Counter(([*models.values()] * 2 + own) * seeds), sample)
    each = seeds * len(rules.tasks) * rules.levels * rules.episodes
    yield _playing("headline", [(models[name], 2 * each) for name in (*models, *study.context_controls)], sample)


def minihack(workspace: Workspace) -> Iterator[Need]:
    study, seeds, plans = workspace.params.minihack, workspace.params.seeds, planned(workspace).values()
    rules, sample = study.evaluation, _sample(study.data.tasks)
    if study.data.expert == "e3b":
        yield _learning("minihack", list({plan.tasks[0] for plan in plans}), workspace.params.e3b)
    yield sample.collecting("minihack", sum(plan.levels[1] * (plan.episodes + plan.detour_episodes) for plan in plans))
    models = [study.transformer, study.paper, study.unseen]
    yield _training("minihack", "train", Counter([study.transformer, *models] * len(seeds)), sample)
    more_seeds = len({*study.ablations.more_seeds} - {*seeds})
    more_runs = 2 * more_seeds + len(study.ablations.diversity_seeds) * (len(study.ablations.task_diversity) + 1)
    ablated = ablated_models(workspace) * len(seeds) + [Experiment.of(workspace).model] * more_runs
    yield _training("minihack", "ablations", Counter(ablated), sample)
    episodes, shots = rules.levels * rules.episodes, len(study.curves.shots)
    new_levels = len(study.data.tasks) * study.curves.training_levels * study.curves.training_episodes
    test = len(rules.tasks) * episodes
    played = [(model, len(seeds) * (shots * test + 2 * new_levels)) for model in models]
    played += [(study.transformer, 2 * len(seeds) * (test + new_levels))]  # As BC-0 and BC-1.
    each = len(study.ablations.tasks) * (episodes + study.ablations.zero_shot_levels * rules.episodes)
    yield _playing("minihack", played + [(model, each) for model in ablated], sample)


def ablated_models(workspace: Workspace) -> list[ModelSettings]:
    """The model of each distinct run that one seed of the ablations trains."""
    study, base, ours = workspace.params.minihack, Experiment.of(workspace), Experiment.of(workspace, "unseen")
    varied, sizes, noisy = study.ablations, study.ablations.model_size, study.ablations.stochasticity
    clean = {"train_tasks": noisy.tasks, "train_levels": noisy.levels, "train_detour_episodes": 0}
    shapes = zip(sizes.layers, sizes.width, sizes.heads, strict=True)
    sets = [study.data.tasks, *(tasks for tasks in varied.task_diversity if len(tasks) > 1)]
    changes: list[dict[str, Any]] = [
        *(clean | {"train_sticky": value} for value in noisy.sticky),
        *({"train_tasks": tasks} for tasks in (*varied.task_diversity, study.data.tasks)),
        *({"reward_tokens": value} for value in (False, True)),
        *({"burstiness": value, "train_tasks": tasks} for value in varied.burstiness for tasks in sets),
        *({"train_levels": value} for value in varied.dataset_size),
        *({"layers": a, "width": b, "heads": c} for a, b, c in shapes),
        *recipe_steps(workspace).values(),
    ]
    ours = ours.replace(steps=varied.architecture_steps or varied.steps)
    distinct = {base.replace(**each) for each in changes} | {ours}
    distinct |= {ours.replace(without=(*study.unseen.without, name)) for name in varied.architecture}
    return [each.model for each in distinct]


def procgen(workspace: Workspace) -> Iterator[Need]:
    if why_not():
        return
    study, seeds = workspace.params.procgen, len(workspace.params.seeds)
    data, rules, sample = study.data, study.evaluation, _sample(study.data.tasks, study.data.step_limit)
    if study.experts.kind == "ppo":
        yield _learning("procgen", data.tasks + rules.tasks, study.experts.ppo)
    test, training = seeds * len(rules.tasks) * rules.levels, seeds * len(data.tasks) * rules.training_levels
    collecting = sample.collecting("procgen", len(data.tasks) * data.levels * data.episodes)
    shown = (2 * test + training) * (rules.shots[-1] + rules.episodes) * sample.seconds
    yield collecting._replace(seconds=collecting.seconds + shown, disk=2 * collecting.disk)  # Shards, then their join.
    yield _training("procgen", "train", Counter([*[study.transformer] * 2, study.paper, study.unseen] * seeds), sample)
    each = (test * len(rules.shots) + training * 2) * rules.episodes
    stickier_and_bc = (test * len(rules.shots) + 2 * (2 * test + training)) * rules.episodes
    played = [(study.transformer, each + stickier_and_bc), (study.paper, each), (study.unseen, each)]
    yield _playing("procgen", played, sample)


def rules(workspace: Workspace) -> Iterator[Need]:
    study, seeds = workspace.params.rules, len(workspace.params.seeds)
    sample = _sample(tuple(Rule(kind, "train", 0).task for kind in study.kinds))
    counted = len(study.counts.kinds) * len(study.counts.rules)
    yield sample.collecting("rules", study.data.episodes * (len(study.kinds) + counted))
    alone = replace(study.transformer, steps=study.steps_alone)
    runs = [study.transformer, study.unseen, *[alone] * (len(study.kinds) + counted)]
    yield _training("rules", "train", Counter(runs * seeds), sample)
    # Seven agents play the room, and six the hall. Starting a level takes most of so short an episode.
    conditions = len(study.kinds) * (7 * (len(study.evaluation.shots) + 1) + 6 * 2) + 2 * counted
    yield Need(
        "rules",
        "play",
        "gpu",
        2 * seeds * conditions * study.evaluation.rules * study.evaluation.levels * sample.seconds,
    )


@functools.cache
def _sample(tasks: tuple[str, ...], step_limit: int | None = None) -> _Sample:
    """The planner's episodes, spread over the tasks. Each level is played twice, as it is at least in a dataset."""
    episodes, seconds = [], 0.0
    for task in tasks:
        with make_navigation(task, 0.1) as env:
            start = time.perf_counter()
            for number in range(2 * max(6 // len(tasks), 1)):
                episodes.append(record(env, task, number // 2, number, step_limit=step_limit))
            seconds += time.perf_counter() - start
    return _Sample(tuple(episodes), seconds / len(episodes))


def _learning(part: str, tasks: Sequence[str], settings: OnPolicy) -> Need:
    short = replace(settings, horizon=2 * settings.minibatches)
    trainer, start = new_trainer(tasks[0], range(4), short), time.perf_counter()
    trainer.update()
    each = (time.perf_counter() - start) / (short.games * short.horizon)
    return Need(part, "train experts", "gpu", len(tasks) * settings.steps * each)


def _training(part: str, work: str, runs: Counter[ModelSettings], sample: _Sample) -> Need:
    seconds = memory = disk = 0.0
    for settings, count in runs.items():
        each, kept, tokens = _probe_update(_stripped(settings), sample)
        deeper, weights = settings.layers / _probed_layers(settings), weights_of(settings)
        at_once = min(settings.batch, max((current_compute().tokens_at_once or np.inf) / tokens, 1))
        seconds += count * settings.steps * settings.batch * each * deeper
        # A weight has its gradient and two moments; a checkpoint is also in DVC's cache.
        memory, disk = max(memory, 16 * weights + kept * deeper * at_once), disk + count * 8 * weights
    return Need(part, work, "ranks", seconds, memory, disk)


def _playing(part: str, played: Iterable[tuple[ModelSettings, int]], sample: _Sample) -> Need:
    seconds = memory = 0.0
    for settings, episodes in played:
        deeper = settings.layers / _probed_layers(settings)
        seconds += episodes * _LOST_STEPS * _probe_play(_stripped(settings), sample) * deeper
        tokens = min(settings.context, 2 * settings.episodes_per_sequence * max(map(len, sample.episodes)))
        cache = min(100 * tokens * settings.layers * settings.width * 12, CACHE_BYTES)
        memory = max(memory, 4 * weights_of(settings) + 2 * cache)  # Growing or selecting it makes a copy.
    return Need(part, "play", "gpu", seconds, memory)


def _probed_layers(settings: ModelSettings) -> int:
    return 3 if isinstance(settings, ObjectSettings) else min(settings.layers, _PROBED_LAYERS)  # That model's fewest.


def _stripped(settings: ModelSettings) -> ModelSettings:
    """Few layers, and nothing that leaves the speed as it is, so that like models share a probe."""
    plain = replace(settings, layers=_probed_layers(settings), burstiness=1.0, steps=1)
    return replace(plain, without=()) if isinstance(plain, RouteFollowerSettings) else plain


def weights_of(settings: ModelSettings) -> int:
    with torch.device("meta"):
        return sum(each.numel() for each in build_model(settings).parameters())


@functools.cache
def _probe_update(settings: ModelSettings, sample: _Sample) -> tuple[float, float, float]:
    """For a sequence: the seconds that it adds to an update, the bytes kept for its gradient, and its tokens."""
    model, episodes = build_model(settings), sorted(sample.episodes, key=len)
    if model.reads_projections:
        episodes = list(map(projected, episodes))
    if isinstance(settings, PixelRecipe) and settings.excerpt:
        episodes = [excerpted([each], settings.excerpt, np.random.default_rng(0))[0] for each in episodes]
    count = min(settings.batch, 8 if device().type == "cuda" or settings.width <= 128 else 1)
    typical = [episodes[(2 * row + 1) * len(episodes) // (2 * count)] for row in range(count)]
    most = settings.episodes_per_sequence
    batch = [[each] * max(min(most, model.max_steps // len(each)), 1) for each in typical]
    updater, kept = Updater(model), {}

    def note(tensor: torch.Tensor) -> torch.Tensor:
        if not (tensor.is_leaf and tensor.requires_grad):
            kept[tensor.data_ptr()] = tensor.nbytes
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        updater.learn(batches_of(model, batch), 0.0)
    start = time.perf_counter()
    updater.learn(batches_of(model, batch), 0.0)
    tokens = model.tokens_per_step * sum(len(episode) for sequence in batch for episode in sequence)
    return (time.perf_counter() - start) / count, sum(kept.values()) / count, tokens / count


@functools.cache
def _probe_play(settings: ModelSettings, sample: _Sample) -> float:
    """Seconds for a step of one episode, among 20."""
    shown, steps = sorted(sample.episodes, key=len)[len(sample.episodes) // 2], 10
    agent: Agent = agent_of(build_model(settings).to(device()))
    trials, times = [Trial(shown.level, episode, [shown]) for episode in range(20)], []
    for limit in (1, 1, 1 + steps):  # The first builds the games, and the second times a start alone.
        start = time.perf_counter()
        played = play(agent, shown.task, trials, 0.1, 0, limit)
        times.append(time.perf_counter() - start)
    return max(times[2] - times[1], times[2] / 10) / max(sum(len(each.chosen) - 1 for each in played), 1)
