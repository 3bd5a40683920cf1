"""The paper's agent, of the DRRN kind: it reads the state and each command, and rates each pair."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from unseen.text.lexicon import Lexicon, State, phrase_means
from unseen.text.play import Text, View, Views

_TRIED = 20.0  # The input for a command that was tried. It is one number beside many, so it is large.


class GruReader(nn.Module):
    """The last state of a GRU over a text's tokens; or `by_phrase`, the mean of those over each of its phrases.

    A game's texts are long, and share most of their short phrases, so that is many times as fast.
    """

    def __init__(self, inputs: int, width: int, by_phrase: bool) -> None:
        super().__init__()
        self.gru, self._by_phrase = nn.GRU(inputs, width), by_phrase

    def forward(self, texts: Sequence[Text], tokens: Mapping[str, Tensor]) -> Tensor:
        if not self._by_phrase:
            return self._last([torch.cat([tokens[phrase] for phrase in text]) for text in texts])
        return phrase_means(texts, lambda phrases: self._last([tokens[each] for each in phrases]))

    def _last(self, sequences: list[Tensor]) -> Tensor:
        """As through `pack_sequence`, which would first copy each of them into a padded batch."""
        lengths = np.array([len(each) for each in sequences])
        order, steps = np.argsort(-lengths, kind="stable"), np.arange(lengths.max())[:, None]
        running, tokens = steps < lengths[order], torch.cat(sequences)
        rows = ((np.cumsum(lengths) - lengths)[order] + steps)[running]
        packed = tokens.index_select(0, torch.from_numpy(rows).to(tokens.device))
        batch = PackedSequence(packed, torch.from_numpy(running.sum(1)), torch.from_numpy(order).to(tokens.device))
        return self.gru(batch)[1][0]


class Network(nn.Module):
    def __init__(self, lexicon: Lexicon, width: int, memory: bool = False, by_phrase: bool = False) -> None:
        """With `memory`, a rating also reads the observation that brought its command up, and whether it was tried.

        Without that, what matters to one command is lost among a state's dozens of phrases, or was said turns ago.
        """
        super().__init__()
        # One reader each for the observation, the description, the inventory and the command.
        self.readers = nn.ModuleList(
            nn.Sequential(nn.Linear(lexicon.width, width), nn.Tanh())
            if lexicon.pooled
            else GruReader(lexicon.width, width, by_phrase)
            for _ in range(4)
        )
        # One hidden layer over the pair, in parts, so that each text passes through it once.
        self.state, self.command = nn.Linear(3 * width, width), nn.Linear(width, width, bias=False)
        self.rating, self.value = nn.Linear(width, 1), nn.Linear(width, 1)
        self.memory = nn.Linear(width + 1, width, bias=False) if memory else None
        self.to(lexicon.device)

    def forward(
        self, lexicon: Lexicon, states: Sequence[State], live: np.random.Generator | None = None
    ) -> tuple[Tensor, Tensor]:
        """Ratings, (states, most commands), padded with minus infinity; and the states' values, for a critic."""
        counts = np.array([len(state.commands) for state in states])
        columns = [*np.array([state.texts for state in states]).T, np.concatenate([state.commands for state in states])]
        if self.memory:
            columns[0] = np.concatenate([columns[0], *(state.causes for state in states)])
        groups, inverses = zip(*(np.unique(column, return_inverse=True) for column in columns), strict=True)
        if lexicon.pooled:
            means = lexicon.inputs(groups, live)
            *texts, commands = (reader(each) for reader, each in zip(self.readers, means, strict=True))
        else:
            read, tokens = lexicon.tokens(groups, live)
            *texts, commands = (reader(each, tokens) for reader, each in zip(self.readers, read, strict=True))
        *places, picks = map(lexicon.tensor, inverses)
        places[0], causes = places[0][: len(states)], places[0][len(states) :]
        state = self.state(torch.cat([each.index_select(0, at) for each, at in zip(texts, places, strict=True)], 1))
        owners = lexicon.tensor(np.repeat(np.arange(len(states)), counts))
        pairs = state.index_select(0, owners) + self.command(commands).index_select(0, picks)
        if self.memory:
            tried = lexicon.tensor(np.concatenate([state.tried for state in states]))
            pairs = pairs + self.memory(torch.cat([texts[0].index_select(0, causes), _TRIED * tried[:, None]], 1))
        offered = lexicon.tensor(np.arange(max(counts.max(), 1)) < counts[:, None])
        ratings = pairs.new_full(offered.shape, -torch.inf).masked_scatter(offered, self.rating(pairs.relu()))
        return ratings, self.value(state.relu())[:, 0]


class Drrn:
    """Draws a command from the softmax of its ratings. At temperature 0 it takes the best."""

    def __init__(self, network: Network, lexicon: Lexicon, temperature: float) -> None:
        self.network, self.lexicon, self.temperature = network, lexicon, temperature

    def start(self, random: np.random.Generator) -> None:
        self._random = random
        self._read: dict[View, State] = {}
        self._causes: dict[int, dict[int, int]] = defaultdict(dict)  # In each game, of the commands on offer.
        self._tried: dict[int, set[int]] = defaultdict(set)

    def read(self, views: Views) -> list[State]:
        """Training asks for a step's views again, so the last ones are kept."""
        self._read = {view: self._read.get(view) or self._recall(place, view) for place, view in views.items()}
        return list(self._read.values())

    def _recall(self, place: int, view: View) -> State:
        state = self.lexicon.state(view)
        if self.network.memory:
            commands, causes, now = state.commands.tolist(), self._causes[place], int(state.texts[0])
            self._causes[place] = causes = {each: causes.get(each, now) for each in commands}
            state.causes[:] = [causes[each] for each in commands]
            state.tried[:] = [each in self._tried[place] for each in commands]
        return state

    @torch.no_grad()
    def act(self, views: Views) -> list[int]:
        states = self.read(views)
        choices = self.choose(views, self.network(self.lexicon, states)[0].cpu().numpy())
        for place, state, choice in zip(views, states, choices, strict=True):
            self._tried[place].add(int(state.commands[choice]))
        return choices

    def choose(self, views: Views, ratings: np.ndarray) -> list[int]:
        return (ratings + self.temperature * self._random.gumbel(size=ratings.shape)).argmax(1).tolist()
