"""Which checkpoint a trained model's name stands for: the workspace's own, or else the one that ships with us."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from unseen.config.custom import find_root
from unseen.errors import UnseenError
from unseen.files import atomic, files_in
from unseen.in_context import headline
from unseen.in_context.procgen import experiment as procgen
from unseen.in_context.rules import layout as rules
from unseen.pipeline.workspace import Workspace
from unseen.provenance import TEMPLATE

# The stage that trains the named models of each kind of game.
STAGES = {"MiniHack": "train", "Procgen": "procgen_train", "rules": "rules_inference"}
SHIPPED = ("transformer", "transformer_single", "unseen", "unseen_single")  # `paper` and `single` are 1 MB each.
SHIPPED_FOLDER = TEMPLATE / "checkpoints"
_SHIPPED_SEED, _MOST_BYTES = 0, 2_000_000


def trained_names(kind: str) -> Sequence[str]:
    if kind == "Procgen":
        return procgen.TRAINED
    if kind == "rules":
        return rules.MODELS
    if find_root():
        return headline.trained_agents(Workspace.open().params.headline)
    return (*headline.CONTROLS, *headline.CONTROLS.values())


def is_trained_name(name: str) -> bool:
    """Whether it names a model of either study. One that has no checkpoint at all is an error."""
    kinds = [kind for kind in STAGES if name in trained_names(kind)]
    if kinds and not any(_own(kind, name) or _shipped(kind, name) for kind in kinds):
        advice = ", or ".join(f"`dvc repro {STAGES[kind]}` for {kind}" for kind in kinds)
        raise UnseenError(f"{name} is not trained here. Run {advice}.")
    return bool(kinds)


def checkpoint_for(kind: str, name: str, seed: int) -> Path:
    """The workspace's checkpoint of that seed. Until it has trained the model, the shipped one serves every seed."""
    if seed in (own := _own(kind, name)):
        return own[seed]
    if own or not (shipped := _shipped(kind, name)):
        raise UnseenError(f"{name} is not trained here for seed {seed}. Run `dvc repro {STAGES[kind]}`.")
    print(f"unseen: note: playing the shipped {name}, which was trained with seed {_SHIPPED_SEED}.", file=sys.stderr)
    return shipped


def first_checkpoint(name: str) -> Path:
    """A headline model to look at: the workspace's own of the lowest seed, or else the shipped one."""
    if own := _own("MiniHack", name):
        return own[min(own)]
    if not (shipped := _shipped("MiniHack", name)):
        raise UnseenError(f"{name} is not trained here. Run `dvc repro train`, or choose from: {', '.join(SHIPPED)}.")
    return shipped


def ship(folder: Path = SHIPPED_FOLDER) -> None:
    """Replace the shipped checkpoints with the workspace's, byte for byte. `make checkpoints` calls it."""
    from unseen.in_context.checkpoints import load_checkpoint  # It needs torch.

    workspace = Workspace.open()
    with atomic(folder) as scratch:
        for name in SHIPPED:
            source = headline.checkpoint_path(workspace, name, _SHIPPED_SEED)
            if load_checkpoint(source).settings != getattr(workspace.params.headline, name.removesuffix("_single")):
                raise UnseenError(f"{source} has other settings than params.yaml. Run `dvc repro train`.")
            shutil.copytree(source, scratch / name, copy_function=shutil.copyfile)
        if (size := sum(path.stat().st_size for path in files_in(scratch))) > _MOST_BYTES:
            raise UnseenError(f"the checkpoints take {size:,} bytes, and at most {_MOST_BYTES:,} may ship.")
    print(f"Copied {len(SHIPPED)} checkpoints, {size:,} bytes in all, to {folder}.")


def _own(kind: str, name: str) -> dict[int, Path]:
    """The workspace's checkpoints of a model, by seed."""
    if not find_root():
        return {}
    part = {"MiniHack": headline, "Procgen": procgen, "rules": rules}[kind]
    folders = part.checkpoint_path(Workspace.open(), name, 0).parent.glob("seed-*")
    return {int(seed): path for path in folders if (seed := path.name.removeprefix("seed-")).isdecimal()}


def _shipped(kind: str, name: str) -> Path | None:
    return SHIPPED_FOLDER / name if kind == "MiniHack" and name in SHIPPED else None
