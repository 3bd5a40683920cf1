"""A network's weights on disk: when it is trained, and with its optimizers while it trains."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from unseen.errors import UnseenError
from unseen.files import atomic, checksum, write_json

Optimizers = Iterable[torch.optim.Optimizer]


def write_weights(folder: Path, model: torch.nn.Module, config: dict[str, Any]) -> None:
    with atomic(folder) as scratch:
        scratch.mkdir()
        (path := scratch / "model.safetensors").write_bytes(_serialized(model.state_dict()))
        write_json(scratch / "config.json", config | {"checksum": checksum(path)})


def read_weights(folder: Path, config: dict[str, Any]) -> dict[str, torch.Tensor]:
    """They must have the config's checksum, if its version has one, and be weights that training could give."""
    path = folder / "model.safetensors"
    try:
        weights, whole = load_file(path), config["version"] == 1 or checksum(path) == config.get("checksum")
    except (OSError, SafetensorError) as error:
        raise UnseenError(f"{path} is missing or damaged: {error}") from None
    matrices = [each for each in weights.values() if each.ndim > 1 and each.is_floating_point()]
    if not whole:
        cause = "its checksum is not the one in config.json"
    elif any(each.isnan().any() or each.isposinf().any() for each in weights.values()):
        cause = "it has weights that are not numbers"
    elif 2 * sum(not each.any() for each in matrices) > len(matrices):
        cause = "its weights are zero"
    else:
        return weights
    raise UnseenError(f"{path} is damaged: {cause}. Copy it again, or train the model again.")


def save_progress(path: Path, model: torch.nn.Module, optimizers: Optimizers, progress: Any) -> None:
    """All that a killed run needs to resume. `progress` is JSON."""
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for which, optimizer in enumerate(optimizers):
        for number, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"{which}.{number}/{name}": value for name, value in moments.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(_serialized(tensors, {"progress": json.dumps(progress)}))


def load_progress(path: Path, model: torch.nn.Module, optimizers: Optimizers) -> Any:
    """The progress that was saved; None if there is no whole state, and the run starts again."""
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


def _serialized(tensors: dict[str, torch.Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """Each is copied, since safetensors refuses tensors that share memory, as tied weights do."""
    copies = {name: each.to("cpu", memory_format=torch.contiguous_format, copy=True) for name, each in tensors.items()}
    return save(copies, metadata)
