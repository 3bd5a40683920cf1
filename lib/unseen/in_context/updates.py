"""One update of a model, alone or as one of several ranks."""

import contextlib
from collections.abc import Sequence

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel

from unseen.config.schema import Recipe
from unseen.in_context.batches import IGNORED, MicroBatch, Shard
from unseen.in_context.models.paper import PaperModel
from unseen.in_context.models.transformer import Policy
from unseen.in_context.muon import Muon
from unseen.pipeline.devices import autocast, device, moved, without_denormals
from unseen.pipeline.jobs import current_compute


class Updater:
    """It moves `model` to the job's device."""

    def __init__(self, model: Policy) -> None:
        compute, self.device = current_compute(), device()
        self._weights = list(model.to(self.device).train().parameters())
        self._runner: nn.Module = model
        self._rates = _optimizers(model)
        self.optimizers = list(self._rates)
        self.share = Shard(tokens=compute.tokens_at_once)
        if compute.compile and isinstance(model, PaperModel):  # The others are small, and wait for their data.
            for block in model.blocks:
                block.compile(dynamic=True)
        if distributed.is_initialized():
            self.share = Shard(distributed.get_rank(), distributed.get_world_size(), compute.tokens_at_once)
            unused = not isinstance(model, PaperModel)  # Ours have weights that a batch may not reach.
            self._runner = DistributedDataParallel(model, find_unused_parameters=unused)

    @without_denormals()
    def learn(self, lessons: Sequence[MicroBatch], rate: float) -> tuple[float, float]:
        """Returns the whole batch's loss, and its accuracy on the last episode of each sequence."""
        scored = sum(int((lesson.labels != IGNORED).sum()) for lesson in lessons)
        # Each rank's gradient is scaled up, since DDP takes their mean.
        divisor = self._total(torch.tensor(float(scored), device=self.device)) / self.share.ranks
        sums = torch.zeros(3, device=self.device)
        for weights in self._weights:
            weights.grad = None
        for number, lesson in enumerate(lessons, 1):
            steps, wanted, labels, query, found = moved(lesson, self.device)
            with self._gradients(shared=number == len(lessons)):
                with autocast():
                    logits = self._runner(steps, None, wanted, found).float()
                loss = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="sum") / divisor
                loss.backward()
            sums += torch.stack([loss.detach(), ((logits.argmax(2) == labels) & query).sum(), query.sum()])
        nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        for optimizer, factor in self._rates.items():
            for group in optimizer.param_groups:
                group["lr"] = factor * rate
            optimizer.step()
        total, right, asked = self._total(sums).tolist()  # The one wait for the device.
        return total / self.share.ranks, right / asked

    def _gradients(self, shared: bool) -> contextlib.AbstractContextManager:
        quiet = isinstance(self._runner, DistributedDataParallel) and not shared
        return self._runner.no_sync() if quiet else contextlib.nullcontext()  # type: ignore[operator]

    def _total(self, values: Tensor) -> Tensor:
        if self.share.ranks > 1:
            distributed.all_reduce(values)
        return values


def _optimizers(model: Policy) -> dict[torch.optim.Optimizer, float]:
    """Each with its rate, as a multiple of the schedule's. With `muon_rate`, Muon takes the blocks' matrices."""
    settings, optimizers = model.settings, dict[torch.optim.Optimizer, float]()
    rest = dict.fromkeys(model.parameters())
    if isinstance(settings, Recipe) and settings.muon_rate:
        matrices = {name: each for name, each in model.blocks.named_parameters() if each.ndim == 2}
        groups = [{"params": [each], "parts": 3 if "qkv" in name else 1} for name, each in matrices.items()]
        optimizers[Muon(groups)] = settings.muon_rate / settings.learning_rate
        for each in matrices.values():
            del rest[each]
    return optimizers | {torch.optim.AdamW(list(rest), betas=(0.9, 0.95), weight_decay=0.01, fused=True): 1.0}
