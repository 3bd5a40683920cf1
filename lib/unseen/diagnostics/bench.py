"""`unseen bench`: our speed beside a peer's, both measured in this run."""

import functools
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from unseen.analysis.benchmarks import Row, not_run
from unseen.analysis.tables import read_table, require_ours, write_csv, write_table
from unseen.config.custom import find_root
from unseen.config.loading import load_params
from unseen.config.seeds import generator
from unseen.diagnostics import bench_in_context as in_context
from unseen.diagnostics.bench_text import coverage, engine_rates, finetuning_rates, step_times, training_rates
from unseen.envs.downloads import Pinned
from unseen.envs.jericho.stock import has_tagger
from unseen.envs.jericho.stories import FILES, HELD_OUT, STORIES
from unseen.envs.twc.benchmark import BENCHMARK
from unseen.envs.twc.generator import generate_game, items
from unseen.errors import UnseenError, suggest
from unseen.files import write_text
from unseen.params import Params
from unseen.pipeline.costs import machine
from unseen.pipeline.workspace import Workspace
from unseen.provenance import TEMPLATE
from unseen.text.batching import rounds_to_bfloat16
from unseen.text.inputs import cache_path

_NO_STORIES = not_run("`unseen data jericho` gets the stories")
_step_times = functools.cache(step_times)


def bench(names: list[str], out: Path | None) -> None:
    """Without `out`, a workspace's bench.csv takes the new rows, and keeps its others."""
    at_paper_sizes: dict[str, Callable[[Params, Path], Row]] = {
        "train_step": in_context.train_step,
        "dense_step": functools.partial(in_context.train_step, padded=False),
        "largest_step": in_context.largest_step,
        "gpu_step": in_context.gpu_step,
        "gpu_arithmetic": in_context.gpu_arithmetic,
        "rollout": in_context.rollout,
    }
    known: dict[str, Callable[[Params, Path], Row]] = {
        "transformer_step": in_context.transformer_step,
        **at_paper_sizes,
        "collect": in_context.collect_cores,
        "collect_scaling": in_context.collect_scaling,
        "memory_scaling": in_context.memory_scaling,
        "twc_training": functools.partial(_twc, training_rates),
        "twc_engine": functools.partial(_twc, engine_rates),
        "twc_finetuning": _finetuning,
        **{f"jericho_{cache}": functools.partial(_valid_actions, cache) for cache in ("cold", "warm")},
        "jericho_step": _step,
        **{
            f"jericho_coverage_{Path(name).stem}": functools.partial(_coverage, stories, name)
            for stories in (STORIES, HELD_OUT)
            for name in stories.checksums
        },
    }
    chosen, rows = [] if names else list(known), {}
    for name in names:
        if not (meant := [name] if name in known else [each for each in known if each.startswith(f"{name}_")]):
            raise UnseenError(f"unknown benchmark '{name}'. {suggest(name, known)}")
        chosen += meant
    if out:
        require_ours(out, _table({"": _NO_STORIES}).columns.tolist())
    workspace = Workspace.open() if find_root() and not out else None
    laptop, paper = (load_params(TEMPLATE / "params.yaml", profile) for profile in ("laptop", "paper"))
    with tempfile.TemporaryDirectory() as scratch:
        for name in dict.fromkeys(chosen):
            print(f"{name}: measuring", flush=True)
            rows[name] = known[name](paper if name in at_paper_sizes else laptop, Path(scratch))
            if workspace:
                _store(workspace, _table({name: rows[name]}), list(known))
    print(_table(rows).drop(columns="machine").round(4).to_string(index=False))
    if out:
        write_csv(out.resolve(), _table(rows))


def _table(rows: dict[str, Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows.values()).assign(machine=machine())
    table.insert(0, "name", list(rows))
    table.insert(3, "ratio", table["ours"] / table["peer"])
    return table


def _store(workspace: Workspace, new: pd.DataFrame, order: list[str]) -> None:
    path = workspace.table("bench")
    table = pd.concat([read_table(path), new] if path.exists() else [new], ignore_index=True)
    # A benchmark that could not run, or ran on our own games, does not replace one that ran on the real thing.
    standing = table["ours"].notna() * (2 - table["games"].eq("generated"))
    table = table.loc[standing.sort_values(kind="stable").index].drop_duplicates("name", keep="last")
    table = table.sort_values("name", key=lambda names: names.map({name: place for place, name in enumerate(order)}))
    write_table(path, table.assign(seed=0), "laptop")


def _twc(measure: Callable[..., tuple[float, float]], params: Params, scratch: Path) -> Row:
    if folder := _imported(BENCHMARK):
        games, paths = "benchmark", sorted(folder.glob("medium/train/tw-*.json"))
    else:
        games, paths = "generated", [scratch / f"{number}.json" for number in range(5)]
        for number, path in enumerate(paths):
            write_text(path, json.dumps(generate_game("medium", items(False), generator("bench", number))))
    return Row(*measure(paths, params.twc.models["minilm"], params.twc), "steps a second", games)


def _finetuning(params: Params, scratch: Path) -> Row:
    note = f"MiniLM; ours multiplies in {'bfloat16' if rounds_to_bfloat16() else 'float32'}, and the peer in float32"
    return _twc(finetuning_rates, params, scratch)._replace(unit="updates a second", note=note)


def _valid_actions(cache: str, params: Params, scratch: Path) -> Row:
    if not (folder := _imported(STORIES)):
        return _NO_STORIES
    times = _step_times(folder / FILES["zork1"], params.jericho)[cache]
    return Row(1 / times.actions, 1 / times.stock, "states a second", "zork1", _nouns())


def _step(params: Params, scratch: Path) -> Row:
    if not (folder := _imported(STORIES)):
        return _NO_STORIES
    cold, warm = _step_times(folder / FILES["zork1"], params.jericho).values()
    note = f"a second run, with the first one's answers; {1000 * warm.actions:.2f} ms of it goes on valid actions"
    note += f"; the first takes {1000 * cold.whole:.2f} ms; the peer is the same agent with stock's valid actions"
    return Row(1000 * warm.whole, 1000 * (warm.whole - warm.actions + warm.stock), "ms a step", "zork1", note)


def _coverage(stories: Pinned, name: str, params: Params, scratch: Path) -> Row:
    if not (folder := _imported(stories)):
        return not_run(f"`unseen data {stories.name}` gets the stories")
    game = Path(name).stem
    reached, total, hung = coverage(folder / name, cache_path(Workspace.open()) / "stock")
    return Row(reached, total, "next states", game, _nouns() + f"; it hangs at {hung} steps, left out" * bool(hung))


def _nouns() -> str:
    return "stock finds nouns by " + ("spaCy" if has_tagger() else "the story's dictionary: no en_core_web_sm here")


def _imported(pinned: Pinned) -> Path | None:
    if not (root := find_root()) or not pinned.folder(root).exists():
        return None
    pinned.verify(pinned.folder(root))
    return pinned.folder(root)
