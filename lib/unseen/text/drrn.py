"""The paper's agent, of the DRRN kind: it reads the state and each command, and rates each pair."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence

from unseen.pipeline.devices import device
from unseen.text.encoders import Encoder
from unseen.text.play import Text, View, Views


class State(NamedTuple):
    texts: np.ndarray  # The numbers of the observation, the description and the inventory.
    commands: np.ndarray


class Lexicon:
    """Keeps each text's input until it is given another encoder, or the same one with new weights."""

    def __init__(self, encoder: Encoder, pooled: bool, limit: int, sample: Sequence[View]) -> None:
        """`sample` sets the mean and the spread that inputs are standardized by.

        Without that, the vectors of RoBERTa are so alike that a small network cannot tell them apart.
        """
        self.pooled, self._limit, self.device = pooled, limit, device()
        self._numbers: dict[Text, int] = {}
        self._texts: list[Text] = []
        for view in sample:
            self.state(view)
        with torch.no_grad():
            vectors = torch.cat(encoder(sorted({phrase for text in self._texts for phrase in text})))
        self._mean, self.spread = vectors.mean(0), vectors.std(0) + 1e-4
        self.width = len(self._mean)
        self.keeps = True  # The benchmark's peer turns it off.
        self.use(encoder)

    def use(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._phrases: dict[str, Tensor] = {}
        self._table, self._filled = torch.empty(0, self.width, device=self.device), np.zeros(0, bool)

    @property
    def phrases(self) -> set[str]:
        """All that it has read."""
        return {phrase for text in self._texts for phrase in text}

    def tensor(self, values: np.ndarray) -> Tensor:
        """On the network's device."""
        return torch.from_numpy(values).to(self.device)

    def state(self, view: View) -> State:
        texts = [*view.texts(self._limit), *zip(view.commands)]
        for text in texts:
            if text not in self._numbers:
                self._numbers[text] = len(self._texts)
                self._texts.append(text)
        numbers = np.fromiter(map(self._numbers.__getitem__, texts), np.int64, len(texts))
        return State(numbers[:3], numbers[3:])

    def inputs(self, groups: Sequence[np.ndarray], live: bool = False) -> list[Tensor] | list[list[Tensor]]:
        """For each group of numbers, (texts, width) if pooled, and otherwise a (tokens, width) for each text.

        `live` inputs come straight from the encoder, with its gradients.
        """
        numbers = np.concatenate(groups)
        if not self.keeps:
            self.use(self.encoder)
        if self.pooled and not live:
            self._fill(numbers)
            return [self._table.index_select(0, self.tensor(group)) for group in groups]
        phrases = self._encode(self._phrases_of(numbers), {}) if live else self.expect(self._phrases_of(numbers))
        tokens = [[self._tokens(number, phrases) for number in group] for group in groups]
        return [_pooled(texts) for texts in tokens] if self.pooled else tokens

    def _fill(self, numbers: np.ndarray) -> None:
        if len(self._filled) < len(self._texts):
            self._table = torch.cat([self._table, self._table.new_empty(len(self._texts), self.width)])
            self._filled = np.concatenate([self._filled, np.zeros(len(self._texts), bool)])
        if len(new := np.unique(numbers[~self._filled[numbers]])):
            phrases = self.expect(self._phrases_of(new))
            self._table[new] = _pooled([self._tokens(number, phrases) for number in new])
            self._filled[new] = True

    @torch.no_grad()
    def expect(self, phrases: set[str]) -> dict[str, Tensor]:
        """Encode now, in large batches, what would otherwise come a few phrases at a time."""
        return self._encode(phrases, self._phrases)

    def _phrases_of(self, numbers: np.ndarray) -> set[str]:
        return {phrase for number in numbers for phrase in self._texts[number]}

    def _encode(self, phrases: set[str], known: dict[str, Tensor]) -> dict[str, Tensor]:
        if new := sorted(phrases.difference(known)):
            for phrase, vectors in zip(new, self.encoder(new), strict=True):
                known[phrase] = functional.layer_norm((vectors - self._mean) / self.spread, (self.width,)).to(
                    self.device
                )
        return known

    def _tokens(self, number: int, phrases: dict[str, Tensor]) -> Tensor:
        text = self._texts[number]
        return torch.cat([phrases[phrase] for phrase in text]) if len(text) > 1 else phrases[text[0]]


def _pooled(texts: list[Tensor]) -> Tensor:
    return torch.cat([tokens.mean(0, keepdim=True) if len(tokens) > 1 else tokens for tokens in texts])


class GruReader(nn.GRU):
    def forward(self, texts: list[Tensor]) -> Tensor:  # type: ignore[override]
        return super().forward(pack_sequence(texts, enforce_sorted=False))[1][0]


class Network(nn.Module):
    def __init__(self, lexicon: Lexicon, width: int) -> None:
        super().__init__()
        # One reader each for the observation, the description, the inventory and the command.
        self.readers = nn.ModuleList(
            nn.Sequential(nn.Linear(lexicon.width, width), nn.Tanh())
            if lexicon.pooled
            else GruReader(lexicon.width, width)
            for _ in range(4)
        )
        # One hidden layer over the pair, in two halves, so that each text passes through it once.
        self.state, self.command = nn.Linear(3 * width, width), nn.Linear(width, width, bias=False)
        self.rating, self.value = nn.Linear(width, 1), nn.Linear(width, 1)
        self.to(lexicon.device)

    def forward(self, lexicon: Lexicon, states: Sequence[State], live: bool = False) -> tuple[Tensor, Tensor]:
        """Ratings, (states, most commands), padded with minus infinity; and the states' values, for a critic."""
        counts = np.array([len(state.commands) for state in states])
        columns = [*np.array([state.texts for state in states]).T, np.concatenate([state.commands for state in states])]
        distinct = [np.unique(column, return_inverse=True) for column in columns]
        inputs = lexicon.inputs([numbers for numbers, _ in distinct], live)
        *texts, commands = (reader(each) for reader, each in zip(self.readers, inputs, strict=True))
        *places, picks = (lexicon.tensor(inverse) for _, inverse in distinct)
        state = self.state(torch.cat([each.index_select(0, at) for each, at in zip(texts, places, strict=True)], 1))
        owners = lexicon.tensor(np.repeat(np.arange(len(states)), counts))
        pairs = (state.index_select(0, owners) + self.command(commands).index_select(0, picks)).relu()
        offered = lexicon.tensor(np.arange(max(counts.max(), 1)) < counts[:, None])
        ratings = pairs.new_full(offered.shape, -torch.inf).masked_scatter(offered, self.rating(pairs))
        return ratings, self.value(state.relu())[:, 0]


class Drrn:
    """Draws a command from the softmax of its ratings. At temperature 0 it takes the best."""

    def __init__(self, network: Network, lexicon: Lexicon, temperature: float) -> None:
        self.network, self.lexicon, self.temperature = network, lexicon, temperature

    def start(self, random: np.random.Generator) -> None:
        self._random = random
        self._read: dict[View, State] = {}

    def read(self, views: Views) -> list[State]:
        """Training asks for a step's views again, so the last ones are kept."""
        self._read = {view: self._read.get(view) or self.lexicon.state(view) for view in views.values()}
        return list(self._read.values())

    @torch.no_grad()
    def act(self, views: Views) -> list[int]:
        ratings = self.network(self.lexicon, self.read(views))[0].cpu().numpy()
        return (ratings + self.temperature * self._random.gumbel(size=ratings.shape)).argmax(1).tolist()
