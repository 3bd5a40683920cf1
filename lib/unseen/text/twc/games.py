"""The games that the experiments play: the benchmark's or our own, each checked against TextWorld."""

import functools
import hashlib
import json
import shutil
from pathlib import Path

from unseen.config.seeds import generator
from unseen.envs.downloads import UnreachableError
from unseen.envs.twc.benchmark import BENCHMARK, OBJECTS
from unseen.envs.twc.catalogue import Catalogue
from unseen.envs.twc.interpreter import check_simulator
from unseen.files import atomic, read_manifest, write_json, write_text
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.jobs import Job
from unseen.pipeline.workspace import Workspace
from unseen.text.inputs import cache_path
from unseen.text.twc.game_set import HELD_OUT, OBJECTS_FOLDER, SPLITS, GameSet, trained_nouns, write_generated

VERSION = 1


def stage_path(workspace: Workspace, stage: str) -> Path:
    return workspace.artifacts / "twc" / stage


def stored_games(workspace: Workspace) -> GameSet:
    folder, engine = stage_path(workspace, "games"), workspace.params.twc.games.engine
    manifest = read_manifest(folder / "manifest.json", "games", VERSION, source=str, key=str)
    return GameSet(folder, cache_path(workspace), engine, manifest["source"], manifest["key"])


def prepare_games(workspace: Workspace) -> GameSet:
    """Copy or generate the games, and check that the simulator plays them as TextWorld does."""
    twc, source = workspace.params.twc, _choose_source(workspace)
    with atomic(stage_path(workspace, "games")) as folder:
        for difficulty in twc.games.difficulties:
            for split in SPLITS:
                if source == "generated":
                    write_generated(folder / difficulty / split, twc.games.per_split, split == "test", set())
                    continue
                names = [name for name in BENCHMARK.checksums if name.startswith(f"{difficulty}/{split}/")]
                (folder / difficulty / split).mkdir(parents=True)
                for name in sorted(names)[: twc.games.per_split]:
                    shutil.copyfile(BENCHMARK.folder(workspace.root) / name, folder / name)
        for difficulty in twc.games.difficulties:
            # So that the simulator is checked on a held-out game too. They all come from one mould.
            write_generated(folder / difficulty / HELD_OUT, 1, True, trained_nouns(folder))
            (folder / difficulty / HELD_OUT).rename(folder / difficulty / "example")
        if source == "benchmark" and _has_objects(workspace):
            (folder / OBJECTS_FOLDER).mkdir()
            for name in OBJECTS.checksums:
                shutil.copyfile(OBJECTS.folder(workspace.root) / name, folder / OBJECTS_FOLDER / name)
            # So that the simulator is checked on a game of the kind that each seed will sample.
            example = Catalogue.read(folder / OBJECTS_FOLDER).games(twc.focus, "train", 0, 1)[0]
            write_text(folder / twc.focus / "sampled" / "000.json", json.dumps(example))
        paths = sorted(folder.glob("*/*/*.json"))
        if twc.games.engine == "simulator":
            check = functools.partial(_compare, cache=cache_path(workspace), steps=twc.games.compared_steps)
            jobs = [Job(functools.partial(check, path)) for path in paths]
            run_jobs("compare with TextWorld", jobs, workspace.executor)
        key = hashlib.blake2b(b"".join(path.read_bytes() for path in paths), digest_size=8).hexdigest()
        made = {"source": source, "key": key, "asked": _asked(workspace)}
        write_json(folder / "manifest.json", {"format": "unseen-games", "version": VERSION} | made)
    return stored_games(workspace)


def require_games(workspace: Workspace) -> GameSet:
    """The stored games. If a run outside DVC lacks them, or asks for others, they are prepared first."""
    folder, asked = stage_path(workspace, "games"), _asked(workspace)
    stored = all((folder / each).is_dir() for each in workspace.params.twc.games.difficulties)
    if stored and read_manifest(folder / "manifest.json", "games", VERSION).get("asked") == asked:
        return stored_games(workspace)
    return prepare_games(workspace)


def _asked(workspace: Workspace) -> list[str | int]:
    twc = workspace.params.twc
    return [twc.games.source, twc.games.per_split]


def _choose_source(workspace: Workspace) -> str:
    if workspace.params.twc.games.source == "generated":
        return "generated"
    try:
        BENCHMARK.provide(BENCHMARK.folder(workspace.root))
    except UnreachableError as error:
        reason = f"Only games of our own can be played, not the benchmark's: {error}"
        workspace.fall_back(reason, "twc", "games == 'benchmark'")
        return "generated"
    return "benchmark"


def _has_objects(workspace: Workspace) -> bool:
    try:
        OBJECTS.provide(OBJECTS.folder(workspace.root))
    except UnreachableError as error:
        reason = f"Games are sampled from objects of our own, not the benchmark's: {error}"
        workspace.fall_back(reason, "twc_sampled", "games == 'benchmark'")
        return False
    return True


def _compare(path: Path, cache: Path, steps: int) -> None:
    check_simulator(path, cache, steps, generator("compare", path.name))
