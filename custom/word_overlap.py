"""An example of a text agent of your own. docs/how-to/text-agent.md explains it."""

from collections import Counter
from typing import Any

import numpy as np


class WordOverlap:
    """Prefers the commands that share the most words with those that scored in training, and avoids repeats."""

    def __init__(self) -> None:
        self.scoring_words: set[str] = set()
        self.tries: Counter[str] = Counter()  # Each episode plays a fresh copy of the agent, so this starts empty.

    def train(self, games: list[Any], episodes: int, rng: np.random.Generator) -> None:
        for game in games * episodes:
            turn = game.reset()
            while not turn.done:
                choice = rng.integers(len(turn.commands))
                command, turn = turn.commands[choice], game.step(choice)
                if turn.reward > 0:
                    self.scoring_words.update(command.lower().split())

    def act(self, turn: Any, rng: np.random.Generator) -> int:
        worth = [
            len(self.scoring_words.intersection(command.lower().split())) - 10 * self.tries[command] + rng.random()
            for command in turn.commands
        ]
        choice = int(np.argmax(worth))
        self.tries[turn.commands[choice]] += 1
        return choice
