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

from unseen.config.schema import ModelConfig, PaperConfig, PixelConfig, RetrievalConfig, UnseenConfig
from unseen.config.workspace import Workspace, find_root
from unseen.errors import UnseenError
from unseen.files import atomic, read_manifest, write_json
from unseen.in_context.models.custom import CustomModel
from unseen.in_context.models.paper import PaperModel
from unseen.in_context.models.retrieving import RetrievingModel
from unseen.in_context.models.transformer import Policy
from unseen.in_context.models.unseen import UnseenModel

VERSION = 1
_SETTINGS = {
    "paper": PaperConfig,
    "unseen": UnseenConfig,
    "paper_pixels": PixelConfig,
    "retrieving": RetrievalConfig,
    "custom": PaperConfig,
}


def build_model(settings: ModelConfig, source: str = "") -> Policy:
    """A model with new weights. `source` is a user's FILE.py:CLASS, in place of the transformer's layers."""
    if source:
        assert isinstance(settings, PaperConfig)
        return CustomModel(settings, source)
    if isinstance(settings, RetrievalConfig):
        return RetrievingModel(settings)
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
        write_json(scratch / "config.json", config)
        (scratch / "model.safetensors").write_bytes(_serialized(model.state_dict()))


def read_config(path: Path) -> dict[str, Any]:
    config = read_manifest(path / "config.json", "checkpoint", VERSION)
    if missing := {"agent", "architecture", "settings", "origin"} - set(config):
        raise UnseenError(f"{path / 'config.json'} is damaged: it lacks {', '.join(sorted(missing))}.")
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
        raise UnseenError(f"{path / 'config.json'} does not describe a known model: {error}") from None
    model = build_model(settings, source)
    try:
        model.load_state_dict(load_file(path / "model.safetensors"))
    except (OSError, SafetensorError, RuntimeError) as error:
        changed = f", or {source} has changed since it was trained" if source else ""
        raise UnseenError(f"{path / 'model.safetensors'} is missing or damaged{changed}: {error}") from None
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
