"""Checks on the lists of tasks in params.yaml, which the schema cannot make."""

import functools
import itertools
from collections.abc import Iterable, Mapping

from unseen.config.custom import is_level
from unseen.config.seeds import generator
from unseen.envs.procgen.games import is_procgen
from unseen.envs.tasks import check_task, make, short_name
from unseen.errors import UnseenError

Lists = Mapping[str, Iterable[str]]  # A key of params.yaml -> its tasks.


def check_tasks(trained: Lists, unseen: Lists, others: Lists | None = None, procgen: bool = False) -> None:
    """Every task exists and is of the right kind, and none that must be unseen is trained on."""
    names: dict[str, str] = {}
    for key, tasks in {**trained, **unseen, **(others or {})}.items():
        for task in tasks:
            try:
                if names.setdefault(name := short_name(task).lower(), task) != task:
                    raise UnseenError(f"{task} and {names[name]} have the same name. Rename one.")
                if is_procgen(check_task(task)) != procgen:
                    raise UnseenError(f"{task} is not a task of {'Procgen' if procgen else 'MiniHack'}.")
            except UnseenError as error:
                raise UnseenError(f"params.yaml: {key}: {error}") from None
    levels = functools.cache(_first_levels)
    for (key, tasks), (other, seen) in itertools.product(unseen.items(), trained.items()):
        for task, twin in itertools.product(tasks, seen):
            # A `-Mapped` task has the levels of its namesake, with the map shown.
            same = task.replace("-Mapped", "") == twin.replace("-Mapped", "")
            if same or ((is_level(task) or is_level(twin)) and levels(task) & levels(twin)):
                raise UnseenError(
                    f"params.yaml: {key}: {task} is also in {other}{f', as {twin}' * (twin != task)}, so it is not "
                    "unseen. Remove it from one; `unseen evaluate` scores a model on any task."
                )


def _first_levels(task: str) -> set[bytes]:
    """What a player sees on a fixed walk through a few levels: the same for a copy, however it is written."""
    found = set()
    with make(task) as env:
        for level in range(3):
            views = [env.reset(seed=level)[0]["chars"]]
            for action in generator("walk").integers(8, size=40).repeat(3):
                observation, _, terminated, truncated, _ = env.step(action)
                views.append(observation["chars"])
                if terminated or truncated:
                    break
            found.add(b"".join(view.tobytes() for view in views))
    return found
