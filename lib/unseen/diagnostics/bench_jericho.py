"""Our valid actions beside stock Jericho's: how fast they come, and how many next states they reach."""

import contextlib
import functools
import tempfile
from importlib.metadata import version
from pathlib import Path

import torch

from unseen.config.schema import Jericho
from unseen.envs.jericho.game import JerichoGame, open_story
from unseen.envs.jericho.guard import CrashError, Guard
from unseen.envs.jericho.machine import Snapshot
from unseen.envs.jericho.notes import Notes, digest
from unseen.envs.jericho.stock import Stock, has_tagger
from unseen.envs.text_game import Turn
from unseen.files import checksum
from unseen.provenance import fingerprint
from unseen.text.encoders import hashed
from unseen.text.training import Trainer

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
    answers = Notes(kept, fingerprint(checksum(story), version("jericho"), has_tagger()))
    with (
        tempfile.TemporaryDirectory() as cache,
        open_story(story, Path(cache)) as interpreter,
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

    with open_story(story, cache) as interpreter:
        trainer = Trainer(lambda: [Sampled(interpreter, seed)], settings.agent, seed, hashed)
        for _ in trainer.until(settings.steps, settings.episode_steps):
            pass
        return steps / interpreter.seconds, sample
