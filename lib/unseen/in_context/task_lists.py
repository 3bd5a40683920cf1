"""Checks on the lists of tasks in params.yaml, which a settings class cannot make."""

import itertools
from collections.abc import Iterable, Mapping

from unseen.envs.tasks import short_name
from unseen.errors import UnseenError, about_key
from unseen.in_context.task import Task

Lists = Mapping[str, Iterable[str]]  # A key of params.yaml -> its tasks.


def check_tasks(kind: type[Task], trained: Lists, held_out: Lists, others: Lists | None = None) -> None:
    """Every task exists and is of that kind, and none that must be held out is trained on."""
    names: dict[str, str] = {}
    for key, tasks in {**trained, **held_out, **(others or {})}.items():
        for task in tasks:
            with about_key(key):
                if names.setdefault(name := short_name(task).lower(), task) != task:
                    raise UnseenError(f"{task} and {names[name]} have the same name. Rename one.")
                kind(task).check()
    for (key, tasks), (other, seen) in itertools.product(held_out.items(), trained.items()):
        for task, twin in itertools.product(tasks, seen):
            if kind(task).shares_levels_with(kind(twin)):
                raise UnseenError(
                    f"params.yaml: {key}: {task} is also in {other}{f', as {twin}' * (twin != task)}, so it is not "
                    "unseen. Remove it from one; `unseen evaluate` scores a model on any task."
                )
