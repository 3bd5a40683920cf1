"""What a fixed language model makes of a command, however it is worded."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from unseen.text.encoders import Encoder

# English grammar and one question are all that the agent is told.
_PREPOSITIONS = ("on", "onto", "upon", "in", "into", "inside", "to", "from", "off", "out")
_ARTICLES = ("a", "an", "the")
_QUESTION = "Where does the {} belong?"
_SHARPNESS = 12  # Turns cosines between words into the logits of kinds.

Kind = tuple[str, str]  # A verb, and its preposition or "".


class Reading(NamedTuple):
    kinds: np.ndarray  # The chance that it is of each kind met in training.
    strangeness: float  # How unlike every known verb its own is.
    thing: np.ndarray  # Unit vectors, or zero if it names no place.
    place: np.ndarray


def kind_of(command: str) -> Kind:
    """Of a command in the game's own words, which start with the verb."""
    words, split = words_of(command)
    return words[0], "".join(words[split : split + 1])


class Sense:
    def __init__(self, encoder: Encoder, examples: Iterable[str]) -> None:
        """`encoder` gives pooled vectors. `examples` are commands in the game's own words."""
        endings = defaultdict(set)
        for command in examples:
            endings[kind_of(command)].add(words_of(command)[0][-1])
        self._encoder, self.kinds = encoder, sorted(endings)
        self._verbs, self._prepositions = (self._vectors(words) for words in zip(*self.kinds, strict=True))
        # A direction at the end tells "move west" from "move spoon".
        self._endings = unit(np.array([self._vectors(sorted(endings[kind])).mean(0) for kind in self.kinds]))
        self._known: dict[str, Reading] = {}

    def __call__(self, command: str) -> Reading:
        if command not in self._known:
            kinds, strangeness, pair = self._parse(command)
            self._known[command] = Reading(kinds, strangeness, *self._vectors(pair))
        return self._known[command]

    def phrases(self, commands: Sequence[str]) -> set[str]:
        """What the encoder will be asked about these commands, apart from single words."""
        return {phrase for command in commands for phrase in self._parse(command)[-1] if phrase}

    def _parse(self, command: str) -> tuple[np.ndarray, float, list[str]]:
        """The verb is the early word most like a known one. The thing and the place stand around the preposition."""
        words, split = words_of(command)
        likeness = self._vectors(words[: min(max(split - 1, 1), 3)]) @ self._verbs.T
        verb, preposition = int(likeness.max(1).argmax()), "".join(words[split : split + 1])
        alike = likeness[verb] + self._prepositions @ self._vectors([preposition])[0]
        if not preposition:
            ending = self._endings @ self._vectors(words[-1:])[0]
            alike += np.array([not known for _, known in self.kinds]) * (0.5 + ending)
        thing, place = " ".join(words[verb + 1 : split]), " ".join(words[split + 1 :])
        pair = [place and _QUESTION.format(thing), place]
        return softmax(_SHARPNESS * alike), max(1 - float(likeness.max()), 0), pair

    def _vectors(self, phrases: Sequence[str]) -> np.ndarray:
        vectors = np.array([each.numpy()[0] for each in self._encoder([phrase or "." for phrase in phrases])])
        return unit(vectors) * np.array([[bool(phrase)] for phrase in phrases], "float32")


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def words_of(command: str) -> tuple[list[str], int]:
    """The words but for articles, and where among them the first preposition is, or else their number."""
    words = [word for word in re.findall(r"[\w'-]+", command.lower()) if word not in _ARTICLES] or [command]
    return words, next((place for place in range(2, len(words) - 1) if words[place] in _PREPOSITIONS), len(words))
