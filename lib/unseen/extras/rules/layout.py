"""Where the study of hidden rules keeps its files. It imports no model."""

from pathlib import Path

from unseen.pipeline.workspace import Workspace

MODELS = ("transformer", "unseen")


def shared_path(workspace: Workspace, *parts: str) -> Path:
    """For datasets and runs under their keys. It is outside DVC's view, since several stages write here."""
    return workspace.artifacts.joinpath("rules", "shared", *parts)


def checkpoint_path(workspace: Workspace, agent: str, seed: int) -> Path:
    """The copy of a model that was trained on every kind, which `unseen evaluate` finds by its name."""
    return workspace.artifacts / "rules" / "train" / agent / f"seed-{seed}"
