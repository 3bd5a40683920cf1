"""The device and the precision of the running job."""

import contextlib
from collections.abc import Iterator
from typing import TypeVar

import torch
from torch.utils._pytree import tree_map_only

from unseen.errors import UnseenError
from unseen.pipeline.jobs import current_compute, current_worker, local_gpus

_Tensors = TypeVar("_Tensors")


def device() -> torch.device:
    """The processes of a machine take its GPUs in turn."""
    compute = current_compute()
    if gpus := local_gpus(compute):
        torch.cuda.set_device(index := current_worker() % gpus)
        torch.backends.cuda.enable_cudnn_sdp(False)  # It plans again for each new length. The other kernels do not.
        return torch.device("cuda", index)
    if compute.device == "cuda":
        raise UnseenError(
            f"params.yaml: compute.device is cuda, and PyTorch {torch.__version__} finds no GPU. "
            "Set it to auto, or run `make setup TORCH_BUILD=cuda`."
        )
    return torch.device("cpu")


def precision(language_model: bool = False) -> str:
    """`auto` is bfloat16 on a GPU that has it. So it is for a language model on such a CPU, at thrice the speed."""
    if (chosen := current_compute().precision) != "auto":
        return chosen
    if device().type == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(False) else "float32"
    return "bfloat16" if language_model and torch.cpu._is_avx512_bf16_supported() else "float32"


def autocast() -> torch.autocast:
    """Products in bfloat16, if that is the precision. Weights stay float32."""
    kind = "cuda" if device().type == "cuda" else "cpu"
    return torch.autocast(kind, torch.bfloat16, enabled=precision() == "bfloat16")


@contextlib.contextmanager
def without_denormals() -> Iterator[None]:
    """Sharp attention gives weights below 1e-38, which a CPU multiplies many times as slowly. They count as 0."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def moved(value: _Tensors, to: torch.device) -> _Tensors:
    """A tensor, or nested tuples and dicts of them, on a GPU. From pinned memory the copy overlaps with other work."""
    if to.type == "cpu":
        return value
    return tree_map_only(torch.Tensor, lambda each: each.to(to, non_blocking=True), value)


def wait_for_device() -> None:
    """Before a clock is read."""
    if device().type == "cuda":
        torch.cuda.synchronize()
