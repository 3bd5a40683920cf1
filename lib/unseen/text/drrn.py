"""The paper's agent, of the DRRN kind: it reads the state and each command, and rates each pair."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence

from unseen.text.lexicon import Lexicon, State
from unseen.text.play import View, Views


class GruReader(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(inputs, width)

    def forward(self, texts: list[Tensor]) -> Tensor:
        return self.gru(pack_sequence(texts, enforce_sorted=False))[1][0]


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

    def forward(
        self, lexicon: Lexicon, states: Sequence[State], live: np.random.Generator | None = None
    ) -> tuple[Tensor, Tensor]:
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
