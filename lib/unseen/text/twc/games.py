"""The games that the experiments play: the benchmark's or our own, each checked against TextWorld."""

import functools
import hashlib
import json
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from unseen.config.seeds import generator
from unseen.envs.downloads import UnreachableError
from unseen.envs.text_game import TextGame
from unseen.envs.twc.benchmark import BENCHMARK, OBJECTS
from unseen.envs.twc.catalogue import Catalogue
from unseen.envs.twc.generator import generate_game, items
from unseen.envs.twc.house import House, read_house
from unseen.envs.twc.interpreter import Interpreter, check_simulator
from unseen.envs.twc.simulator import Simulator
from unseen.files import atomic, read_manifest, write_json, write_text
from unseen.fingerprints import code_fingerprint, fingerprint
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.jobs import Job
from unseen.pipeline.workspace import Workspace
from unseen.text.hub import cache_path
from unseen.text.play import View

SPLITS = ("train", "valid", "test")
HELD_OUT = "held_out"  # Our own games, with objects that no training game has.


def stage_path(workspace: Workspace, stage: str) -> Path:
    return workspace.artifacts / "twc" / stage


VERSION = 1
_OBJECTS = "objects"  # The folder of the benchmark's objects, beside the games.
_PATIENCE = 100  # Steps without a new phrase, after which a survey of a game ends.
_read_house = functools.cache(lambda path, key: read_house(path))


@dataclass(frozen=True)
class GameSet:
    """The stored games. Agents get them only as `TextGame`s."""

    folder: Path
    cache: Path
    engine: str
    source: str  # `benchmark` or `generated`
    key: str
    is_sampled: bool = False

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        folder = stage_path(workspace, "games")
        manifest = read_manifest(folder / "manifest.json", "games", VERSION, source=str, key=str)
        return cls(
            folder, cache_path(workspace), workspace.params.twc.games.engine, manifest["source"], manifest["key"]
        )

    def sampled(self, difficulty: str, seed: int, count: int) -> Self:
        """One seed's own games, `count` to a split. They are kept in the cache, since they are quickly made again."""
        catalogue, source = _catalogue(self.folder / _OBJECTS, self.key)
        key = fingerprint(source, difficulty, seed, count, code_fingerprint("unseen.envs.twc.catalogue"))
        folder = self.cache / "sampled" / key
        if not folder.exists():
            with atomic(folder) as scratch:
                for split in SPLITS:
                    for number, game in enumerate(catalogue.games(difficulty, split, seed, count)):
                        write_text(scratch / difficulty / split / f"{number:03}.json", json.dumps(game))
        return replace(self, folder=folder, source=source, key=key, is_sampled=True)

    def paths(self, difficulty: str, split: str) -> list[Path]:
        return sorted((self.folder / difficulty / split).glob("*.json"))

    def open(self, difficulty: str, split: str) -> list[TextGame]:
        if self.engine == "textworld":
            return [Interpreter(path, self.cache) for path in self.paths(difficulty, split)]
        return [Simulator(house) for house in self.houses(difficulty, split)]

    def houses(self, difficulty: str, split: str) -> list[House]:
        return [_read_house(path, self.key) for path in self.paths(difficulty, split)]

    def phrases(self, difficulty: str, split: str, limit: int) -> tuple[set[str], set[str]]:
        """Nearly all the commands, and the other phrases, that these games can show: to encode them in batches."""
        commands, others = _surveys(self, difficulty, split, limit)
        return set(commands), set(others)


@functools.cache
def _catalogue(folder: Path, key: str) -> tuple[Catalogue, str]:
    return (Catalogue.read(folder), "benchmark") if folder.exists() else (Catalogue.ours(), "generated")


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
            (folder / _OBJECTS).mkdir()
            for name in OBJECTS.checksums:
                shutil.copyfile(OBJECTS.folder(workspace.root) / name, folder / _OBJECTS / name)
            # So that the simulator is checked on a game of the kind that each seed will sample.
            example = Catalogue.read(folder / _OBJECTS).games(twc.focus, "train", 0, 1)[0]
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
    return GameSet.of(workspace)


def require_games(workspace: Workspace) -> GameSet:
    """The stored games. If a run outside DVC lacks them, or asks for others, they are prepared first."""
    folder, asked = stage_path(workspace, "games"), _asked(workspace)
    stored = all((folder / each).is_dir() for each in workspace.params.twc.games.difficulties)
    if stored and read_manifest(folder / "manifest.json", "games", VERSION).get("asked") == asked:
        return GameSet.of(workspace)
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


@functools.cache
def _surveys(game_set: GameSet, difficulty: str, split: str, limit: int) -> tuple[set[str], set[str]]:
    """Kept in the cache, since every notebook and every worker asks."""
    name = fingerprint(game_set.key, difficulty, split, limit, code_fingerprint(__name__))
    if not (stored := game_set.cache / "surveys" / f"{name}.json").exists():
        surveys = [_survey(path, game_set.key, limit) for path in game_set.paths(difficulty, split)]
        write_text(stored, json.dumps([sorted({each for one in surveys for each in one[kind]}) for kind in (0, 1)]))
    commands, others = json.loads(stored.read_bytes())
    return set(commands), set(others)


def _survey(path: Path, key: str, limit: int) -> tuple[set[str], set[str]]:
    """After a tour, always take the command least taken, until nothing new turns up."""
    game, random = Simulator(_read_house(path, key)), generator("survey")
    taken: Counter[str] = Counter()
    commands: set[str] = set()
    others: set[str] = set()
    for turn in game.tour():
        commands.update(turn.commands)
        others.update(*View(turn).texts(limit))
    turn, idle = game.reset(), 0
    while idle < _PATIENCE:
        before = len(commands) + len(others)
        commands.update(turn.commands)
        others.update(*View(turn).texts(limit))
        idle = idle + 1 if len(commands) + len(others) == before else 0
        if turn.done:
            turn = game.reset()
            continue
        counts = random.random(len(turn.commands)) + [taken[command] for command in turn.commands]
        taken[command := turn.commands[counts.argmin()]] += 1
        turn = game.step(command)
    return commands, others
