"""Benchmarks of the text games: our TWC simulator beside TextWorld, and our valid actions beside stock Jericho's."""

import contextlib
import functools
import tempfile
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

import torch

from unseen.config.schema import Jericho, TextAgent, Twc
from unseen.config.seeds import generator
from unseen.envs.jericho.actions import ActionCache, digest
from unseen.envs.jericho.game import CrashError, Guard, JerichoGame, open_game
from unseen.envs.jericho.machine import Snapshot
from unseen.envs.jericho.stock import Stock, has_tagger
from unseen.envs.text_game import TextGame, Turn
from unseen.envs.twc.house import read_house
from unseen.envs.twc.interpreter import Interpreter
from unseen.envs.twc.simulator import Simulator
from unseen.files import checksum
from unseen.provenance import fingerprint
from unseen.text.encoders import Frozen, build_encoder, encode, hashed
from unseen.text.play import Random, play
from unseen.text.training import Trainer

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
            houses, encoder = list(map(read_house, paths)), Frozen(source, twc.agent.reader == "mean", cache)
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


_SAMPLE = 100  # States of a run, evenly spaced, on which stock Jericho is timed. All would take most of an hour.


def action_rates(story: Path, settings: Jericho) -> dict[str, tuple[float, float]]:
    """States a second, ours and stock, over Hash's training: from an empty cache, and then with another seed."""
    torch.set_num_threads(1)
    rates = {}
    with tempfile.TemporaryDirectory() as cache, contextlib.closing(Guard(Stock, story)) as stock:
        for seed, name in enumerate(("cold", "warm")):
            ours, sample = _train(story, Path(cache), settings, seed)
            seconds = []
            for snapshot in sample:
                with contextlib.suppress(CrashError):
                    seconds.append(stock.call("valid", snapshot)[1])
            rates[name] = ours, len(seconds) / sum(seconds)
    return rates


def coverage(story: Path, kept: Path) -> tuple[int, int, int]:
    """Along the walkthrough: stock's next states that ours reach, all of them, and the steps where stock hangs.

    Stock's actions take up to half an hour, and stay in the folder `kept`. Ours start from an empty cache.
    """
    reached = total = hung = 0
    answers = ActionCache(kept, fingerprint(checksum(story), version("jericho"), has_tagger()))
    with (
        tempfile.TemporaryDirectory() as cache,
        open_game(story, Path(cache)) as interpreter,
        contextlib.closing(Guard(Stock, story)) as stock,
    ):
        for step, snapshot in enumerate(stock.call("walkthrough")):
            reply = interpreter.advance(snapshot, [])
            if (theirs := answers.get(digest(step), functools.partial(_stock_states, stock, snapshot))) is None:
                hung += 1
                continue
            total += len(states := set(theirs))
            with contextlib.suppress(CrashError):
                reached += len(
                    states.intersection(stock.call("reached", snapshot, reply.turn.commands if reply else ()))
                )
    return reached, total, hung


def _stock_states(stock: Guard, snapshot: Snapshot) -> list[str] | None:
    """The world after each of stock's actions; None where it hangs."""
    try:
        return list(stock.call("reached", snapshot, stock.call("valid", snapshot)[0]))
    except CrashError:
        return None


def _train(story: Path, cache: Path, settings: Jericho, seed: int) -> tuple[float, list[Snapshot]]:
    sample: list[Snapshot] = []
    steps, gap = 0, max(settings.steps // _SAMPLE, 1) | 1  # Odd, so that it falls on each episode in turn.

    class Sampled(JerichoGame):
        def step(self, command: str) -> Turn:
            nonlocal steps
            if (steps := steps + 1) % gap == 0:
                sample.append(self.snapshot)
            return super().step(command)

    with open_game(story, cache) as interpreter:
        trainer = Trainer(lambda: [Sampled(interpreter, seed)], settings.agent, seed, hashed)
        for _ in trainer.until(settings.steps, settings.episode_steps):
            pass
        return steps / interpreter.seconds, sample
