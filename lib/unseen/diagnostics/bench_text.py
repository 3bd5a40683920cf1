"""Benchmarks of the text games: our simulator, fine-tuning and valid actions, each beside a stock peer."""

import contextlib
import functools
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import torch

from unseen.config.seeds import generator
from unseen.envs.host_cache import HostCache
from unseen.envs.jericho.game import CrashError, Guard, JerichoGame, open_game
from unseen.envs.jericho.game import Interpreter as StoryInterpreter
from unseen.envs.jericho.machine import Snapshot
from unseen.envs.jericho.stock import Stock, has_tagger
from unseen.envs.text_game import TextGame, Turn
from unseen.envs.twc.house import read_house
from unseen.envs.twc.interpreter import Interpreter
from unseen.envs.twc.simulator import Simulator
from unseen.files import checksum
from unseen.fingerprints import fingerprint
from unseen.text import hub
from unseen.text.encoders import Frozen, build_encoder, encode, hashed
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.jericho.settings import Jericho
from unseen.text.play import Random, Views, play
from unseen.text.settings import TextAgent
from unseen.text.training import Trainer
from unseen.text.twc.settings import Twc

_UPDATES = 20
_PEER_STEPS = 10  # Of each game. Its whole run would take most of an hour.


def plain_trainer(open_games: Callable[[], Sequence[TextGame]], source: str, settings: TextAgent) -> Trainer:
    """The same agent, which encodes a string each time that a batch uses it."""
    encoder, pooled = build_encoder(source), settings.pooled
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
            houses, encoder = list(map(read_house, paths)), Frozen(source, twc.agent.pooled, cache)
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


def finetuning_rates(paths: Sequence[Path], source: str, twc: Twc) -> tuple[float, float]:
    """Updates a second on one core, on the same phrases. The peer pads them, and has PyTorch's defaults."""
    torch.set_num_threads(1)
    tuning, random, drawn = twc.finetuning, generator("bench"), list[list[str]]()

    def draw(views: Views, choices: list[int], _: Views) -> None:
        for view, choice in zip(views.values(), choices, strict=True):
            texts = view.texts(twc.agent.phrases)
            drawn.append([view.commands[choice], *(text[random.integers(len(text))] for text in texts)])

    play(Random(), [Simulator(read_house(path)) for path in paths], twc.games.steps, random, watch=draw)
    picks = random.integers(len(drawn), size=(_UPDATES + 2, tuning.batch))
    batches = [sorted({phrase for pick in batch for phrase in drawn[pick]}) for batch in picks]
    tuned = Tuned(source, True, Tuning(tuning.learning_rate, 1, 1, tuning.batch))
    model, tokenizer = hub.load(source)
    optimizer = torch.optim.Adam(model.parameters(), tuning.learning_rate)

    def ours(phrases: list[str]) -> None:
        tuned.update(torch.cat(tuned(phrases)).square().mean() + tuned.penalty(tuned, torch.ones(1)), twc.agent.clip)

    def plain(phrases: list[str]) -> None:
        inputs = tokenizer(phrases, padding=True, return_tensors="pt").to(model.device)
        mask = inputs.attention_mask[..., None]
        ((model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), twc.agent.clip)
        optimizer.step()
        optimizer.zero_grad()

    seconds = [0.0, 0.0]
    for number, phrases in enumerate(batches):  # In turns, so that a busy machine slows both alike.
        for side, update in enumerate((ours, plain)):
            start = time.perf_counter()
            update(phrases)
            seconds[side] += (time.perf_counter() - start) * (number >= 2)  # The first two warm up.
    return _UPDATES / seconds[0], _UPDATES / seconds[1]


def _rate(build: Callable[[], Trainer], episodes: int, steps: int) -> float:
    start, trainer = time.perf_counter(), build()
    for _ in trainer.rounds(episodes, steps):
        pass
    return trainer.steps / (time.perf_counter() - start)


_SAMPLE = 100  # States of a run, evenly spaced, on which stock Jericho is timed. All would take most of an hour.


class StepTimes(NamedTuple):
    """Seconds a step."""

    whole: float
    actions: float  # The part of it that went on valid actions.
    stock: float  # What stock Jericho's would take.


def step_times(story: Path, settings: Jericho) -> dict[str, StepTimes]:
    """Over Hash's training: in a new interpreter, then in it with another seed."""
    torch.set_num_threads(1)
    times = {}
    with open_game(story) as interpreter, contextlib.closing(Guard(Stock, story)) as stock:
        for seed, name in enumerate(("cold", "warm")):
            whole, actions, sample = _train(interpreter, settings, seed)
            seconds = []
            for snapshot in sample:
                with contextlib.suppress(CrashError):
                    seconds.append(stock.call("valid", snapshot)[1])
            times[name] = StepTimes(whole, actions, sum(seconds) / len(seconds))
    return times


def coverage(story: Path, kept: Path) -> tuple[int, int, int]:
    """Along the walkthrough: stock's next states that ours reach, all of them, and the steps where stock hangs.

    Stock's actions take up to a quarter of an hour, and stay in the folder `kept`. Ours start from an empty cache.
    """
    reached = total = hung = 0
    answers = HostCache(kept / fingerprint(checksum(story), version("jericho"), has_tagger()))
    with open_game(story) as interpreter, contextlib.closing(Guard(Stock, story)) as stock:
        for step, snapshot in enumerate(stock.call("walkthrough")):
            reply = interpreter.advance(snapshot, [])
            stored = answers.get(str(step).encode(), functools.partial(_stock_states, stock, snapshot))
            if (theirs := json.loads(stored)) is None:
                hung += 1
                continue
            total += len(wanted := set(theirs))
            with contextlib.suppress(CrashError):
                reached += len(wanted & set(stock.call("reached", snapshot, reply.turn.commands if reply else ())))
    return reached, total, hung


def _stock_states(stock: Guard, snapshot: Snapshot) -> bytes:
    """As JSON, the world after each of stock's actions; null where it hangs."""
    try:
        return json.dumps(list(stock.call("reached", snapshot, stock.call("valid", snapshot)[0]))).encode()
    except CrashError:
        return b"null"


def _train(interpreter: StoryInterpreter, settings: Jericho, seed: int) -> tuple[float, float, list[Snapshot]]:
    sample: list[Snapshot] = []
    steps, gap = 0, max(settings.steps // _SAMPLE, 1) | 1  # Odd, so that it falls on each episode in turn.

    class Sampled(JerichoGame):
        def step(self, command: str) -> Turn:
            nonlocal steps
            if (steps := steps + 1) % gap == 0:
                sample.append(self.snapshot)
            return super().step(command)

    before, trainer = interpreter.seconds, Trainer(lambda: [Sampled(interpreter, seed)], settings.agent, seed, hashed)
    start = time.perf_counter()
    for _ in trainer.until(settings.steps, settings.episode_steps):
        pass
    return (time.perf_counter() - start) / steps, (interpreter.seconds - before) / steps, sample
