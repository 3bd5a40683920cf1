"""Checkpoints: a folder with the weights as safetensors, and a JSON config."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from pydantic import ValidationError
from torch import nn

from unseen.errors import UnseenError, brief
from unseen.files import filling, is_vacant, read_manifest, require_vacant
from unseen.in_context.recipe import ModelSettings, Recipe
from unseen.in_context.weights import read_weights, write_weights

if TYPE_CHECKING:
    from unseen.in_context.model import Policy

VERSION = 3  # Version 1 has no checksum. Up to version 2, the coordinates' weights are outside the encoder.
USERS = "custom"  # The architecture of a user's model that params.yaml names.
_FILES = {"config.json", "model.safetensors"}
_HOOKS = ("_forward_hooks", "_forward_pre_hooks")
_NOT_OF_A_MODEL = {*vars(nn.Module()), "about"}


def build_model(settings: ModelSettings, source: str | type = "", encoder: type | None = None) -> "Policy":
    """A model with new weights. `source` is a user's class or FILE.py:CLASS, in place of the transformer's layers."""
    if isinstance(settings, Recipe):
        return settings.build(source, encoder)
    if isinstance(source, type) or encoder:
        raise UnseenError("a hand-designed model takes no `encoder` or `model` of yours. Choose another recipe.")
    return settings.build()


def save_model(path: Path, model: "Policy") -> Path:
    """As `Policy.save`. A user's classes are described, so that loading can tell whether it was given the same."""
    require_restorable(model)
    more: dict[str, Any] = {"architecture": model.settings.architecture, "classes": _described_classes(model)}
    if is_vacant(path):
        with filling(path) as scratch:
            save_checkpoint(scratch, model=model, **model.about, **more)
        return path
    if not path.is_dir() or {each.name for each in path.iterdir()} != _FILES:
        require_vacant(path)
    read_config(path)  # Hugging Face's models have files of the same names.
    save_checkpoint(path.resolve(), model=model, **model.about, **more)
    return path


def require_restorable(model: "Policy") -> None:
    """Build it again as loading would, and compare the two, module by module."""
    with torch.random.fork_rng(devices=[]):
        twin = build_model(model.settings, model.classes.get("model", ""), model.classes.get("encoder"))
    weights, expected = model.state_dict(), twin.state_dict()
    fitting = {name: each for name, each in weights.items() if name in expected and each.shape == expected[name].shape}
    twin.load_state_dict(fitting, strict=False)
    ours, loaded = dict(_outline(model)), dict(_outline(twin))
    for name in ours | loaded:
        if name not in ours or name not in loaded or not _is_same(ours[name], loaded[name]):
            raise UnseenError(
                f"this model cannot be saved, since `{name}` is not as its recipe builds it, and would not load as it "
                "is now. Give the change to `unseen.train` as a class of your own, with `encoder=` or `model=`. "
                "Such a class keeps any other tensor with `register_buffer`."
            )


def _outline(model: nn.Module) -> Iterator[tuple[str, Any]]:
    """Each module's class, hooks, attributes and tensors."""
    for place, module in model.named_modules(prefix="model", remove_duplicate=False):
        yield place, type(module)
        yield from ((f"{place}.{name}", len(getattr(module, name))) for name in _HOOKS)
        own = {name: each for name, each in vars(module).items() if name not in _NOT_OF_A_MODEL}
        own |= dict(module.named_parameters(recurse=False)) | dict(module.named_buffers(recurse=False))
        yield from ((f"{place}.{name}", each) for name, each in own.items())


def _is_same(one: Any, other: Any) -> bool:
    """An object that cannot be compared by value counts by its class, and a function by its code."""
    if type(one) is not type(other):
        return False
    if isinstance(one, torch.Tensor):
        return one.dtype == other.dtype and torch.equal(one.cpu(), other)
    if isinstance(one, np.ndarray | np.generic):
        return np.array_equal(one, other)
    if isinstance(one, functools.partial):
        return _is_same([one.func, one.args, one.keywords], [other.func, other.args, other.keywords])
    if isinstance(one, Mapping):
        return _is_same(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_is_same, one, other))
    if hasattr(one, "__code__"):
        return bool(one.__code__ == other.__code__)
    if is_dataclass(one) or hasattr(one, "__name__") or isinstance(one, int | float | str | slice | set):
        return bool(one == other)
    return True


def _described_classes(model: "Policy") -> dict[str, str]:
    places = {"encoder": "state.network", "model": "blocks.0"}
    return {role: repr(model.get_submodule(places[role])) for role in model.classes}


def save_checkpoint(path: Path, agent: str, model: "Policy", origin: dict[str, Any], log: dict, **more: Any) -> None:
    config = {
        "format": "unseen-checkpoint",
        "version": VERSION,
        "agent": agent,
        "architecture": USERS if "model" in model.classes else model.settings.architecture,
        "settings": asdict(model.settings),
        "parameters": sum(weights.numel() for weights in model.parameters()),
        "origin": origin,
        "log": log,
    }
    write_weights(path, model, config | more)


def read_config(path: Path) -> dict[str, Any]:
    types = {"agent": str, "architecture": str, "settings": dict, "origin": dict, "classes": dict[str, str] | None}
    config = read_manifest(path / "config.json", "checkpoint", VERSION, **types)
    if not re.fullmatch(r"\w[\w.-]*", str(config["agent"])):  # It goes into tables, where "=" starts a formula.
        raise UnseenError(f"{path / 'config.json'}: an agent's name has only letters, digits and _.-")
    return config


def load_checkpoint(
    path: Path, kind: type[ModelSettings], source: str | type = "", encoder: type | None = None
) -> "Policy":
    """A checkpoint never chooses code to run: the caller says which `kind` of settings it has, and any user's class."""
    config = read_config(path)
    try:
        settings = kind(**config["settings"])
    except (TypeError, ValidationError) as error:
        raise UnseenError(f"{path / 'config.json'} does not describe a known model: {brief(error)}") from None
    weights, model = read_weights(path, config), build_model(settings, source, encoder)
    if config["architecture"] != USERS:
        _require_classes(path, config.get("classes") or {}, _described_classes(model))
    if config["version"] < 3:
        weights = {"state." * name.startswith("coordinates.") + name: each for name, each in weights.items()}
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        changed = f", or {source} has changed since it was trained" if source else ""
        raise UnseenError(f"{path / 'model.safetensors'} does not fit its config{changed}: {brief(error)}") from None
    model.about = {"agent": config["agent"], "origin": config["origin"], "log": config.get("log", {})}
    return model.eval()


def _require_classes(path: Path, saved: dict[str, str], given: dict[str, str]) -> None:
    for role in saved | given:
        if role not in given:
            raise UnseenError(
                f"{path} holds the weights of your own {role}, but not its code. "
                f"Give the class too, as in unseen.load_model(folder, {role}={saved[role].partition('(')[0]})."
            )
        if given[role] != saved.get(role):
            was, now = (" ".join(each.get(role, "the recipe's own").split()) for each in (saved, given))
            raise UnseenError(f"{path} was saved with the {role} {was}, which is not {now}.")
