"""Widgets for the text study: play a game beside the agent, and see what fine-tuning does to a word."""

import html
from collections import Counter
from collections.abc import Sequence

import ipywidgets as widgets
import numpy as np
import pandas as pd
import torch

from unseen.config.seeds import generator
from unseen.envs.text_game import TextGame, Turn
from unseen.envs.twc.generator import generate_house, items
from unseen.envs.twc.house import House
from unseen.envs.twc.simulator import Simulator
from unseen.errors import UnseenError
from unseen.explore.panel import Panel, use_one_thread
from unseen.pipeline.devices import precision
from unseen.pipeline.progress import Progress
from unseen.pipeline.workspace import Workspace
from unseen.text import drift
from unseen.text.drrn import Drrn
from unseen.text.encoders import Encoder, frozen, language_model
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.inputs import cache_path, check_encoder, located, model_of
from unseen.text.jericho.experiment import kept_encoders
from unseen.text.play import View
from unseen.text.training import Trainer


def house(workspace: Workspace, number: int, new_objects: bool) -> House:
    """A TWC game of our own. With `new_objects`, it has none that `trained_agent` has met."""
    return generate_house(
        workspace.params.twc.focus, items(new_objects), generator("explore", number, int(new_objects))
    )


def trained_agent(workspace: Workspace, encoder: str, tuned: Tuned | None = None) -> Drrn:
    """The paper's agent, trained now on TWC games of our own."""
    use_one_thread()
    twc = workspace.params.twc
    houses = [house(workspace, number, False) for number in range(twc.games.per_split)]
    source = model_of(workspace, encoder).source
    pretrained = frozen(source, twc.agent.pooled, cache_path(workspace), precision(language_model=True))
    trainer = Trainer(lambda: [Simulator(each) for each in houses], twc.agent, twc.seeds[0], pretrained, tuned)
    progress = Progress("train", twc.episodes)
    for number, _ in enumerate(trainer.rounds(twc.episodes, twc.games.steps), 1):
        progress.update(min(number * twc.agent.at_once, twc.episodes))
    progress.finish()
    return trainer.agent


class Adventure(Panel):
    """Play a text game, with the commands in the order of the agent's Q-values.

    The agent has no memory, so its best command can lead round in a loop. The commands that were sent least
    often therefore come first.
    """

    def __init__(self, game: TextGame, agent: Drrn) -> None:
        super().__init__({"Enter": self._step, "r": self._start}, single=("Enter", "r"))
        self._game, self._agent = game, agent
        self.text, self.commands = widgets.HTML(), widgets.Select(rows=10, layout={"width": "95%"})
        self.send, self.again = self._button("Send", "Enter"), self._button("Start again", "r")
        # The text changes its height, so it comes last, and nothing moves under the pointer.
        self._lay_out(self.commands, widgets.HBox([self.send, self.again]), self.error, self.text)
        self.attempt(self._start)

    @torch.no_grad()
    def ranking(self, turn: Turn) -> list[tuple[int, float, str]]:
        """How often each command was sent, its Q-value, and the command. The first is the next to try."""
        if turn.done:
            return []
        lexicon, sent = self._agent.lexicon, self._sent
        q_values = self._agent.network(lexicon, [lexicon.state(View(turn))])[0][0].tolist()
        rows = [(sent[command], value, command) for value, command in zip(q_values, turn.commands, strict=True)]
        return sorted(rows, key=lambda row: (row[0], -row[1]))

    def _start(self) -> None:
        self.score = self._moves = 0
        self._sent: Counter[str] = Counter()
        self._show(self._game.reset())

    def _choose(self, index: int) -> None:
        if 0 <= index < len(self.commands.options):
            self.commands.index = index

    def _step(self) -> None:
        if (command := self.commands.value) is None:
            return
        turn = self._game.step(command)
        self._sent[command] += 1
        self.score, self._moves = self.score + turn.reward, self._moves + 1
        self._show(turn, f"> {command}")

    def _show(self, turn: Turn, sent: str = "") -> None:
        self.commands.options = [
            (f"{value:+.2f}   {command}{'   (sent before)' * bool(times)}", command)
            for times, value, command in self.ranking(turn)
        ]
        self.commands.index, self.send.disabled = None if turn.done else 0, turn.done
        moves = f"{self._moves} move{'s' * (self._moves != 1)}"
        state = f"Score {self.score} of {self._game.max_score}, after {moves}." + " The end." * turn.done
        texts = filter(None, dict.fromkeys([state, sent, turn.observation, turn.description, turn.inventory]))
        self.text.value = "".join(f'<p style="line-height: 1.4">{html.escape(each)}</p>' for each in texts)


def tuned_here(workspace: Workspace, encoder: str, learning_rate: float) -> tuple[Encoder, Encoder]:
    """A language model, and a copy that is fine-tuned now, on TWC games of our own."""
    source, twc = located(workspace, check_encoder(workspace, encoder, finetuned=True)), workspace.params.twc
    tuning = Tuning(learning_rate, twc.finetuning.bursts, twc.finetuning.updates, twc.finetuning.batch)
    trained_agent(workspace, encoder, tuned := Tuned(source, twc.agent.pooled, tuning))
    return language_model(source), tuned.encoder


def tuned_on_jericho(workspace: Workspace) -> tuple[Encoder, Encoder]:
    """`jericho.probed`, and the first copy that the study fine-tuned."""
    try:
        result = kept_encoders(workspace)[0]
    except (UnseenError, IndexError):
        raise UnseenError("no encoder has been fine-tuned on Jericho here. Run `dvc repro jericho_train`.") from None
    pretrained = language_model(located(workspace, result["settings"]["model"]))
    return pretrained, language_model(str(result["path"] / "encoder"))


class Neighbours(Panel):
    """A typed word's nearest neighbours, before and after fine-tuning."""

    def __init__(self, before: Encoder, after: Encoder, probe: str, words: Sequence[str] = ()) -> None:
        """Neighbours come from the probe vocabulary and `words`."""
        super().__init__({})
        self._words = list(dict.fromkeys([*drift.WORDS, *words]))
        self._encoders, self._probe = {"pretrained": before, "fine-tuned": after}, probe
        self._known = {name: self._vectors(each, self._words) for name, each in self._encoders.items()}
        self.word, self.table = widgets.Text("egg", description="word", continuous_update=False), widgets.HTML()
        self._lay_out(self.word, self.error, self.table)
        self._on_change(self._show, self.word)
        self.attempt(self._show)

    def nearest(self, word: str) -> pd.DataFrame:
        """By cosine about the words' mean."""
        others, columns = [place for place, each in enumerate(self._words) if each != word.lower()], {}
        for name, encoder in self._encoders.items():
            vectors = np.concatenate([self._vectors(encoder, [word]), self._known[name][others]])
            columns[name] = [self._words[others[place - 1]] for place in drift.neighbours(vectors, drift.NEIGHBOURS)[0]]
        return pd.DataFrame(columns, index=range(1, drift.NEIGHBOURS + 1))

    def _show(self) -> None:
        self.table.value = ""  # So that an error never stands beside another word's neighbours.
        if not (word := self.word.value.strip()):
            self.table.value = "Type a word, and press Enter."
            return
        found = self.nearest(word)
        kept = found["pretrained"].isin(found["fine-tuned"]).sum()
        listed = found.to_html(border=0, col_space=60, justify="left")
        self.table.value = f"<p>{kept} of the {len(found)} words nearest to “{html.escape(word)}” stay.</p>{listed}"

    @torch.no_grad()
    def _vectors(self, encoder: Encoder, words: list[str]) -> np.ndarray:
        return np.array([tokens.mean(0).numpy() for tokens in encoder(drift.in_context(words, self._probe))])
