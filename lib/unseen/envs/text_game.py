"""What a text game shows its player. Nothing else reaches an agent."""

from typing import NamedTuple, Protocol


class Turn(NamedTuple):
    observation: str  # The answer to the last command.
    description: str  # Of the room.
    inventory: str
    commands: tuple[str, ...]  # Those admissible now; none once the game is over. An agent gets them shuffled.
    reward: int  # The rise in the score that the game displays.
    done: bool


class TextGame(Protocol):
    max_score: int

    @property
    def score(self) -> int:
        """In points, as the game displays it now."""
        ...

    def reset(self) -> Turn: ...

    def step(self, command: str) -> Turn: ...
