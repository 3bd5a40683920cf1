"""The state from which a killed training run goes on."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from unseen.files import atomic

Optimizers = Sequence[torch.optim.Optimizer]


def keep(path: Path, model: torch.nn.Module, optimizers: Optimizers, progress: Any) -> None:
    """`progress` is JSON."""
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for which, optimizer in enumerate(optimizers):
        for number, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"{which}.{number}/{name}": value for name, value in moments.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(
            save({name: each.cpu() for name, each in tensors.items()}, {"progress": json.dumps(progress)})
        )


def resume(path: Path, model: torch.nn.Module, optimizers: Optimizers) -> Any:
    """The progress that was kept; None if there is no whole state, and the run starts again."""
    groups: dict[str, dict[str, torch.Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            progress = json.loads(file.metadata()["progress"])
            for key in file.keys():  # noqa: SIM118
                group, name = key.split("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
    except (FileNotFoundError, SafetensorError):
        return None
    model.load_state_dict(groups.pop("model"))
    for which, optimizer in enumerate(optimizers):
        moments = {int(key.split(".")[1]): group for key, group in groups.items() if key.startswith(f"{which}.")}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return progress
