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
from unseen.envs.twc.generator import generate_game, items
from unseen.envs.twc.house import House, read_house
from unseen.envs.twc.interpreter import check_simulator
from unseen.files import atomic, read_manifest, write_json, write_text
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.jobs import Job
from unseen.pipeline.workspace import Workspace
from unseen.text.inputs import cache_path
from unseen.text.twc.game_set import HELD_OUT, OBJECTS_FOLDER, SPLITS, GameSet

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
                    _generate(folder / difficulty / split, twc.games.per_split, split == "test", set())
                    continue
                names = [name for name in BENCHMARK.checksums if name.startswith(f"{difficulty}/{split}/")]
                (folder / difficulty / split).mkdir(parents=True)
                for name in sorted(names)[: twc.games.per_split]:
                    shutil.copyfile(BENCHMARK.folder(workspace.root) / name, folder / name)
        seen = {name.split()[-1] for path in folder.glob("*/train/*") for name in object_names(read_house(path))}
        for place, difficulty in enumerate(twc.games.difficulties):
            count = len(range(place, twc.unseen.generated_games, len(twc.games.difficulties)))
            _generate(folder / difficulty / HELD_OUT, count, True, seen)
        if source == "benchmark" and _has_objects(workspace):
            (folder / OBJECTS_FOLDER).mkdir()
            for name in OBJECTS.checksums:
                shutil.copyfile(OBJECTS.folder(workspace.root) / name, folder / OBJECTS_FOLDER / name)
            # So that the simulator is checked on a game of the kind that each seed will sample.
            example = Catalogue.read(folder / OBJECTS_FOLDER).games(twc.focus, "train", 0, 1)[0]
            write_text(folder / twc.focus / "sampled" / "000.json", json.dumps(example))
        paths = sorted(folder.glob("*/*/*.json"))
        if twc.games.engine == "simulator":
            # Our own games all come from one mould, so the first of each difficulty speaks for the rest.
            compared = [path for path in paths if path.parent.name != HELD_OUT or path.stem == "000"]
            check = functools.partial(_compare, cache=cache_path(workspace), steps=twc.games.compared_steps)
            jobs = [Job(functools.partial(check, path)) for path in compared]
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
    return [twc.games.source, twc.games.per_split, twc.unseen.generated_games]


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


def _generate(folder: Path, count: int, held_out: bool, banned: set[str]) -> None:
    difficulty, split = folder.parts[-2:]
    pool = [item for item in items(held_out) if item.noun.split()[-1] not in banned]
    for number in range(count):
        game = generate_game(difficulty, pool, generator("household", difficulty, split, number))
        write_text(folder / f"{number:03}.json", json.dumps(game))


def object_names(house: House) -> list[str]:
    """The objects to be tidied. It is for describing games: no agent sees a house."""
    return [house.entities[key].name for key in house.things]


def _compare(path: Path, cache: Path, steps: int) -> None:
    check_simulator(path, cache, steps, generator("compare", path.name))
