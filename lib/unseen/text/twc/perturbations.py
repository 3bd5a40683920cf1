"""The perturbations at test time, and how much they change the text."""

import difflib
import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from unseen.config.schema import Paraphrase
from unseen.config.seeds import generator
from unseen.config.workspace import Workspace
from unseen.text import hub
from unseen.text.batches import fill_in_batches
from unseen.text.layout import cache_path, located
from unseen.text.paraphrase import Paraphraser
from unseen.text.substitution import substitute
from unseen.text.tabulation import write_result
from unseen.text.twc.games import GameSet
from unseen.text.twc.layout import PERTURBATIONS

_SAMPLES = 6
_paraphraser = functools.cache(Paraphraser)


@dataclass(frozen=True)
class Rewording:
    paraphrase: Paraphrase
    substitution: float
    cache: Path

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        twc = workspace.params.twc
        paraphrase = replace(twc.paraphrase, model=located(workspace, twc.paraphrase.model))
        return cls(paraphrase, twc.substitution, cache_path(workspace))

    @property
    def identity(self) -> list[object]:
        return [hub.revision(self.paraphrase.model), self.paraphrase.prompt, self.substitution]

    def by(self, perturbation: str) -> Callable[[str], str]:
        if perturbation == "paraphrase":
            return _paraphraser(self.paraphrase, self.cache)
        return functools.partial(substitute, rate=self.substitution)

    def variants(self, phrases: Iterable[str]) -> set[str]:
        return {reword(phrase) for phrase in phrases for reword in map(self.by, PERTURBATIONS)}


def reworded_phrases(workspace: Workspace) -> dict[str, set[str]]:
    """What some agent reads reworded: all text at the focus, and the test games' commands, for `unseen`."""
    twc, game_set = workspace.params.twc, GameSet.of(workspace)
    focus = [game_set.phrases(twc.focus, split, twc.agent.phrases) for split in ("valid", "test")]
    tests = [game_set.phrases(difficulty, "test", twc.agent.phrases) for difficulty in twc.games.difficulties]
    return {
        "commands": {each for commands, _ in focus + tests for each in commands},
        "observations and inventory": {each for _, others in focus for each in others},
    }


def paraphrase_all(workspace: Workspace) -> None:
    rewording, phrases = Rewording.of(workspace), set().union(*reworded_phrases(workspace).values())
    opener = functools.partial(_open_paraphraser, rewording)
    fill_in_batches("paraphrase", [(opener, phrases, 1)], workspace.executor, size=96)


def _open_paraphraser(rewording: Rewording) -> Paraphraser:
    return _paraphraser(rewording.paraphrase, rewording.cache)


def tabulate(workspace: Workspace) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Write how much of the text changes, and samples drawn at random. Case and punctuation count for nothing."""
    rewording, twc, shares, samples = Rewording.of(workspace), workspace.params.twc, [], []
    for kind, found in reworded_phrases(workspace).items():
        phrases = sorted(found)
        drawn = [str(each) for each in generator("samples", kind).permutation(phrases)[:_SAMPLES]]
        for name in PERTURBATIONS:
            changes = np.array([change(phrase, rewording.by(name)(phrase)) for phrase in phrases])
            shares.append(
                {"seed": 0, "perturbation": name, "text": kind, "phrases": len(phrases)}
                | {"phrases_changed": (changes > 0).mean(), "words_changed": changes.mean()}
                | {"model": twc.paraphrase.model if name == "paraphrase" else "WordNet"}
            )
        samples += [{"seed": 0, "original": each} | {n: rewording.by(n)(each) for n in PERTURBATIONS} for each in drawn]
    source = GameSet.of(workspace).source
    tables = (
        write_result(workspace, "twc_rewording", shares, source),
        write_result(workspace, "twc_samples", samples, source),
    )
    return tables[0].drop(columns="seed").round(2), tables[1].drop(columns="seed")


def change(original: str, reworded: str) -> float:
    """The share of the two texts' words that do not line up: 0 for a copy, and 1 if they share none."""
    words = [re.findall(r"\w+", text.lower()) for text in (original, reworded)]
    return 1 - difflib.SequenceMatcher(None, words[0], words[1]).ratio()
