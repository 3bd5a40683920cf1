"""Muon (Jordan et al. 2024): momentum, made nearly orthogonal before it is applied to a weight matrix."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _ITERATIONS = 0.95, 5
_QUINTIC = 3.4445, -4.775, 2.0315  # Jordan et al.'s coefficients.


class Muon(torch.optim.Optimizer):
    """It is in float32, since `torch.optim.Muon` works in bfloat16, which most CPUs emulate.

    A weight that is several matrices stacked, as queries, keys and values are, says so in its group's `parts`.
    """

    def __init__(self, groups: Sequence[dict]) -> None:
        super().__init__(groups, {"lr": 0.0, "parts": 1})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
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
