"""Checkpoints: a folder with the weights as safetensors, and a JSON config."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from unseen.config.custom import find_root
from unseen.errors import UnseenError, brief
from unseen.extras.retriever.settings import RetrievalConfig
from unseen.extras.route_follower.settings import UnseenConfig
from unseen.extras.rules.settings import ObjectConfig
from unseen.files import atomic, checksum, read_manifest, write_json
from unseen.in_context.minihack.recipe import PaperConfig
from unseen.in_context.models.custom import CustomModel
from unseen.in_context.models.objects import ObjectModel
from unseen.in_context.models.paper import PaperModel
from unseen.in_context.models.retrieving import RetrievingModel
from unseen.in_context.models.transformer import Policy
from unseen.in_context.models.unseen import UnseenModel
from unseen.in_context.procgen.recipe import PixelConfig
from unseen.in_context.recipe import ModelConfig
from unseen.pipeline.workspace import Workspace

VERSION = 2  # Version 1 has no checksum.
_SETTINGS = {
    "paper": PaperConfig,
    "unseen": UnseenConfig,
    "paper_pixels": PixelConfig,
    "retrieving": RetrievalConfig,
    "custom": PaperConfig,
    "objects": ObjectConfig,
}


def build_model(settings: ModelConfig, source: str = "") -> Policy:
    """A model with new weights. `source` is a user's FILE.py:CLASS, in place of the transformer's layers."""
    if source:
        assert isinstance(settings, PaperConfig)
        return CustomModel(settings, source)
    if isinstance(settings, RetrievalConfig):
        return RetrievingModel(settings)
    if isinstance(settings, ObjectConfig):
        return ObjectModel(settings)
    if isinstance(settings, UnseenConfig):
        return UnseenModel(settings)
    assert isinstance(settings, PaperConfig | PixelConfig)
    return PaperModel(settings)


def save_checkpoint(path: Path, agent: str, model: Policy, origin: dict[str, Any], log: dict) -> None:
    config = {
        "format": "unseen-checkpoint",
        "version": VERSION,
        "agent": agent,
        "architecture": model.architecture,
        "settings": asdict(model.settings),
        "parameters": sum(weights.numel() for weights in model.parameters()),
        "origin": origin,
        "log": log,
    }
    with atomic(path) as scratch:
        write_weights(scratch, model, config)


def write_weights(folder: Path, model: torch.nn.Module, config: dict[str, Any]) -> None:
    folder.mkdir()
    (path := folder / "model.safetensors").write_bytes(_serialized(model.state_dict()))
    write_json(folder / "config.json", config | {"checksum": checksum(path)})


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


def read_config(path: Path) -> dict[str, Any]:
    types = {"agent": str, "architecture": str, "settings": dict, "origin": dict}
    config = read_manifest(path / "config.json", "checkpoint", VERSION, **types)
    if not re.fullmatch(r"\w[\w.-]*", str(config["agent"])):  # It goes into tables, where "=" starts a formula.
        raise UnseenError(f"{path / 'config.json'}: an agent's name has only letters, digits and _.-")
    return config


def load_checkpoint(path: Path, source: str = "") -> Policy:
    """A checkpoint never chooses code to run. A user's model is built from `source`, or else as params.yaml says."""
    config = read_config(path)
    if config["architecture"] == "custom" and not source:
        listed = Workspace.open().params.headline.models if find_root() else {}
        if not (source := listed.get(str(config["agent"]), "")):
            raise UnseenError(
                f"{path} holds the weights of a user's model, but not its code. Put its file in custom/, "
                f"and add {config['agent']}: FILE.py:CLASS to headline.models in params.yaml."
            )
    try:
        settings = _SETTINGS[config["architecture"]](**config["settings"])
    except (KeyError, TypeError, ValidationError) as error:
        raise UnseenError(f"{path / 'config.json'} does not describe a known model: {brief(error)}") from None
    weights, model = read_weights(path, config), build_model(settings, source)
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        changed = f", or {source} has changed since it was trained" if source else ""
        raise UnseenError(f"{path / 'model.safetensors'} does not fit its config{changed}: {brief(error)}") from None
    return model.eval()


Optimizers = Sequence[torch.optim.Optimizer]


def keep(path: Path, model: torch.nn.Module, optimizers: Optimizers, progress: Any) -> None:
    """`progress` is JSON."""
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for which, optimizer in enumerate(optimizers):
        for number, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"{which}.{number}/{name}": value for name, value in moments.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(_serialized(tensors, {"progress": json.dumps(progress)}))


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


def _serialized(tensors: dict[str, torch.Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """Each is copied, since safetensors refuses tensors that share memory, as tied weights do."""
    copies = {name: each.to("cpu", memory_format=torch.contiguous_format, copy=True) for name, each in tensors.items()}
    return save(copies, metadata)
