"""A turn as an agent reads it: in phrases, and perhaps reworded."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator

from unseen.envs.text_game import Turn

Reword = Callable[[str], str]
Text = tuple[str, ...]

# A cut before each item of a list keeps the phrases few, however the things are shuffled.
_CUT = re.compile(r"[.!?:,]+(?: |$)(?:and )?| (?:and )?(?=(?:an?|some) )|-= | =- ?")


@functools.lru_cache(maxsize=20_000)
def phrases_of(text: str, limit: int | None = None) -> Text:
    """The first `limit` sentences, clauses and listed items of `text`."""
    return tuple(itertools.islice(filter(None, _pieces(text)), limit)) or (text,)


def _pieces(text: str) -> Iterator[str]:
    """As `_CUT.split`, but it stops when the reader does: a room's description is long."""
    start = 0
    for cut in _CUT.finditer(text):
        yield text[start : cut.start()]
        start = cut.end()
    yield text[start:]


class View:
    """The game gets the original of the command that the agent picks, by its place in `commands`."""

    def __init__(self, turn: Turn, reword: Reword | None = None) -> None:
        self._turn, self._reword = turn, reword
        self.reward, self.done = turn.reward, turn.done
        self.commands = self._reworded(turn.commands)

    def texts(self, limit: int) -> list[Text]:
        """The observation and the room's description, each up to `limit` phrases, and the whole inventory."""
        turn = self._turn
        texts = phrases_of(turn.observation, limit), phrases_of(turn.description, limit), phrases_of(turn.inventory)
        return [self._reworded(text) for text in texts]

    def _reworded(self, phrases: Text) -> Text:
        return tuple(map(self._reword, phrases)) if self._reword else phrases
