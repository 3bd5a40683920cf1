"""The texts that an agent has read, and their standardized vectors."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unseen.errors import UnseenError
from unseen.pipeline.devices import device
from unseen.text.encoders import Encoder
from unseen.text.play import Text, View

_BLANK: list[Text] = [("Nothing",)] * 3


class State(NamedTuple):
    texts: np.ndarray  # The numbers of the observation, the description and the inventory.
    commands: np.ndarray
    # What the agent remembers of each command, in this episode:
    causes: np.ndarray  # The number of the observation with which it came on offer.
    tried: np.ndarray  # Whether it has been sent.

    def only(self, choice: int) -> "State":
        one = slice(choice, choice + 1)
        return State(self.texts, self.commands[one], self.causes[one], self.tried[one])


class Lexicon:
    """Keeps each text's input until it is given another encoder, or the same one with new weights."""

    def __init__(self, encoder: Encoder, pooled: bool, limit: int, sample: Sequence[View], blank: bool = False) -> None:
        """`sample` sets the mean and the spread that inputs are standardized by.

        Without that, the vectors of RoBERTa are so alike that a small network cannot tell them apart. If it is
        `blank`, every state reads the same, and only the commands are left.
        """
        self.pooled, self._limit, self.device = pooled, limit, device()
        self._texts: list[Text] = []
        self._numbers: dict[Text | str, int] = {}  # A command is its own key.
        self._blank = False
        for view in sample:
            self.state(view)
        self._blank = blank
        self._sample = self.phrases
        self._rotation: Tensor | None = None
        self.keeps = True  # The benchmark's peer turns it off.
        self.use(encoder)
        self.pretrained_spread = self._spread

    @torch.no_grad()
    def use(self, encoder: Encoder) -> None:
        """Fine-tuning moves all vectors together, so their mean and spread are measured again."""
        self.encoder = encoder
        vectors = torch.cat(encoder(sorted(self._sample)))
        if not vectors.any():
            raise UnseenError(
                f"the encoder knows no word of the game's first turns, such as those of {min(self._sample)!r}. "
                "A file of word vectors should have bare words, in the game's language."
            )
        self._mean, self._spread, self.width = vectors.mean(0), vectors.std(0) + 1e-4, vectors.shape[1]
        self._forget()

    def refresh(self, encoder: Encoder) -> float:
        """Encode all that it holds again. Returns how far the inputs turned: the angle of their mean cosine."""
        before = self._phrases
        self.use(encoder)
        after = self.expect(before)
        old, new = (torch.cat([each[key] for key in before]) for each in (before, after))
        cosines = functional.cosine_similarity(old, new)
        return math.acos(min(float(cosines.mean()), 1))

    def rotate(self, angle: float, random: np.random.Generator) -> None:
        """Turn every input by `angle`, in random planes. No distance between two of them changes."""
        basis = torch.linalg.qr(torch.from_numpy(random.standard_normal((self.width, self.width), "float32")))[0]
        first, second = (basis[:, start : self.width // 2 * 2 : 2] for start in (0, 1))
        quarter_turn = first @ second.T - second @ first.T
        step = torch.eye(self.width) + math.sin(angle) * quarter_turn
        step += (1 - math.cos(angle)) * quarter_turn @ quarter_turn
        self._rotation, held = step if self._rotation is None else self._rotation @ step, self._phrases
        self._forget()
        self.expect(held)

    def _forget(self) -> None:
        self._raw: dict[str, Tensor] = {}
        self._phrases: dict[str, Tensor] = {}
        self._table, self._filled = torch.empty(0, self.width, device=self.device), np.zeros(0, bool)

    @property
    def phrases(self) -> set[str]:
        """All that it has read."""
        return set().union(*self._texts)

    def tensor(self, values: np.ndarray) -> Tensor:
        """On the network's device."""
        return torch.from_numpy(values).to(self.device)

    def state(self, view: View) -> State:
        """As at the start of an episode."""
        keys: list[Text | str] = [*(_BLANK if self._blank else view.texts(self._limit)), *view.commands]
        if None in (found := list(map(self._numbers.get, keys))):
            for key in keys:
                if self._numbers.setdefault(key, len(self._texts)) == len(self._texts):
                    self._texts.append((key,) if isinstance(key, str) else key)
            found = list(map(self._numbers.get, keys))
        numbers = np.array(found)
        return State(
            numbers[:3], numbers[3:], np.full(len(view.commands), numbers[0]), np.zeros(len(view.commands), bool)
        )

    def inputs(self, groups: Sequence[np.ndarray], live: np.random.Generator | None = None) -> Sequence[Tensor]:
        """If pooled: for each group of numbers, (texts, width), the mean of each text's phrases.

        If `live`, one random phrase of each text comes straight from the encoder, with its gradients. A room's
        description has dozens.
        """
        numbers = np.concatenate(groups)
        if not self.keeps:
            self._forget()
        if live:
            texts = [self._texts[number] for number in numbers.tolist()]
            drawn = sorted({text[live.integers(len(text))] for text in texts})
            means = self._means(texts, self.expect(set().union(*texts)) | self._live(drawn))
        else:
            self._fill(numbers)
            means = self._table.index_select(0, self.tensor(numbers))
        return means.split([len(group) for group in groups])

    def tokens(
        self, groups: Sequence[np.ndarray], live: np.random.Generator | None = None
    ) -> tuple[list[list[Text]], dict[str, Tensor]]:
        """The texts of each group, and (tokens, width) for their phrases. If `live`, all have gradients."""
        texts = [[self._texts[number] for number in group.tolist()] for group in groups]
        phrases = sorted({phrase for group in texts for text in group for phrase in text})
        known = self.expect(phrases)
        return texts, self._live(phrases) if live else known

    @torch.no_grad()
    def expect(self, phrases: Iterable[str]) -> dict[str, Tensor]:
        """Encode now, in large batches, what would otherwise come a few phrases at a time."""
        if new := sorted(set(phrases).difference(self._phrases)):
            vectors = self.encoder(new)
            self._raw.update(zip(new, vectors, strict=True))
            self._phrases |= self._standardized(new, torch.cat(vectors))
        return self._phrases

    def _live(self, phrases: list[str]) -> dict[str, Tensor]:
        """The batch keeps the mean that it had. A shift of all vectors would be undone at the next refresh."""
        vectors, before = torch.cat(self.encoder(phrases)), torch.cat([self._raw[each] for each in phrases])
        return self._standardized(phrases, vectors - vectors.mean(0) + before.mean(0))

    def _standardized(self, phrases: Sequence[str], vectors: Tensor) -> dict[str, Tensor]:
        inputs = functional.layer_norm((vectors - self._mean) / self._spread, (self.width,))
        inputs = inputs if self._rotation is None else inputs @ self._rotation
        lengths = [len(self._raw[each]) for each in phrases]
        return dict(zip(phrases, inputs.to(self.device).split(lengths), strict=True))

    def _fill(self, numbers: np.ndarray) -> None:
        if len(self._filled) < len(self._texts):
            self._table = torch.cat([self._table, self._table.new_empty(len(self._texts), self.width)])
            self._filled = np.concatenate([self._filled, np.zeros(len(self._texts), bool)])
        if not self._filled[numbers].all():
            new = np.unique(numbers[~self._filled[numbers]])
            texts = [self._texts[number] for number in new.tolist()]
            self._table[self.tensor(new)] = self._means(texts, self.expect(set().union(*texts)))
            self._filled[new] = True

    def _means(self, texts: Sequence[Text], inputs: dict[str, Tensor]) -> Tensor:
        return phrase_means(texts, lambda phrases: torch.cat([inputs[each] for each in phrases]))


def phrase_means(texts: Sequence[Text], vectors_of: Callable[[list[str]], Tensor]) -> Tensor:
    """For each text, the mean of its phrases' vectors. Each phrase is asked for once."""
    rows: dict[str, int] = {}
    picks = np.array([rows.setdefault(phrase, len(rows)) for text in texts for phrase in text])
    vectors, starts = vectors_of(list(rows)), np.cumsum([0, *map(len, texts[:-1])])
    return functional.embedding_bag(
        vectors.new_tensor(picks, dtype=torch.long), vectors, vectors.new_tensor(starts, dtype=torch.long)
    )
