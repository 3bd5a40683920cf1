"""What `unseen` remembers of an episode. It goes by which commands come and go, so rewording does not fool it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from unseen.text.ours.sense import Reading

_Key = tuple[str, int, int]  # Rewording can make commands read the same: which of them it is, and of how many.


class Memory:
    def __init__(self) -> None:
        self.scored: list[Reading] = []
        self.failed: list[Reading] = []
        self._tries: Counter[_Key] = Counter()
        self._leads: dict[_Key, float] = {}  # Where play has shown better than the language model's guess.
        self._offered: dict[_Key, bool] = {}  # Whether each can score.
        self._last: tuple[_Key, Reading] | None = None

    def recall(
        self, commands: Sequence[str], readings: Sequence[Reading], scores: np.ndarray, leads: np.ndarray, reward: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take in a turn. Returns how often each command was tried, and its chance to lead to a score."""
        totals, seen, keys = Counter(commands), Counter[str](), []
        for command in commands:
            keys.append((command, seen[command], totals[command]))
            seen[command] += 1
        offered = dict(zip(keys, scores > 0.5, strict=True))
        guesses = dict(zip(keys, leads, strict=True))
        self._notice(offered, guesses, reward)
        self._offered = offered
        known = [self._leads.get(key, guess) for key, guess in guesses.items()]
        return np.array([self._tries[key] for key in keys]), np.array(known)

    def chose(self, choice: int, reading: Reading) -> None:
        self._last = list(self._offered)[choice], reading
        self._tries[self._last[0]] += 1

    def _notice(self, offered: dict[_Key, bool], leads: dict[_Key, float], reward: int) -> None:
        if not self._last:
            return
        last, read = self._last
        before, now = ({key[0] for key in each} for each in (self._offered, offered))
        new = [key for key in offered if key[0] not in before]
        gained = any(offered[key] for key in new)
        lost = any(scores for key, scores in self._offered.items() if key[0] not in now)
        if reward > 0:  # What a score brings up can only undo it.
            self.scored.append(read)
            self._leads.update(dict.fromkeys(new, 0.0))
        elif not new or (lost and not gained):  # It did nothing, or did harm, which a new command will undo.
            self._leads[last] = 0.0
            self.failed += [read] * bool(self._offered[last])
            if new or before - now:  # With nothing new, the undoing reads the same as the harm.
                self._leads[max(new or [last], key=lambda key: leads.get(key, 0))] = 1.0
