"""Ways to make a demonstration a worse guide, in any task."""

from collections.abc import Iterator
from dataclasses import dataclass

from unseen.config.seeds import generator
from unseen.errors import UnseenError
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.episodes import Episode
from unseen.in_context.evaluation import Batch, EvaluationSpec
from unseen.in_context.task import Task


@dataclass(frozen=True)
class OtherLevel:
    """Each level gets the demonstrations of the next level with another map.

    A task with a single map has no such level, and borrows from the first of `spare_tasks` that has one.
    """

    spare_tasks: tuple[Task, ...] = ()

    def __call__(self, spec: EvaluationSpec, batch: Batch) -> Batch:
        swapped = {}
        for level, own in batch.shown.items():
            layout = spec.task.layout(own[0])
            others = (shown for task, shown in self._donors(spec, batch, level) if task.layout(shown[0]) != layout)
            if (other := next(others, None)) is None:
                raise UnseenError(f"no level has another map than level {level} of {spec.task.name}.")
            swapped[level] = other
        return batch._replace(shown=swapped)

    def _donors(self, spec: EvaluationSpec, batch: Batch, level: int) -> Iterator[tuple[Task, list[Episode]]]:
        for other in sorted(batch.shown, key=lambda other: (other <= level, other)):
            yield spec.task, batch.shown[other]
        for task in self.spare_tasks:
            yield task, demonstrations_for(task, [level], spec.demonstrations, spec.sticky, spec.seed)[level]


@dataclass(frozen=True)
class WrongActions:
    """This share of a demonstration's steps show another action than the one taken."""

    share: float

    def __call__(self, spec: EvaluationSpec, batch: Batch) -> Batch:
        shown = {}
        for level, episodes in batch.shown.items():
            rng = generator("wrong actions", spec.seed, level)
            shown[level] = [episode.with_wrong_actions(self.share, spec.task.moves, rng) for episode in episodes]
        return batch._replace(shown=shown)
