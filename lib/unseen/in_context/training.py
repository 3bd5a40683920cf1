"""Training by cross-entropy on the expert's actions. A killed run resumes, to the same weights."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel

from unseen.config.seeds import derive_seed
from unseen.errors import UnseenError
from unseen.in_context.batches import Batches, MicroBatch
from unseen.in_context.checkpoints import build_model, load_checkpoint, read_config, save_checkpoint
from unseen.in_context.dataset import Mixture, TrainingSet
from unseen.in_context.episodes import PAD, Episode
from unseen.in_context.model import Policy, Transformer
from unseen.in_context.muon import Muon
from unseen.in_context.recipe import ModelSettings
from unseen.in_context.sequences import RecipeSampler, Sampler
from unseen.in_context.weights import load_progress, save_progress
from unseen.pipeline.devices import autocast, device, moved, without_denormals
from unseen.pipeline.jobs import current_compute, report_share
from unseen.pipeline.keys import Run, described

if TYPE_CHECKING:
    from unseen.in_context.monitor import Monitor

_WARM_UP = 0.05  # The share of steps over which the learning rate rises.
_LOG_POINTS = 100
_SAMPLED_STATES = 1000  # Of each dataset, for an encoder to calibrate on.
_SAVE_EVERY = 10.0  # Seconds. A state that takes over a third of a second to write is saved as much less often.

History = list[tuple[float, float]]  # The loss and the accuracy of each update.


@dataclass(frozen=True)
class TrainingRun(Run):
    """Everything that decides a checkpoint."""

    agent: str
    settings: ModelSettings
    seed: int
    data: TrainingSet
    single: bool = False  # The control: one episode in a sequence, and as many labelled episodes in a batch.
    source: str = ""  # A user's FILE.py:CLASS, in place of the transformer's layers.
    snapshots: tuple[int, ...] = ()  # After each of these numbers of updates, it keeps a checkpoint too.
    monitor: "Monitor | None" = field(default=None, compare=False)  # It changes no weight.

    needs = "ranks"

    def write(self, out: Path, key: str) -> None:
        """Train into the checkpoint `out`. Only the first rank writes."""
        torch.set_num_threads(1)  # Runs share the cores, and sums come out the same on any number of them.
        settings, sampler = self.settings, self.sampler()
        model, trainer = sampler.model, Trainer(sampler.model)
        leads, state = trainer.rank == 0, out.with_name(f".{out.name}.{key}.resume")
        history, redrawn, validated = load_progress(state, model, trainer.optimizers) or (History(), 0, {})
        log = self.monitor.start(settings.steps, history, validated) if self.monitor and leads else None
        origin = self._origin(key, sampler.mixture, trainer)
        steps, due = range(len(history), settings.steps), time.monotonic() + _SAVE_EVERY
        for step, scores, again in _updates(self.agent, sampler, trainer, self.seed, steps):
            history.append(scores)
            redrawn += again
            if log:
                log.update(model)
            if leads and step + 1 in self.snapshots:
                save_checkpoint(snapshot_path(out, step + 1), self.agent, model, origin, _curve(history))
            if leads and (start := time.monotonic()) >= due:
                save_progress(state, model, trainer.optimizers, [history, redrawn, validated])
                due = time.monotonic() + _SAVE_EVERY * max(1, 3 * (time.monotonic() - start))
            report_share(step / settings.steps)
        if leads:
            save_checkpoint(out, self.agent, model.cpu(), origin, _curve(history) | {"redrawn": redrawn})
            for leftover in out.parent.glob(f".{out.name}.*.resume"):
                leftover.unlink(missing_ok=True)

    def is_stored(self, out: Path, key: str) -> bool:
        try:
            paths = [out, *(snapshot_path(out, updates) for updates in self.snapshots)]
            is_current = all(read_config(path)["origin"].get("key") == key for path in paths)
            return is_current and load_checkpoint(out, type(self.settings), self.source) is not None
        except UnseenError:
            return False

    @property
    def cost(self) -> float:
        return self.settings.steps * self.settings.batch * self.settings.episodes_per_sequence * self.settings.layers

    def sampler(self) -> Sampler:
        """With the run's model, as it is before the first update."""
        torch.manual_seed(derive_seed("weights", self.seed))
        model = build_model(self.settings, self.source)
        return (model.sampler or RecipeSampler)(Mixture(self.data), model, self.single)

    def sequences(self, updates: int) -> Iterator[list[Episode]]:
        """Those of the run's first `updates`, in order, and before their augmentation."""
        sampler = self.sampler()
        for step in range(min(self.settings.steps, updates)):
            yield from map(sampler.read, sampler.draws(self.seed, step))

    def _origin(self, key: str, mixture: Mixture, trainer: "Trainer") -> dict[str, Any]:
        compute = {"device": trainer.device.type, "precision": self.precision, "ranks": trainer.ranks}
        about = {"key": key, "seed": self.seed, "single": self.single, "dataset": mixture.origin}
        return about | {"versions": described(self)[1].packages, "compute": compute}


def new_model(
    settings: ModelSettings, mixture: Mixture, seed: int, layers: type | None, encoder: type | None
) -> Policy:
    """With the first weights of a `TrainingRun`, and an encoder that has seen a sample of the states."""
    with _own_state():
        torch.manual_seed(derive_seed("weights", seed))
        model = build_model(settings, layers or "", encoder)
    for dataset in mixture.datasets:
        model.require_readable(dataset.fields, str(dataset.path))
    if isinstance(model, Transformer):
        strides = [(each.arrays, math.ceil(each.ends[-1] / _SAMPLED_STATES)) for each in mixture.datasets]
        model.state.calibrate({name: np.concatenate([each[name][::n] for each, n in strides]) for name in model.reads})
    return model.eval()


def fit(model: Policy, mixture: Mixture, seed: int, report: Callable[[int], None]) -> None:
    """Train a model in memory, by the updates of a `TrainingRun`. `report` is told how many are done."""
    sampler, history = (model.sampler or RecipeSampler)(mixture, model), History()
    with _own_state():
        torch.manual_seed(derive_seed("dropout", seed))
        trainer, steps = Trainer(model), range(model.settings.steps)
        for step, scores, _ in _updates(model.about["agent"], sampler, trainer, seed, steps):
            history.append(scores)
            report(step + 1)
    model.zero_grad()
    model.cpu().eval().about["log"] = _curve(history)


@contextlib.contextmanager
def _own_state() -> Iterator[None]:
    """One thread, as in a run. The caller then gets back its threads and its random generator."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)


def _updates(
    agent: str, sampler: Sampler, trainer: "Trainer", seed: int, steps: range
) -> Iterator[tuple[int, tuple[float, float], int]]:
    """Make each update. Yields its number, its loss and accuracy, and how many sequences were drawn again."""
    model = sampler.model
    batches = Batches(sampler, seed, trainer.rank, trainer.ranks).read(steps, trainer.device)
    for step, (micro_batches, again) in zip(steps, batches, strict=True):
        if model.settings.dropout or model.classes:  # Each seeds itself, so a resumed run needs no generator's state.
            torch.manual_seed(derive_seed("dropout", seed, step, trainer.rank))
        scores = trainer.update(micro_batches, learning_rate(model.settings, step))
        if not math.isfinite(scores[0]):
            raise UnseenError(f"{agent} diverged at step {step}. Lower its learning_rate.")
        yield step, scores, again


class Trainer:
    """Updates a model on the job's device, alone or as one of several ranks."""

    def __init__(self, model: Policy) -> None:
        self.device, self.rank, self.ranks = device(), 0, 1
        self._weights = list(model.to(self.device).train().parameters())
        self._runner: nn.Module = model
        self.optimizers = _optimizers(model)
        if current_compute().compile and model.compiles:
            torch.compiler.reset()  # A model needs up to five graphs, and after eight a process compiles no more.
            for block in model.blocks:
                block.compile(dynamic=True)
        if distributed.is_initialized():
            self.rank, self.ranks = distributed.get_rank(), distributed.get_world_size()
            self._runner = DistributedDataParallel(model, find_unused_parameters=not model.compiles)

    @without_denormals()
    def update(self, micro_batches: Sequence[MicroBatch], rate: float) -> tuple[float, float]:
        """Returns the whole batch's loss, and its accuracy on the last episode of each sequence."""
        scored = sum(int((each.labels != PAD).sum()) for each in micro_batches)
        # Each rank's gradient is scaled up, since DDP takes their mean.
        divisor = self._total(torch.tensor(float(scored), device=self.device)) / self.ranks
        sums = torch.zeros(3, device=self.device)
        for weights in self._weights:
            weights.grad = None
        for number, each in enumerate(micro_batches, 1):
            steps, wanted, labels, query, indices = moved(each, self.device)
            with self._gradients(shared=number == len(micro_batches)):
                with autocast():
                    logits = self._runner(steps, None, wanted, indices).float()
                summed = functional.cross_entropy(
                    logits.flatten(0, 1), labels.flatten(), ignore_index=PAD, reduction="sum"
                )
                loss = summed / divisor
                loss.backward()
            sums += torch.stack([loss.detach(), ((logits.argmax(2) == labels) & query).sum(), query.sum()])
        nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        for optimizer, factor in self.optimizers.items():
            for group in optimizer.param_groups:
                group["lr"] = factor * rate
            optimizer.step()
        total, right, asked = self._total(sums).tolist()  # The one wait for the device.
        return total / self.ranks, right / asked

    def _gradients(self, shared: bool) -> contextlib.AbstractContextManager:
        if isinstance(self._runner, DistributedDataParallel) and not shared:
            return self._runner.no_sync()
        return contextlib.nullcontext()

    def _total(self, values: Tensor) -> Tensor:
        if self.ranks > 1:
            distributed.all_reduce(values)
        return values


def _optimizers(model: Policy) -> dict[torch.optim.Optimizer, float]:
    """Each with its rate, as a multiple of the schedule's. With `muon_rate`, Muon takes the blocks' matrices."""
    settings, optimizers = model.settings, dict[torch.optim.Optimizer, float]()
    rest = dict.fromkeys(model.parameters())
    if model.muon_rate:
        tables = {each.weight for each in model.modules() if isinstance(each, nn.Embedding)}
        matrices = {
            name: each for name, each in model.blocks.named_parameters() if each.ndim == 2 and each not in tables
        }
        groups = [{"params": [each], "parts": 3 if "qkv" in name else 1} for name, each in matrices.items()]
        if groups:
            optimizers[Muon(groups)] = model.muon_rate / settings.learning_rate
        for each in matrices.values():
            del rest[each]
    return optimizers | {torch.optim.AdamW(list(rest), betas=(0.9, 0.95), weight_decay=0.01, fused=True): 1.0}


def learning_rate(settings: ModelSettings, step: int) -> float:
    """A short linear rise, under a cosine from the first rate to the final one."""
    share = (1 + math.cos(math.pi * step / max(settings.steps - 1, 1))) / 2
    rate = settings.final_learning_rate + (settings.learning_rate - settings.final_learning_rate) * share
    return rate * min(1.0, (step + 1) / (_WARM_UP * settings.steps))


def snapshot_path(out: Path, updates: int) -> Path:
    return out.parent / "snapshots" / f"{out.name}-{updates}"


def spans_of(by_step: np.ndarray) -> list[np.ndarray]:
    """The updates that each point of a learning curve averages."""
    return np.array_split(by_step, min(_LOG_POINTS, len(by_step)))


def _curve(history: History) -> dict[str, list[float]]:
    spans = spans_of(np.array(history))
    loss, accuracy = np.array([span.mean(axis=0) for span in spans]).round(4).T.tolist()
    return {"step": np.cumsum([len(span) for span in spans]).tolist(), "loss": loss, "accuracy": accuracy}
