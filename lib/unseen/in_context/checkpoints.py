"""Checkpoints: a folder with the weights as safetensors, and a JSON config."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from unseen.config.schema import Learner, PaperLearner, PixelLearner, RetrievingLearner, UnseenLearner
from unseen.errors import UnseenError
from unseen.files import atomic, read_manifest, write_json
from unseen.in_context.models.paper import PaperModel
from unseen.in_context.models.retrieving import RetrievingModel
from unseen.in_context.models.transformer import Policy
from unseen.in_context.models.unseen import UnseenModel

VERSION = 1
_SETTINGS = {
    "paper": PaperLearner,
    "unseen": UnseenLearner,
    "paper_pixels": PixelLearner,
    "retrieving": RetrievingLearner,
}


def build_model(settings: Learner) -> Policy:
    if isinstance(settings, RetrievingLearner):
        return RetrievingModel(settings)
    if isinstance(settings, UnseenLearner):
        return UnseenModel(settings)
    assert isinstance(settings, PaperLearner | PixelLearner)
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
        (scratch / "model.safetensors").write_bytes(save(model.state_dict()))


def read_config(path: Path) -> dict[str, Any]:
    config = read_manifest(path / "config.json", "checkpoint", VERSION)
    if missing := {"agent", "architecture", "settings", "origin"} - set(config):
        raise UnseenError(f"{path / 'config.json'} is damaged: it lacks {', '.join(sorted(missing))}.")
    if not re.fullmatch(r"\w[\w.-]*", str(config["agent"])):  # It goes into tables, where "=" starts a formula.
        raise UnseenError(f"{path / 'config.json'}: an agent's name has only letters, digits and _.-")
    return config


def load_checkpoint(path: Path) -> Policy:
    config = read_config(path)
    try:
        model = build_model(_SETTINGS[config["architecture"]](**config["settings"]))
    except (KeyError, TypeError, ValidationError) as error:
        raise UnseenError(f"{path / 'config.json'} does not describe a known model: {error}") from None
    try:
        model.load_state_dict(load_file(path / "model.safetensors"))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UnseenError(f"{path / 'model.safetensors'} is missing or damaged: {error}") from None
    return model.eval()
