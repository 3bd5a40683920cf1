"""Which words a game shows together when it gives a reward, and how fine-tuning moves them."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize

from unseen.envs.text_game import TextGame, Turn
from unseen.text import drift

_MOST_WORDS, _MOST_PAIRS = 300, 500
PULL = 1 / 3  # In the positive control, the share of the way by which a word turns to the middle of its states.


class Associations:
    """A rewarded state is the room, the command that scored there, and the game's answer."""

    def __init__(self) -> None:
        self._texts: Counter[str] = Counter()
        self._rewarded: set[str] = set()

    def add(self, before: Turn, command: str, after: Turn) -> None:
        self._texts.update((before.description, command, after.observation))
        if after.reward > 0:
            self._rewarded.add(f"{before.description} {command} {after.observation}")

    def counts(self) -> dict[str, int]:
        """The commonest content words, and how many texts had each."""
        counts: Counter[str] = Counter()
        for text, count in self._texts.items():
            counts.update(dict.fromkeys(_content_words(text), count))
        return dict(counts.most_common(_MOST_WORDS))

    def pairs(self, before: np.ndarray, after: np.ndarray, random: np.random.Generator) -> list[dict[str, Any]]:
        """Words that share a rewarded state, with their ranks. The arrays have a row for each word of `counts`.

        Each pair has a match: the word from no rewarded state that is most like the partner, both in its pretrained
        rank among the first word's neighbours, and in how often it was seen. The ranks `planted`
        are a positive control: those of `after`, once the words of each state are drawn together by hand.
        """
        counts = self.counts()
        words, frequency = list(counts), np.log2(list(counts.values()))
        rewarded = map(_content_words, sorted(self._rewarded))
        states = [[words.index(word) for word in state if word in counts] for state in rewarded]
        shared = sorted({pair for state in states for pair in itertools.permutations(state, 2)})
        others = np.setdiff1d(np.arange(len(words)), [word for state in states for word in state])
        if not (shared and len(others)):
            return []
        spaces = {"before": before, "after": after, "planted": _drawn_together(after, states)}
        ranks = {when: drift.neighbours(each, len(words)).argsort(1) + 1 for when, each in spaces.items()}
        old = ranks["before"]
        rows = []
        for word, partner in random.permutation(shared)[:_MOST_PAIRS]:
            unlike = (
                np.log2(old[word, others] / old[word, partner]) ** 2 + (frequency[others] - frequency[partner]) ** 2
            )
            row: dict[str, Any] = {"word": words[word]}
            for role, other in (("partner", partner), ("match", others[unlike.argmin()])):
                row |= {role: words[other], f"{role}_count": counts[words[other]]}
                row |= {f"{role}_{when}": int(each[word, other]) for when, each in ranks.items()}
            rows.append(row)
        return rows


def _drawn_together(vectors: np.ndarray, states: Sequence[list[int]]) -> np.ndarray:
    """Ranks go by angle, so each word is turned. A state's middle lies near that of all words, so a word that moved
    toward it would mostly get shorter.
    """
    centred = vectors - vectors.mean(0, dtype=float)
    directions = normalize(centred)
    states = [state for state in states if state]
    middles = normalize([directions[state].mean(0) for state in states])
    turned = directions.copy()
    for word in set().union(*states):
        middle = middles[[word in state for state in states]].mean(0)
        turned[word] += PULL * (middle - directions[word])
    return np.asarray(normalize(turned) * np.linalg.norm(centred, axis=1, keepdims=True))


def _content_words(text: str) -> Sequence[str]:
    return sorted(set(re.findall(r"[a-z]{3,}", text.lower())) - ENGLISH_STOP_WORDS)


class Observed:
    """A `TextGame` whose steps are added to `associations`."""

    def __init__(self, game: TextGame, associations: Associations) -> None:
        self._game, self._associations, self.max_score = game, associations, game.max_score

    @property
    def score(self) -> int:
        return self._game.score

    def reset(self) -> Turn:
        self._turn = self._game.reset()
        return self._turn

    def step(self, command: str) -> Turn:
        before, self._turn = self._turn, self._game.step(command)
        self._associations.add(before, command, self._turn)
        return self._turn
