"""How much the simulator and the cache of vectors speed up training."""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from unseen.config.schema import TextAgent, Twc
from unseen.config.seeds import generator
from unseen.envs.text_game import TextGame
from unseen.envs.twc.house import read_house
from unseen.envs.twc.interpreter import Interpreter
from unseen.envs.twc.simulator import Simulator
from unseen.text.encoders import build_encoder
from unseen.text.play import Random, play
from unseen.text.training import Trainer
from unseen.text.vectors import Fixed, encode

_PEER_STEPS = 10  # Of each game. Its whole run would take most of an hour.


def plain_trainer(open_games: Callable[[], Sequence[TextGame]], source: str, settings: TextAgent) -> Trainer:
    """The same agent, which encodes a string each time that a batch uses it."""
    encoder, pooled = build_encoder(source), settings.reader == "mean"
    trainer = Trainer(open_games, settings, 0, lambda phrases: encode(encoder, phrases, pooled))
    trainer.agent.lexicon.keeps = False
    return trainer


def training_rates(paths: Sequence[Path], source: str, twc: Twc) -> tuple[float, float]:
    """Steps a second on one core. Ours starts from an empty cache; the peer's compiling and loading are free."""
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        cache = Path(name)
        peer = plain_trainer(lambda: [Interpreter(path, cache) for path in paths], source, twc.agent)
        theirs = _rate(lambda: peer, twc.agent.at_once, _PEER_STEPS)

        def ours() -> Trainer:
            houses, encoder = list(map(read_house, paths)), Fixed(source, twc.agent.reader == "mean", cache)
            return Trainer(lambda: list(map(Simulator, houses)), twc.agent, 0, encoder)

        return _rate(ours, twc.episodes, twc.games.steps), theirs


def engine_rates(paths: Sequence[Path], source: str, twc: Twc) -> tuple[float, float]:
    """Steps a second of random play."""

    def rate(games: Sequence[TextGame], episodes: int) -> float:
        start, random = time.perf_counter(), generator("bench")
        moves = sum(each.moves for _ in range(episodes) for each in play(Random(), games, twc.games.steps, random))
        return moves / (time.perf_counter() - start)

    with tempfile.TemporaryDirectory() as cache:
        theirs = rate([Interpreter(path, Path(cache)) for path in paths], 2)
    return rate([Simulator(read_house(path)) for path in paths], 100), theirs


def _rate(build: Callable[[], Trainer], episodes: int, steps: int) -> float:
    start, trainer = time.perf_counter(), build()
    for _ in trainer.rounds(episodes, steps):
        pass
    return trainer.steps / (time.perf_counter() - start)
