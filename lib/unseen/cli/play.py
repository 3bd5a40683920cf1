"""`unseen collect`, `unseen train` and `unseen evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from unseen import api
from unseen.analysis.tables import require_ours, write_csv
from unseen.config.custom import is_agent
from unseen.envs.registration import family_of
from unseen.errors import UnseenError
from unseen.files import require_vacant, require_writable
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset
from unseen.in_context.play import COLUMNS
from unseen.in_context.scheduling import collect_all
from unseen.in_context.user_agent import UserAgent
from unseen.pipeline.executor.settings import Executor
from unseen.registry import task_named


def collect(
    task: str,
    levels: range,
    episodes: int,
    sticky: float,
    workers: int,
    out: Path,
    expert: str = "",
    detour_episodes: int = 0,
) -> None:
    """No key covers the code of a Gymnasium environment, so its episodes are always recorded anew, in one process."""
    if expert and not is_agent(expert):
        raise UnseenError(f"--expert should be a class of yours, as FILE.py:CLASS, or a function, not '{expert}'.")
    if family_of(task) == "Gymnasium":
        print(f"They are in {api.collect(task, levels, out, expert or None, episodes, detour_episodes, sticky)}.")
        return
    played = replace(task_named(task), expert=UserAgent(expert) if expert else None)
    played.require_expert()
    collect_all({out: Collection((played,), levels, episodes, detour_episodes, sticky)}, Executor(workers))
    verb, tried = "scored in" if played.shows_failures else "solved", len(levels) * (episodes + detour_episodes)
    print(f"The expert {verb} {len(Dataset(out.resolve()))} of {tried} episodes. They are in {out}.")


def train(datasets: list[Path], recipe: str, seed: int, changes: list[str], out: Path) -> None:
    require_vacant(out)
    require_writable(out if out.exists() else out.parent)
    settings = dict(map(_setting, changes))
    if any(is_agent(str(each)) for each in settings.values()):  # A class that cannot be saved must not train first.
        from unseen.in_context.checkpoints import require_restorable  # It needs torch.

        require_restorable(api.train(datasets, recipe, seed, **settings | {"steps": 0}))
    model = api.train(datasets, recipe, seed, **settings)
    print(f"The model is in {model.save(out)}.")


def _setting(text: str) -> tuple[str, Any]:
    """Its value is written as in params.yaml."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals and value) or key in ("dataset", "recipe", "seed"):
        raise UnseenError(f"--set should give a key of the recipe and its value, as in steps=500, not '{text}'.")
    try:
        return key, YAML(typ="safe", pure=True).load(value)
    except YAMLError:
        raise UnseenError(f"--set {key}: '{value}' is not a value that params.yaml could hold.") from None


def evaluate(
    agent: str,
    task: str,
    levels: range,
    episodes: int,
    sticky: float,
    shots: list[int],
    seed: int,
    out: Path,
    demonstrations: str = "same_level",
    dataset: Path | None = None,
    expert: str | None = None,
    step_limit: int | None = None,
    encoder: str | None = None,
    model: str | None = None,
) -> None:
    require_ours(out, COLUMNS)
    require_writable(out.resolve().parent)
    player = api.load_model(agent, encoder=encoder, model=model) if encoder or model else agent
    table = api.evaluate(
        player, task, levels, shots, episodes, sticky, demonstrations, seed, dataset, expert, step_limit
    )
    write_csv(out.resolve(), table)
    print(table.groupby("shots", as_index=False)[["return", "success", "steps"]].mean().round(3).to_string(index=False))
    print(f"A row for each episode is in {out}.")
