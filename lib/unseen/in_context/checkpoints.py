"""Checkpoints: a folder with the weights as safetensors, and a JSON config."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from unseen.errors import UnseenError, brief
from unseen.files import read_manifest
from unseen.in_context.model import Policy
from unseen.in_context.recipe import ModelSettings, Recipe
from unseen.in_context.user_model import UserModel
from unseen.in_context.weights import read_weights, write_weights

VERSION = 3  # Version 1 has no checksum. Up to version 2, the coordinates' weights are outside the encoder.
USERS = "custom"  # The architecture of a user's model.


def build_model(settings: ModelSettings, source: str = "") -> Policy:
    """A model with new weights. `source` is a user's FILE.py:CLASS, in place of the transformer's layers."""
    return UserModel(settings, source) if source and isinstance(settings, Recipe) else settings.build()


def save_checkpoint(path: Path, agent: str, model: Policy, origin: dict[str, Any], log: dict) -> None:
    config = {
        "format": "unseen-checkpoint",
        "version": VERSION,
        "agent": agent,
        "architecture": USERS if isinstance(model, UserModel) else model.settings.architecture,
        "settings": asdict(model.settings),
        "parameters": sum(weights.numel() for weights in model.parameters()),
        "origin": origin,
        "log": log,
    }
    write_weights(path, model, config)


def read_config(path: Path) -> dict[str, Any]:
    types = {"agent": str, "architecture": str, "settings": dict, "origin": dict}
    config = read_manifest(path / "config.json", "checkpoint", VERSION, **types)
    if not re.fullmatch(r"\w[\w.-]*", str(config["agent"])):  # It goes into tables, where "=" starts a formula.
        raise UnseenError(f"{path / 'config.json'}: an agent's name has only letters, digits and _.-")
    return config


def load_checkpoint(path: Path, kind: type[ModelSettings], source: str = "") -> Policy:
    """A checkpoint never chooses code to run: the caller says which `kind` of settings it has, and any user's class."""
    config = read_config(path)
    try:
        settings = kind(**config["settings"])
    except (TypeError, ValidationError) as error:
        raise UnseenError(f"{path / 'config.json'} does not describe a known model: {brief(error)}") from None
    weights, model = read_weights(path, config), build_model(settings, source)
    if config["version"] < 3:
        weights = {"state." * name.startswith("coordinates.") + name: each for name, each in weights.items()}
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        changed = f", or {source} has changed since it was trained" if source else ""
        raise UnseenError(f"{path / 'model.safetensors'} does not fit its config{changed}: {brief(error)}") from None
    return model.eval()
