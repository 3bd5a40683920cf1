"""The games' names, and the range by which each one's return is normalized."""

from unseen.envs.tasks import PROCGEN
from unseen.errors import UnseenError, suggest

ACTIONS = 15  # Action a below 9 pushes the stick to (a // 3 − 1, a % 3 − 1); the rest are buttons.
IDLE, FIRE = 4, 9
FRAME = (64, 64, 3)
STATE = {"frame": ("uint8", FRAME)}  # What a model reads: the dtype and the shape of each field.

# game -> the returns that count as 0 and as 1 in easy mode, from openai/train-procgen
BOUNDS: dict[str, tuple[float, float]] = {
    "bigfish": (1, 40),
    "bossfight": (0.5, 13),
    "caveflyer": (3.5, 12),
    "chaser": (0.5, 13),
    "climber": (2, 12.6),
    "coinrun": (5, 10),
    "dodgeball": (1.5, 19),
    "fruitbot": (-1.5, 32.4),
    "heist": (3.5, 10),
    "jumper": (1, 10),
    "leaper": (1.5, 10),
    "maze": (5, 10),
    "miner": (1.5, 13),
    "ninja": (3.5, 10),
    "plunder": (4.5, 30),
    "starpilot": (2.5, 64),
}
TASKS = tuple(PROCGEN + game for game in BOUNDS)


def check_task(task: str) -> None:
    if task not in TASKS:
        raise UnseenError(
            f"unknown task '{task}' of Procgen. {suggest(PROCGEN + task.lower().removeprefix(PROCGEN), TASKS)}"
        )


def normalized(task: str, score: float) -> float:
    low, high = BOUNDS[task.removeprefix(PROCGEN)]
    return (score - low) / (high - low)
