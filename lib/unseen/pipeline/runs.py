"""Runs: the key that says whether a stored result is current, sweeps over settings, and where their jobs are done."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from unseen.config.custom import digest
from unseen.config.workspace import EVERY_CORE, Executor, Workspace
from unseen.errors import UnseenError
from unseen.files import content_key, read_manifest
from unseen.pipeline import pool, slurm, torchrun
from unseen.pipeline.jobs import Job
from unseen.pipeline.progress import Progress
from unseen.provenance import code_fingerprint, fingerprint

if TYPE_CHECKING:
    import pandas as pd

Phase = tuple[str, Mapping[Path, Job]]  # A label for its progress, and each job by the path that it writes.


class Experiment(Protocol):
    """Everything that decides some rows of a result table: data, model, training, evaluation and seed."""

    @property
    def workspace(self) -> Workspace: ...

    def replace(self, **settings: Any) -> Self:
        """A copy with other settings. An unknown setting or a bad value is an error."""
        ...

    def phases(self) -> Iterator[Phase]:
        """Its work, such as training and then evaluation. Each phase is asked for after the one before has run."""
        ...

    def rows(self) -> "pd.DataFrame":
        """Its results, once its phases have run."""
        ...


def sweep(base: Experiment, /, **values: Iterable[Any] | Mapping[Any, Mapping[str, Any]]) -> "pd.DataFrame":
    """Run `base` at every combination of `values`, and return all rows, with a column for each keyword.

    A keyword names a setting and lists its values, as in `sweep(base, burstiness=[0.0, 1.0], seed=[0, 1])`. To vary
    several settings together, map labels to them: `size={"small": {"layers": 1, "width": 16}, ...}`.
    A run that has finished, in this sweep or in any other, is not done again.
    """
    import pandas as pd  # Workers import this module, and most need no pandas.

    axes = []
    for name, listed in values.items():
        if isinstance(listed, str) or not isinstance(listed, Iterable):
            raise UnseenError(f"sweep: {name} should list values, as in {name}=[{listed!r}].")
        axes.append(list(listed.items()) if isinstance(listed, Mapping) else [(each, {name: each}) for each in listed])
        if not axes[-1]:
            raise UnseenError(f"sweep: {name} lists no values.")
    points = list(itertools.product(*axes))
    experiments = [base.replace(**{k: v for _, settings in point for k, v in settings.items()}) for point in points]
    _run_phases(experiments)
    tables = []
    for point, experiment in zip(points, experiments, strict=True):
        rows = experiment.rows()
        tables.append(rows.assign(**{name: [at] * len(rows) for name, (at, _) in zip(values, point, strict=True)}))
    return pd.concat(tables, ignore_index=True)


def run_experiments(experiments: Iterable[Experiment]) -> "pd.DataFrame":
    """As `sweep`, for experiments that are no grid."""
    import pandas as pd

    _run_phases(listed := list(experiments))
    return pd.concat([each.rows() for each in listed], ignore_index=True) if listed else pd.DataFrame()


def _run_phases(experiments: Sequence[Experiment]) -> None:
    for phases in itertools.zip_longest(*(each.phases() for each in experiments)):
        labelled: dict[str, dict[Path, Job]] = {}
        for label, jobs in filter(None, phases):
            labelled.setdefault(label, {}).update(jobs)
        for label, jobs in labelled.items():
            if jobs:  # Files of one name hold play of the same levels. In a row, a worker builds their games once.
                in_order = [jobs[path] for path in sorted(jobs, key=lambda path: path.name)]
                run_jobs(label, in_order, experiments[0].workspace.executor)


def run_key(spec: Any, *more: Any) -> str:
    """The key of a run: of its frozen spec, the content of each file that the spec names, and its code.

    The code is the module of the spec's class, with all of ours that it imports. A field with `compare=False` does
    not count.
    """
    return fingerprint(_fields(spec), _content(more), code_fingerprint(type(spec).__module__))


def _fields(spec: Any) -> dict[str, Any]:
    return {field.name: _content(getattr(spec, field.name)) for field in dataclasses.fields(spec) if field.compare}


def _content(value: Any) -> Any:
    """`value` as JSON, with files and other runs by what they hold, and not by where they are."""
    if isinstance(value, str):
        return [value, held] if (held := digest(value)) else value
    if isinstance(value, Path):
        return stored_key(value)
    if isinstance(value, Mapping):
        return {str(key): _content(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_content, value))
    if isinstance(value, range):
        return [value.start, value.stop, value.step]
    if isinstance(value, functools.partial):
        return _content([value.func, value.args, value.keywords])
    if hasattr(type(value), "key"):
        return value.key
    if dataclasses.is_dataclass(value):
        return _fields(value)
    return [value.__qualname__, code_fingerprint(value.__module__)] if callable(value) else value


def stored_key(path: Path) -> str:
    """Of what a file or a folder holds. A dataset's manifest lists the checksums of its arrays, which may be huge."""
    if not path.exists():
        raise UnseenError(f"{path} is missing. Run the stages before this one.")
    with contextlib.suppress(UnseenError):
        if listed := read_manifest(path / "manifest.json", "dataset", 1).get("checksums"):
            return fingerprint(listed)
    return content_key(path)


def run_jobs(label: str, jobs: Sequence[Job], executor: Executor = EVERY_CORE) -> None:
    """Run the jobs that are not done, the costliest first."""
    todo = sorted((job for job in jobs if not job.done), key=lambda job: -job.cost)
    finished = sum(job.cost for job in jobs if job.done)
    progress = Progress(label, sum(job.cost for job in jobs), finished)
    if todo:
        together = all(job.needs == "ranks" for job in todo) and torchrun.local_ranks(executor) > 1
        run = slurm.run if slurm.is_chosen(executor) else torchrun.run if together else pool.run
        run(label, todo, executor, lambda cost: progress.update(finished + cost))
    progress.finish()


def trains_apart(executor: Executor) -> bool:
    """Whether training gets processes of its own, and so cannot share a job with other work."""
    return slurm.is_chosen(executor) or torchrun.local_ranks(executor) > 1
