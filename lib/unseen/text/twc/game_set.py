"""A stored set of games, and the phrases that they can show."""

import functools
import json
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from unseen.config.seeds import generator
from unseen.envs.text_game import TextGame
from unseen.envs.twc.catalogue import Catalogue
from unseen.envs.twc.generator import generate_game, items
from unseen.envs.twc.house import House, read_house
from unseen.envs.twc.interpreter import Interpreter
from unseen.envs.twc.simulator import Simulator
from unseen.files import atomic, write_text
from unseen.fingerprints import code_fingerprint, fingerprint
from unseen.text.play import View

SPLITS = ("train", "valid", "test")
HELD_OUT = "held_out"  # Our own games, with objects that no training game has.
SEEN = "seen"  # The training games, played after training.
OBJECTS_FOLDER = "objects"  # That of the benchmark's objects, beside the games.
_PATIENCE = 100  # Steps without a new phrase, after which a survey of a game ends.
_read_house = functools.cache(lambda path, key: read_house(path))


@dataclass(frozen=True)
class GameSet:
    """The stored games. Agents get them only as `TextGame`s."""

    folder: Path
    cache: Path
    engine: str
    source: str  # `benchmark` or `generated`
    key: str  # Of the games' content.
    is_sampled: bool = False

    @property
    def payload(self) -> list[str]:
        return [self.key, self.engine]

    def sampled(self, difficulty: str, seed: int, count: int) -> Self:
        """One seed's own games, `count` to a split. They are kept in the cache, since they are quickly made again."""
        catalogue, source = _catalogue(self.folder / OBJECTS_FOLDER, self.key)
        key = fingerprint(source, difficulty, seed, count, code_fingerprint("unseen.envs.twc.catalogue"))
        folder = self.cache / "sampled" / key
        if not folder.exists():
            with atomic(folder) as scratch:
                for split in SPLITS:
                    for number, game in enumerate(catalogue.games(difficulty, split, seed, count)):
                        write_text(scratch / difficulty / split / f"{number:03}.json", json.dumps(game))
        return replace(self, folder=folder, source=source, key=key, is_sampled=True)

    def held_out(self, difficulty: str, count: int) -> Self:
        """With `count` games in the split HELD_OUT, and no other. They are kept in the cache too."""
        key = fingerprint(self.key, difficulty, count, code_fingerprint(__name__))
        folder = self.cache / HELD_OUT / key
        if count and not folder.exists():
            with atomic(folder) as scratch:
                write_generated(scratch / difficulty / HELD_OUT, count, True, trained_nouns(self.folder))
        return replace(self, folder=folder, source="generated", key=key)

    def paths(self, difficulty: str, split: str) -> list[Path]:
        return sorted((self.folder / difficulty / ("train" if split == SEEN else split)).glob("*.json"))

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


def write_generated(folder: Path, count: int, held_out: bool, banned: set[str]) -> None:
    """Games of our own, in a folder DIFFICULTY/SPLIT, with no object whose noun is `banned`."""
    difficulty, split = folder.parts[-2:]
    pool = [item for item in items(held_out) if item.noun.split()[-1] not in banned]
    for number in range(count):
        game = generate_game(difficulty, pool, generator("household", difficulty, split, number))
        write_text(folder / f"{number:03}.json", json.dumps(game))


def object_names(house: House) -> list[str]:
    """The objects to be tidied. It is for describing games: no agent sees a house."""
    return [house.entities[key].name for key in house.things]


def trained_nouns(folder: Path) -> set[str]:
    return {name.split()[-1] for path in folder.glob("*/train/*") for name in object_names(read_house(path))}


@functools.cache
def _catalogue(folder: Path, key: str) -> tuple[Catalogue, str]:
    return (Catalogue.read(folder), "benchmark") if folder.exists() else (Catalogue.ours(), "generated")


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
