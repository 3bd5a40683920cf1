"""`unseen bench`: our speed beside a peer's, both measured in this run."""

import json
import tempfile
from pathlib import Path

import pandas as pd

from unseen.cli.init import TEMPLATE
from unseen.config.loading import load_params
from unseen.config.seeds import generator
from unseen.config.workspace import find_root
from unseen.envs.household import benchmark
from unseen.envs.household.catalogue import items
from unseen.envs.household.generator import generate_game
from unseen.errors import UnseenError, suggest
from unseen.files import write_text
from unseen.tables import write_csv
from unseen.text.twc.bench import engine_rates, training_rates
from unseen.text.twc.layout import benchmark_path

_BENCHMARKS = {"twc_training": training_rates, "twc_engine": engine_rates}


def bench(names: list[str], out: Path | None) -> None:
    for name in names:
        if name not in _BENCHMARKS:
            raise UnseenError(f"unknown benchmark '{name}'. {suggest(name, _BENCHMARKS)}")
    if out and out.is_dir():
        raise UnseenError(f"--out: {out} is a folder. Name a file, such as {out / 'bench.csv'}.")
    twc, rows = load_params(TEMPLATE / "params.yaml", "laptop").twc, []
    with tempfile.TemporaryDirectory() as scratch:
        games, paths = _medium_games(Path(scratch))
        for name in names or _BENCHMARKS:
            print(f"{name}: measuring", flush=True)
            ours, peer = _BENCHMARKS[name](paths, "sentence-transformers/all-MiniLM-L6-v2", twc)
            rows.append((name, ours, peer, ours / peer, "steps a second", games))
    table = pd.DataFrame(rows, columns=["name", "ours", "peer", "ratio", "unit", "games"])
    print(table.round(1).to_string(index=False))
    if out:
        write_csv(out, table)


def _medium_games(scratch: Path) -> tuple[str, list[Path]]:
    root = find_root()
    if root and benchmark_path(root).exists():
        benchmark.verify(benchmark_path(root))
        return "benchmark", sorted(benchmark_path(root).glob("medium/train/tw-*.json"))
    for number in range(5):
        game = generate_game("medium", items(False), generator("bench", number))
        write_text(scratch / f"{number}.json", json.dumps(game))
    return "generated", sorted(scratch.glob("*.json"))
