"""A user's network that turns a state into a token. docs/gymnasium.md explains it."""

from torch import Tensor, nn

from unseen.errors import UnseenError, forbid_exit
from unseen.in_context.encoders import Encoder, Memo
from unseen.in_context.episodes import Fields, State


class UserEncoder(Encoder):
    """`CLASS(fields, width)` maps a dict with a tensor for each field, (rows, ...), to tokens, (rows, width)."""

    def __init__(self, made: type, fields: Fields, width: int) -> None:
        super().__init__()
        self.reads, self._width = fields, width
        try:
            with forbid_exit(made.__name__):
                self.network: nn.Module = made(dict(fields), width)
        except TypeError as error:
            raise UnseenError(
                f"{made.__name__} should be built from two arguments, a state's fields and a token's width: {error}."
            ) from error

    def inputs(self, states: State, first: State) -> State:
        return {name: states[name] for name in self.reads}

    def forward(self, inputs: dict[str, Tensor], memo: Memo | None = None) -> Tensor:
        name, expected = type(self.network).__name__, (len(next(iter(inputs.values()))), self._width)
        with forbid_exit(name):
            tokens = self.network(inputs)
        if (found := tuple(tokens.shape) if isinstance(tokens, Tensor) else type(tokens).__name__) != expected:
            raise UnseenError(f"{name} should return a tensor of shape (rows, width), here {expected}, not {found}.")
        return tokens
