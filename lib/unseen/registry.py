"""What each name stands for, in the core and in the extras: a task, a script, an architecture or a trained model.

Only the commands and the public functions look names up here. A run's spec holds the objects themselves.
"""

import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from unseen.config.custom import find_root
from unseen.config.loading import load_params
from unseen.envs.registration import family_of
from unseen.errors import UnseenError, suggest
from unseen.extras.retriever import scripts as retriever
from unseen.extras.retriever.settings import RetrieverSettings
from unseen.extras.route_follower.settings import RouteFollowerSettings
from unseen.extras.rules import scripts as rules
from unseen.extras.rules.recipe import ObjectSettings
from unseen.extras.rules.task import RuleTask
from unseen.files import atomic
from unseen.in_context.agents import BASELINES, Script
from unseen.in_context.dataset import Dataset
from unseen.in_context.gymnasium.recipe import GymnasiumRecipe
from unseen.in_context.gymnasium.task import GymnasiumTask
from unseen.in_context.minihack import scripts as minihack
from unseen.in_context.minihack.headline import CONTROLS
from unseen.in_context.minihack.recipe import GlyphRecipe
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.procgen.recipe import PixelRecipe
from unseen.in_context.procgen.task import ProcgenTask
from unseen.in_context.recipe import ModelSettings, Recipe
from unseen.in_context.task import Task
from unseen.pipeline.workspace import Workspace
from unseen.provenance import TEMPLATE

if TYPE_CHECKING:
    from unseen.in_context.decoding import TrainedModel
    from unseen.in_context.model import Policy
    from unseen.params import Params


class Family(NamedTuple):
    task: type[Task]
    scripts: Mapping[str, Script]
    models: Mapping[str, str]  # Each trained model's name, and how to train it.
    folders: tuple[str, ...]  # Of artifacts/. Each has a folder for a model, with one for each of its seeds.
    section: str  # Of params.yaml, with the recipes that `unseen.train` takes.


_ASKED = "Add `{}` to {}.also_trained in params.yaml, and run `dvc repro {}`"
FAMILIES = {
    "MiniHack": Family(
        MiniHackTask,
        minihack.SCRIPTS,
        {name: _ASKED.format(pair[0], "headline", "train") for pair in CONTROLS.items() for name in pair}
        | dict.fromkeys(("transformer", "transformer_single"), "Run `dvc repro train`"),
        ("train",),
        "headline",
    ),
    "Procgen": Family(
        ProcgenTask,
        BASELINES | retriever.SCRIPTS,
        dict.fromkeys(("transformer", "bc", "paper"), "Run `dvc repro procgen_train`")
        | {"unseen": "Run `dvc repro retriever`"},
        ("extras/retriever/train", "procgen/train"),
        "procgen",
    ),
    "rules": Family(
        RuleTask,
        rules.SCRIPTS,
        dict.fromkeys(("transformer", "transformer_plain"), "Run `dvc repro rules_inference`")
        | {"unseen": _ASKED.format("unseen", "rules", "rules")},
        ("rules/train",),
        "rules",
    ),
    "Gymnasium": Family(GymnasiumTask, BASELINES, {}, (), "headline"),
}
ARCHITECTURES = {
    kind.architecture: kind
    for kind in (GlyphRecipe, PixelRecipe, GymnasiumRecipe, RouteFollowerSettings, RetrieverSettings, ObjectSettings)
}
SHIPPED = {  # For a family's model, the folder of its seed 0.
    **{("MiniHack", name): name for name in ("transformer", "transformer_single", "unseen", "unseen_single")},
    ("rules", "transformer"): "rules_transformer",
}
SHIPPED_FOLDER = TEMPLATE / "checkpoints"
_MOST_BYTES = 1_500_000  # Of a shipped checkpoint.


def task_named(name: str) -> Task:
    (task := FAMILIES[family_of(name)].task(name)).check()
    return task


def trained_model(folder: Path) -> "TrainedModel":
    """The checkpoint in any folder. A user's model is built as params.yaml says, since a checkpoint chooses no code."""
    from unseen.in_context.checkpoints import USERS, read_config  # These need torch.
    from unseen.in_context.decoding import TrainedModel

    config = read_config(folder)
    if config["architecture"] in ARCHITECTURES:
        return TrainedModel(folder, ARCHITECTURES[config["architecture"]])
    if config["architecture"] != USERS:
        raise UnseenError(f"{folder / 'config.json'} does not describe a known model: {config['architecture']!r}.")
    if not (source := _users_models().get(config["agent"])):
        raise UnseenError(
            f"{folder} holds the weights of a user's model, but not its code. Put its file in custom/, "
            f"and add {config['agent']}: FILE.py:CLASS to headline.models in params.yaml."
        )
    return TrainedModel(folder, GlyphRecipe, source)


def model_in(folder: Path, layers: type | None = None, encoder: type | None = None) -> "Policy":
    """As `trained_model`, with the user's classes that the checkpoint was trained with."""
    from unseen.in_context.checkpoints import USERS, load_checkpoint, read_config  # These need torch.

    if layers and read_config(folder)["architecture"] == USERS:
        return load_checkpoint(folder, GlyphRecipe, layers)
    stored = trained_model(folder)
    return load_checkpoint(folder, stored.kind, layers or stored.source, encoder)


def current_params() -> "Params":
    """The workspace's, or outside one those of a new workspace."""
    return Workspace.open().params if find_root() else load_params(TEMPLATE / "params.yaml", "laptop")


def recipe_for(name: str, datasets: Sequence[Dataset], params: "Params") -> ModelSettings:
    """The settings that params.yaml has under that name for the datasets' game."""
    spaces = {task: each for dataset in datasets for task, each in dataset.origin.get("spaces", {}).items()}
    family = "Gymnasium" if spaces else family_of(datasets[0].tasks[0])
    section, kind = getattr(params, FAMILIES[family].section), Recipe if spaces else ModelSettings
    recipes = {key: each for key, each in vars(section).items() if isinstance(each, kind)}
    if name not in recipes:
        raise UnseenError(f"there is no recipe '{name}' for {family}. {suggest(name, recipes)}")
    return GymnasiumRecipe.like(getattr(section, name), spaces) if spaces else recipes[name]


def trained_names(family: str) -> dict[str, str]:
    """Each with the advice on how to train it."""
    own = _users_models() if family == "MiniHack" else {}
    return {**FAMILIES[family].models, **dict.fromkeys(own, "Run `dvc repro train`")}


def is_trained_name(name: str) -> bool:
    """Whether it names a model of any family. One that has no checkpoint at all is an error."""
    advice = {family: names[name] for family in FAMILIES if name in (names := trained_names(family))}
    if advice and not any((family, name) in SHIPPED or _checkpoints(family, name) for family in advice):
        raise UnseenError(f"{name} is not trained here. " + " ".join(f"{advice[each]} for {each}." for each in advice))
    return bool(advice)


def checkpoint_for(family: str, name: str, seed: int | None = None) -> Path:
    """The workspace's checkpoint of that seed, or of its lowest. Until it has one, the shipped one plays."""
    if name not in (advice := trained_names(family)):
        choices = [*FAMILIES[family].scripts, *(advice or ["a model from `unseen.train`"])]
        raise UnseenError(f"{name} does not play {family}. Choose from: {', '.join(choices)}.")
    if (own := _checkpoints(family, name)) and (seed is None or seed in own):
        return own[min(own) if seed is None else seed]
    if own or (family, name) not in SHIPPED:
        raise UnseenError(f"{name} is not trained here{f' for seed {seed}' * (seed is not None)}. {advice[name]}.")
    if seed is not None:
        print(f"unseen: note: playing the shipped {name}, which was trained with seed 0.", file=sys.stderr)
    return SHIPPED_FOLDER / SHIPPED[family, name]


def ship(folder: Path = SHIPPED_FOLDER) -> None:
    """Replace each shipped checkpoint that the workspace has trained. `make checkpoints` calls it."""
    params, sources = Workspace.open().params, {}
    for (family, name), shipped in SHIPPED.items():
        if source := _checkpoints(family, name).get(0):
            section = getattr(params, FAMILIES[family].section)
            if trained_model(source).load().settings != getattr(section, name.removesuffix("_single")):
                raise UnseenError(f"{source} has other settings than params.yaml. {FAMILIES[family].models[name]}.")
            if (size := sum(path.stat().st_size for path in source.iterdir())) > _MOST_BYTES:
                raise UnseenError(f"{source} takes {size:,} bytes, and at most {_MOST_BYTES:,} may ship.")
            sources[shipped] = source
    if not sources:
        raise UnseenError("no model that ships is trained here. Run `dvc repro train` or `dvc repro rules_inference`.")
    for name, source in sources.items():
        with atomic(folder / name) as scratch:
            shutil.copytree(source, scratch, copy_function=shutil.copyfile)
    print(f"Copied {', '.join(sorted(sources))} to {folder}.")


def _users_models() -> dict[str, str]:
    return Workspace.open().params.headline.models if find_root() else {}


def _checkpoints(family: str, name: str) -> dict[int, Path]:
    """The workspace's own, by seed."""
    if (root := find_root()) is None:
        return {}
    found = (
        path for each in reversed(FAMILIES[family].folders) for path in root.glob(f"artifacts/{each}/{name}/seed-*")
    )
    return {int(seed): path for path in found if (seed := path.name.removeprefix("seed-")).isdecimal()}
