"""One update of a model, alone or as one of several ranks, and the optimizers that make it."""

import contextlib
from collections.abc import Sequence

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel

from unseen.extras.rules.settings import ObjectConfig
from unseen.in_context.batches import IGNORED, MicroBatch, Shard
from unseen.in_context.models.transformer import Policy
from unseen.in_context.recipe import Recipe
from unseen.pipeline.devices import autocast, device, moved, without_denormals
from unseen.pipeline.jobs import current_compute

_MOMENTUM, _ITERATIONS = 0.95, 5
_QUINTIC = 3.4445, -4.775, 2.0315  # Jordan et al.'s coefficients.


class Updater:
    """It moves `model` to the job's device."""

    def __init__(self, model: Policy) -> None:
        compute, self.device = current_compute(), device()
        self._weights = list(model.to(self.device).train().parameters())
        self._runner: nn.Module = model
        self._rates = _optimizers(model)
        self.optimizers = list(self._rates)
        self.shard = Shard(tokens=compute.tokens_at_once)
        plain = model.architecture in ("paper", "paper_pixels")
        if compute.compile and plain:  # The others are small and wait for their data, or are the user's.
            torch.compiler.reset()  # A model needs up to five graphs, and after eight a process compiles no more.
            for block in model.blocks:
                block.compile(dynamic=True)
        if distributed.is_initialized():
            self.shard = Shard(distributed.get_rank(), distributed.get_world_size(), compute.tokens_at_once)
            unused = not plain  # The others may have weights that a batch does not reach.
            self._runner = DistributedDataParallel(model, find_unused_parameters=unused)

    @without_denormals()
    def learn(self, micro_batches: Sequence[MicroBatch], rate: float) -> tuple[float, float]:
        """Returns the whole batch's loss, and its accuracy on the last episode of each sequence."""
        scored = sum(int((each.labels != IGNORED).sum()) for each in micro_batches)
        # Each rank's gradient is scaled up, since DDP takes their mean.
        divisor = self._total(torch.tensor(float(scored), device=self.device)) / self.shard.ranks
        sums = torch.zeros(3, device=self.device)
        for weights in self._weights:
            weights.grad = None
        for number, each in enumerate(micro_batches, 1):
            steps, wanted, labels, query, found = moved(each, self.device)
            with self._gradients(shared=number == len(micro_batches)):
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
        return total / self.shard.ranks, right / asked

    def _gradients(self, shared: bool) -> contextlib.AbstractContextManager:
        quiet = isinstance(self._runner, DistributedDataParallel) and not shared
        return self._runner.no_sync() if quiet else contextlib.nullcontext()  # type: ignore[operator]

    def _total(self, values: Tensor) -> Tensor:
        if self.shard.ranks > 1:
            distributed.all_reduce(values)
        return values


def _optimizers(model: Policy) -> dict[torch.optim.Optimizer, float]:
    """Each with its rate, as a multiple of the schedule's. With `muon_rate`, Muon takes the blocks' matrices."""
    settings, optimizers = model.settings, dict[torch.optim.Optimizer, float]()
    rest = dict.fromkeys(model.parameters())
    if isinstance(settings, Recipe | ObjectConfig) and settings.muon_rate:
        tables = {each.weight for each in model.modules() if isinstance(each, nn.Embedding)}
        matrices = {
            name: each for name, each in model.blocks.named_parameters() if each.ndim == 2 and each not in tables
        }
        groups = [{"params": [each], "parts": 3 if "qkv" in name else 1} for name, each in matrices.items()]
        if groups:
            optimizers[Muon(groups)] = settings.muon_rate / settings.learning_rate
        for each in matrices.values():
            del rest[each]
    return optimizers | {torch.optim.AdamW(list(rest), betas=(0.9, 0.95), weight_decay=0.01, fused=True): 1.0}


class Muon(torch.optim.Optimizer):
    """Muon (Jordan et al. 2024): momentum, made nearly orthogonal before it is applied to a weight matrix.

    It is in float32, since `torch.optim.Muon` works in bfloat16, which most CPUs emulate.
    A weight that is several matrices stacked, as queries, keys and values are, says so in its group's `parts`.
    """

    def __init__(self, groups: Sequence[dict]) -> None:
        super().__init__(groups, {"lr": 0.0, "parts": 1})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        by_shape: dict[torch.Size, list[tuple[Tensor, Tensor, float]]] = {}
        for group in self.param_groups:
            for weight in (each for each in group["params"] if each.grad is not None):
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                update = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
                for part, change in zip(weight.chunk(group["parts"]), update.chunk(group["parts"]), strict=True):
                    rate = group["lr"] * max(1, len(part) / part.shape[1]) ** 0.5
                    part, change = (part.T, change.T) if len(part) > part.shape[1] else (part, change)
                    by_shape.setdefault(part.shape, []).append((part, change, rate))
        for members in by_shape.values():
            parts, changes, rates = zip(*members, strict=True)
            for part, change, rate in zip(parts, orthogonalized(torch.stack(changes)), rates, strict=True):
                part.sub_(change, alpha=rate)


def orthogonalized(x: Tensor) -> Tensor:
    """A batch of wide matrices, with their singular values brought near 1 by Newton–Schulz iteration."""
    first, second, third = _QUINTIC
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=second, alpha=third), x, beta=first)
    return x
