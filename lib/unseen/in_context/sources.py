"""Where the demonstrations of a level come from: the expert on that level, the expert on others, or a dataset."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator

import gymnasium as gym

from unseen.envs.tasks import short_name
from unseen.errors import UnseenError
from unseen.in_context.dataset import Dataset
from unseen.in_context.demonstrations import UnsolvedError, demonstrate, demonstrating, replayed
from unseen.in_context.episodes import Episode
from unseen.in_context.task import Task

_MOST_ALIKE = 50  # Levels in a row with the played level's map, after which the task is taken to have no other.

# From a level and a number of demonstrations. It records each only when asked, and may raise UnsolvedError.
Source = Callable[[int, int], Iterable[Episode]]


def same_level(task: Task, env: gym.Env, seed: int) -> Source:
    return lambda level, shots: demonstrating(task, env, level, shots, seed)


def other_levels(task: Task, env: gym.Env, seed: int) -> Source:
    """What a level is shown does not depend on which other levels are played."""

    @functools.lru_cache(maxsize=2 * _MOST_ALIKE)
    def episode_of(level: int) -> Episode | None:
        try:
            return demonstrate(task, env, level, 1, seed)[0]
        except UnsolvedError:
            return None

    def others(level: int) -> Iterator[Episode]:
        own, last = episode_of(level), level
        for number in itertools.count(level + 1):
            if (other := episode_of(number)) is not None and (own is None or task.layout(other) != task.layout(own)):
                last = number
                yield other
            elif number - last == _MOST_ALIKE:
                raise UnseenError(
                    f"the expert found no other map in the {_MOST_ALIKE} levels of {task.name} after {last}, "
                    "so it cannot demonstrate other levels. Choose a task whose levels differ, or same_level."
                )

    return lambda level, shots: itertools.islice(others(level), shots)


def stored(task: Task, env: gym.Env, dataset: Dataset, label: str, others: bool) -> Source:
    """A level is shown its own episodes, or one of each of the next levels with another map, wrapping round.

    Each is first replayed in `env`, which must have no sticky actions, since the level may have been edited.
    """
    by_level = dict[int, list[Episode]]()
    for episode in dataset:
        if short_name(episode.task) == short_name(task.name) and task.is_worth_keeping(episode) and not episode.detours:
            by_level.setdefault(episode.seed, []).append(episode)
    if inexact := dataset.origin.get("inexact"):
        print(f"unseen: note: {label} cannot be checked against the game. {inexact}", file=sys.stderr)

    @functools.cache
    def checked(episode: Episode) -> Episode:
        if not inexact and ((replay := replayed(task, env, episode)) is None or replay.success != episode.success):
            raise UnseenError(
                f"{label} has an episode of level {episode.seed} that no longer replays in {task.name}: "
                "it was recorded in another version of the task. Collect the dataset again."
            )
        return episode

    def shown_to(level: int, shots: int) -> Iterable[Episode]:
        found = own = by_level.get(level, [])
        if others:
            later = (by_level[each][0] for each in sorted(by_level, key=lambda each: (each <= level, each)))
            found = list(
                itertools.islice((each for each in later if not own or task.layout(each) != task.layout(own[0])), shots)
            )
        if len(found) < shots:
            where = f"levels with another map than {level}'s" if others else f"level {level}"
            raise UnsolvedError(
                f"{label} has {len(found)} successful episodes of {where} of {task.name}, and {shots} are needed."
            )
        return map(checked, found[:shots])

    return shown_to
