"""The in-context benchmarks and their sizes. Models have the paper's shapes, and read real episodes."""

import functools
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil
import torch

from unseen.analysis.benchmarks import Row, not_run
from unseen.config.seeds import seed_levels
from unseen.diagnostics.bench_models import (
    arithmetic,
    counted_arithmetic,
    filled,
    peak_arithmetic,
    rollout_rates,
    single_step_rates,
    step_rates,
)
from unseen.envs.procgen.wheel import why_not
from unseen.envs.tasks import short_name
from unseen.files import write_text
from unseen.in_context.batches import Sequences
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset, TrainingSet
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.minihack.data import collection
from unseen.in_context.minihack.recipe import GlyphRecipe
from unseen.in_context.minihack.settings import MiniHackData
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.model import Transformer
from unseen.in_context.procgen.task import ProcgenTask
from unseen.in_context.recipe import ModelSettings
from unseen.in_context.scheduling import collect_all
from unseen.in_context.training import TrainingRun
from unseen.params import MiniHack, Params
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Compute, Executor
from unseen.pipeline.jobs import Job, available_cores, working

UPDATES, BATCH = 12, 8  # Of train_step; two more warm it up.
LEVELS, EPISODES, STEPS = 10, 5, 40  # Of rollout.
SCALING_LEVELS = 60
_MEMORY_UPDATES = 300  # Enough to read most of the larger dataset.
_TENTH = "the peer is our run on a tenth of the levels"


def train_step(paper: Params, scratch: Path, padded: bool = True) -> Row:
    settings = _smallest(paper)
    batches = _batches(paper, settings, scratch)
    if not padded:
        batches = [[filled(each, settings.context // 2) for each in batch[: BATCH // 2]] for batch in batches]
    with _threads(1):
        rates = step_rates(settings, batches, 2)
    lengths = [[sum(map(len, each)) for each in batch] for batch in batches]
    padding = 1 - sum(map(sum, lengths)) / sum(len(each) * max(each) for each in lengths)
    note = f"{_shape(settings)}, batch {len(batches[0])}, one core; {padding:.0%} of the peer's batch is padding"
    return Row(*rates, "tokens a second", _task(paper), note)


def transformer_step(laptop: Params, scratch: Path) -> Row:
    """The headline's own model and batches. Ours is timed with Muon and with making its tensors, the peer without."""
    settings = laptop.headline.transformer
    batches = _batches(laptop, settings, scratch, 4 * UPDATES)
    with _threads(1):
        (ours, peer), (peak, source) = step_rates(settings, batches, 2), peak_arithmetic()
    done = ours * counted_arithmetic(settings, batches[2:])
    note = (
        f"{_shape(settings)}, batch {settings.batch}, one core; our linear layers do {done / 1e9:.1f} GFLOP/s over "
        f"the whole update, {done / peak:.0%} of the core's peak in {source}"
    )
    return Row(ours, peer, "tokens a second", _task(laptop), note)


def largest_step(paper: Params, scratch: Path) -> Row:
    if reason := why_not():
        return not_run(reason)
    settings, data = paper.procgen.paper, paper.procgen.data
    plan = Collection((ProcgenTask(data.tasks[0], step_limit=data.step_limit),), range(1), 2, 0, data.sticky, 2)
    episodes = Dataset(_collect(plan, scratch / "pixels"))
    with _threads(available_cores()):
        rates = single_step_rates(settings, [filled([episodes[0]], settings.context // 2)])
    note = f"{_shape(settings)}, one update on one sequence of {settings.context} tokens, all cores"
    return Row(*rates, "tokens a second", short_name(data.tasks[0]), note)


def gpu_step(paper: Params, scratch: Path) -> Row:
    if not torch.cuda.is_available():
        return not_run("this machine has no GPU")
    settings, rates = _on_gpu(paper, scratch)
    return Row(*rates, "tokens a second", _task(paper), f"{_shape(settings)}, on {torch.cuda.get_device_name()}")


def gpu_arithmetic(paper: Params, scratch: Path) -> Row:
    if not torch.cuda.is_available():
        return not_run("this machine has no GPU")
    settings, (rate, _) = _on_gpu(paper, scratch)
    with working(Compute(device="cuda")):
        peak, source = peak_arithmetic()
    done = rate * arithmetic(settings, settings.context)
    return Row(done / 1e12, peak / 1e12, "TFLOP/s", _task(paper), f"{_shape(settings)}; the peak is from {source}")


def rollout(paper: Params, scratch: Path) -> Row:
    """The weights are random. A model trained for a moment picks one action everywhere, and would agree with any."""
    torch.manual_seed(0)
    model = Transformer(settings := replace(_smallest(paper), temperature=0.0)).eval()
    task = MiniHackTask(paper.headline.evaluation.tasks[0])
    shown = demonstrations_for(task, seed_levels("validation", 0)[:LEVELS], 1, 0.1, 0)
    episodes = LEVELS * EPISODES
    ours, peer, alike, actions = rollout_rates(model, task, shown, EPISODES, STEPS)
    note = f"{_shape(settings)}; the same greedy actions in {alike} of {episodes} episodes, of {actions} kinds"
    return Row(ours, peer, "steps a second", short_name(task.name), note, alike == episodes and actions > 1)


def collect_cores(laptop: Params, scratch: Path) -> Row:
    if available_cores() < 2:
        return not_run("it needs two cores")
    two, one, same = parallel_rates(laptop.minihack, scratch)
    note = f"two cores against one; {'the same' if same else 'different'} files"
    return Row(two, one, "levels a second", _task(laptop), note, same)


def collect_scaling(laptop: Params, scratch: Path) -> Row:
    return Row(*collection_rates(laptop.minihack, scratch), "levels a second", _task(laptop), _TENTH)


def memory_scaling(laptop: Params, scratch: Path) -> Row:
    return Row(*training_memory(laptop.minihack, scratch), "MB", _task(laptop), _TENTH)


_gpu_runs: dict[Path, tuple[GlyphRecipe, tuple[float, float]]] = {}  # Two benchmarks share a measurement.


def _on_gpu(paper: Params, scratch: Path) -> tuple[GlyphRecipe, tuple[float, float]]:
    """The paper's 100M model, on full contexts."""
    if scratch in _gpu_runs:
        return _gpu_runs[scratch]
    settings = replace(paper.minihack.paper, layers=12, width=768, heads=12, batch=16)
    batches = [[filled(each, settings.context // 2) for each in batch] for batch in _batches(paper, settings, scratch)]
    with working(replace(paper.compute, tokens_at_once=0)):
        return _gpu_runs.setdefault(scratch, (settings, step_rates(settings, batches, math.ceil(UPDATES / 3))))


def _smallest(paper: Params) -> GlyphRecipe:
    return replace(paper.headline.paper, layers=4, width=128, heads=4, batch=BATCH)


def _collect(plan: Collection, out: Path, workers: int = 1) -> Path:
    collect_all({out: plan}, Executor(workers))
    return out


def _batches(paper: Params, settings: GlyphRecipe, scratch: Path, updates: int = UPDATES) -> list[Sequences]:
    data = paper.headline.data
    plan = Collection(tuple(map(MiniHackTask, data.tasks)), range(2 * BATCH), 2, 1, data.sticky)
    sampler = TrainingRun("bench", settings, 0, TrainingSet((_collect(plan, scratch / "rooms"),))).sampler()
    return [list(map(sampler.read, sampler.draws(0, step))) for step in range(updates + 2)]


def _task(params: Params) -> str:
    return short_name(params.headline.data.tasks[0])


def _shape(settings: ModelSettings) -> str:
    return f"{settings.layers} layers of width {settings.width}"


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    yield
    torch.set_num_threads(before)


def collection_rates(study: MiniHack, scratch: Path) -> tuple[float, float]:
    """Levels a second on one core, over ten times SCALING_LEVELS and over SCALING_LEVELS."""
    many, few = (
        levels / _collected(study.data, scratch, levels)[1] for levels in (10 * SCALING_LEVELS, SCALING_LEVELS)
    )
    return many, few


def parallel_rates(study: MiniHack, scratch: Path) -> tuple[float, float, bool]:
    """Levels a second on two cores, with the start of their processes, and on one; and whether the files agree."""
    (one, slow), (two, fast) = (
        _collected(study.data, scratch, 10 * SCALING_LEVELS),
        _collected(study.data, scratch, 10 * SCALING_LEVELS, 2),
    )
    first, second = ({path.name: path.read_bytes() for path in folder.iterdir()} for folder in (one, two))
    return 10 * SCALING_LEVELS / fast, 10 * SCALING_LEVELS / slow, first == second


def training_memory(study: MiniHack, scratch: Path) -> tuple[float, float]:
    """Peak megabytes of a fresh process that trains on each. Mapped files are left out: the system can drop them."""
    peaks = []
    for levels in (10 * SCALING_LEVELS, SCALING_LEVELS):
        settings, out = replace(study.transformer, steps=_MEMORY_UPDATES), scratch / f"trained-{levels}"
        run = TrainingRun("transformer", settings, 0, TrainingSet((_collected(study.data, scratch, levels)[0],)))
        run_jobs("train", [Job(functools.partial(_train_watched, run, out))])
        peaks.append(float((out / "peak").read_text()) / 1e6)
    return peaks[0], peaks[1]


@functools.cache
def _collected(data: MiniHackData, scratch: Path, levels: int, workers: int = 1) -> tuple[Path, float]:
    """A dataset of the first training task, and the seconds that it took."""
    start, plan = time.perf_counter(), collection(data, MiniHackTask(data.tasks[0]), levels)
    return _collect(plan, scratch / f"levels-{levels}-on-{workers}", workers), time.perf_counter() - start


def _train_watched(run: TrainingRun, out: Path) -> None:
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.is_set():
            memory = psutil.Process().memory_info()
            peak = max(peak, memory.rss - memory.shared)
            done.wait(0.02)

    threading.Thread(target=watch, daemon=True).start()
    run.job(out).run()
    done.set()
    write_text(out / "peak", str(peak))
