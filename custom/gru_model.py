"""An example of a trainable in-context model of your own. docs/how-to/model.md explains it."""

from torch import Tensor, nn


class GruModel(nn.Module):
    """Two recurrent layers in place of the transformer's. They must hold a whole demonstration in their state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, width, num_layers=2, batch_first=True)

    def forward(self, tokens: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Tokens and outputs are (batch, tokens, width). The state is (batch, layers, width): its batch comes first."""
        outputs, state = self.gru(tokens, None if state is None else state.transpose(0, 1).contiguous())
        return tokens + outputs, state.transpose(0, 1)
