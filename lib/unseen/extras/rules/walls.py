"""What the transformer with a token for each object is told of walls, which get no token."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.in_context.minihack.states import CROP, MOVES, WALLS

_CENTRE = CROP // 2
_LONGEST = 9  # Steps. No level has a longer way.


def walls_in(glyphs: Tensor) -> Tensor:
    """Of flattened views: (steps, CROP, CROP), true for wall and rock."""
    return ((glyphs >= WALLS.start) & (glyphs < WALLS.stop)).view(-1, CROP, CROP)


class Walls(nn.Module):
    """For each token, a linear map of which cells are walls: near the player, and beside the token's own."""

    beside: Tensor

    def __init__(self, view: int, width: int) -> None:
        super().__init__()
        self._near = slice(_CENTRE - view, _CENTRE + view + 1)
        self.of_player = nn.Linear((2 * view + 1) ** 2, width, bias=False)
        self.of_token = nn.Linear(len(MOVES), width, bias=False)
        y, x = torch.cartesian_prod(*[torch.arange(CROP) + 1] * 2).unbind(1)
        beside = torch.stack([(y + dy) * (CROP + 2) + x + dx for dx, dy in MOVES], dim=1)  # In a padded view.
        self.register_buffer("beside", beside, persistent=False)

    def forward(self, walls: Tensor, step: Tensor, cell: Tensor) -> Tensor:
        near = self.of_player(walls[:, self._near, self._near].flatten(1).float()).index_select(0, step)
        padded = functional.pad(walls, (1, 1, 1, 1), value=True).flatten(1)
        return near + self.of_token(padded[step[:, None], self.beside[cell]].float())


def first_moves(walls: Tensor) -> Tensor:
    """For each cell, a bit for each move that starts a shortest way to it round the walls. It knows of nothing else."""
    found = torch.zeros_like(walls, dtype=torch.uint8)
    for move, (dx, dy) in enumerate(MOVES):
        found[:, _CENTRE + dy, _CENTRE + dx] = 1 << move
    free = ~walls
    free[:, _CENTRE, _CENTRE] = False
    found *= free
    for _ in range(_LONGEST - 1):
        wide = functional.pad(found, (1, 1, 1, 1))
        rows = wide[:, :-2] | wide[:, 1:-1] | wide[:, 2:]
        found |= (rows[..., :-2] | rows[..., 1:-1] | rows[..., 2:]) * (free & (found == 0))
    return found


class Paths(nn.Module):
    """For each token, an embedding of the moves that start a shortest way to it, and of whether the action is one."""

    bits: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.moves = nn.Linear(len(MOVES), width, bias=False)
        nn.init.normal_(self.moves.weight, std=0.7)
        self.approached = nn.Parameter(0.7 * torch.randn(width))
        bits = (torch.arange(2 ** len(MOVES))[:, None] >> torch.arange(len(MOVES))) & 1
        self.register_buffer("bits", functional.normalize(bits.float()), persistent=False)

    def forward(self, walls: Tensor, step: Tensor, cell: Tensor, action: Tensor) -> Tensor:
        moves = first_moves(walls).flatten(1)[step, cell].long()
        return self.moves(self.bits).index_select(0, moves) + ((moves >> action) & 1)[:, None] * self.approached
