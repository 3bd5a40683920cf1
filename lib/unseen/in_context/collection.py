"""The run that collects an expert's episodes into a dataset."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from unseen.errors import UnseenError
from unseen.in_context.dataset import Dataset, write_dataset
from unseen.in_context.demonstrations import record
from unseen.in_context.episodes import Episode
from unseen.in_context.task import Task, spaces_of
from unseen.pipeline.keys import Run, described

_SHARD = 25  # Levels in a job: the most that a worker loses when it is killed.


@dataclass(frozen=True)
class Collection(Run):
    """Level and episode numbers are its only seeds. Failed episodes are dropped, as in the paper."""

    tasks: tuple[Task, ...]
    levels: range  # Of each task.
    episodes: int
    detour_episodes: int
    sticky: float
    tries: int = 1  # For each episode, before it is given up.
    staggered: bool = False  # Whether each task's levels follow the last task's, in place of having the same numbers.

    def shards(self) -> list[Self]:
        """Small collections of one task each, which together have the same episodes in the same order."""
        shards = []
        for number, task in enumerate(self.tasks):
            shift = self.staggered * number * len(self.levels)
            levels = range(self.levels.start + shift, self.levels.stop + shift)
            parts = (levels[start : start + _SHARD] for start in range(0, len(levels), _SHARD))
            shards += [replace(self, tasks=(task,), levels=part, staggered=False) for part in parts]
        return shards

    def write(self, out: Path, key: str) -> None:
        write_dataset(out, [episode for shard in self.shards() for episode in shard.record()], self.origin(key))

    def is_stored(self, out: Path, key: str) -> bool:
        try:
            return (stored := Dataset(out)).origin.get("key") == key and stored.verify() is stored
        except UnseenError:
            return False

    def origin(self, key: str) -> dict[str, Any]:
        params = {"tasks": [task.name for task in self.tasks], "levels": [self.levels.start, self.levels.stop]}
        params |= {
            name: getattr(self, name) for name in ("episodes", "detour_episodes", "sticky", "tries", "staggered")
        }
        task = self.tasks[0]
        expert = task.expert.name if task.expert else task.planner_name
        about = {"key": key, "params": params, "expert": expert, "versions": described(self)[1].packages}
        return about | spaces_of(self.tasks)

    def record(self) -> list[Episode]:
        """The episodes of a shard."""
        (task,), count, kept = self.tasks, self.episodes + self.detour_episodes, list[Episode]()
        with task.make(self.sticky) as env:
            for level, number in itertools.product(self.levels, range(count)):
                streams = range(number, count * self.tries, count)
                tried = (record(task, env, level, stream, detours=number >= self.episodes) for stream in streams)
                kept += itertools.islice(filter(task.is_worth_keeping, tried), 1)
        return kept
