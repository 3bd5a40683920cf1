"""`unseen collect` and `unseen evaluate`."""

import sys
from pathlib import Path

import pandas as pd

from unseen.analysis.tables import write_csv
from unseen.config.custom import is_agent
from unseen.config.workspace import Executor, Workspace, find_root
from unseen.envs.procgen.games import is_procgen
from unseen.envs.tasks import check_task
from unseen.errors import UnseenError, suggest
from unseen.in_context import collection
from unseen.in_context.agents import BUILT_IN
from unseen.in_context.evaluation import COLUMNS, demonstrations_for, load_agent, score
from unseen.in_context.headline import layout as headline
from unseen.in_context.procgen import baselines
from unseen.in_context.procgen.study import layout as procgen
from unseen.pipeline.progress import Progress

_LEVELS_AT_ONCE = 20


def collect(task: str, levels: range, episodes: int, sticky: float, workers: int, out: Path) -> None:
    plan = collection.Collection((check_task(task),), (levels.start, levels.stop), episodes, 0, sticky)
    dataset, tried = collection.collect(plan, out, Executor(workers)), len(levels) * episodes
    verb = "scored in" if is_procgen(task) else "solved"
    print(f"The expert {verb} {len(dataset)} of {tried} episodes. They are in {out}.")


def evaluate(
    agent: str, task: str, levels: range, episodes: int, sticky: float, shots: list[int], seed: int, out: Path
) -> None:
    check_task(task)
    out.parent.mkdir(parents=True, exist_ok=True)
    source = _find_agent(agent, task, seed)
    name, player = load_agent(source, task)
    if isinstance(source, Path):
        _warn_if_seen(source, task, levels)
    reads_demonstrations = source not in ("random", "expert")
    rows, progress = [], Progress("evaluate", len(levels))
    for start in range(0, len(levels), _LEVELS_AT_ONCE):
        part = levels[start : start + _LEVELS_AT_ONCE]
        shown = demonstrations_for(task, part, max(shots) * reads_demonstrations, sticky, seed)
        for count in reversed(shots):  # The longest context first: if it does not fit, say so at once.
            first = {level: demonstrations[:count] for level, demonstrations in shown.items()}
            rows += [row | {"shots": count} for row in score(name, player, task, first, episodes, sticky, seed)]
        progress.update(start + len(part))
    progress.finish()
    table = pd.DataFrame(rows, columns=COLUMNS).sort_values(["shots", "level", "episode"])
    write_csv(out, table)
    print(table.groupby("shots", as_index=False)[["return", "success", "steps"]].mean().round(3).to_string(index=False))
    print(f"A row for each episode is in {out}.")


def _find_agent(agent: str, task: str, seed: int) -> str | Path:
    pixels = is_procgen(task)
    built_in, layout = ([*baselines.BUILT_IN, "expert"], procgen) if pixels else (list(BUILT_IN), headline)
    if agent in built_in or is_agent(agent):
        return agent
    if agent.lower().endswith(".py"):
        raise UnseenError(f"--agent: name the class too, as in {agent}:MyAgent.")
    path = Path(agent)
    if agent in layout.LEARNERS and not (path / "config.json").exists():
        trained = find_root() and layout.checkpoint_path(Workspace.open(), agent, seed)
        if not trained or not trained.exists():
            stage = "procgen_train" if pixels else "train"
            raise UnseenError(f"--agent: {agent} is not trained here for seed {seed}. Run `dvc repro {stage}`.")
        return trained
    if not path.exists():
        hint = suggest(agent, [*built_in, *layout.LEARNERS])
        raise UnseenError(f"--agent: '{agent}' is neither an agent for this task nor a checkpoint's folder. {hint}")
    return path.parent if path.name in ("config.json", "model.safetensors") else path


def _warn_if_seen(checkpoint: Path, task: str, levels: range) -> None:
    from unseen.in_context.checkpoints import read_config  # It needs torch.

    origin = read_config(checkpoint)["origin"].get("dataset", {})
    for data in filter(None, (part.get("params") for part in origin.get("parts", [origin]))):
        first, end = data["levels"]
        if task in data["tasks"] and levels.start < end and first < levels.stop:
            print(f"unseen: note: this model was trained on levels {first}:{end} of {task}.", file=sys.stderr)
