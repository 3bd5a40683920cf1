"""What counts as an object in an agent's view. It imports no game, so a dataset trains wherever PyTorch runs."""

from unseen.in_context.minihack.states import DARK_FLOOR, FLOOR, STAIRS_UP, WALLS

BARE = (*WALLS, FLOOR, DARK_FLOOR, STAIRS_UP)  # They are no objects. The player starts on the stairs up.
