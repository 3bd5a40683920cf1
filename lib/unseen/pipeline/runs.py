"""Experiments, and sweeps over their settings."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd

from unseen.errors import UnseenError
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.experiments import BaseExperiment
from unseen.pipeline.jobs import Job
from unseen.pipeline.workspace import Workspace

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

    def rows(self) -> pd.DataFrame:
        """Its results, once its phases have run."""
        ...


def sweep(base: Experiment, /, **values: Iterable[Any] | Mapping[Any, Mapping[str, Any]]) -> pd.DataFrame:
    """Run `base` at every combination of `values`, and return all rows, with a column for each keyword.

    A keyword names a setting and lists its values, as in `sweep(base, burstiness=[0.0, 1.0], seed=[0, 1])`. To vary
    several settings together, map labels to them: `size={"small": {"layers": 1, "width": 16}, ...}`.
    A run that has finished, in this sweep or in any other, is not done again.
    """
    axes = []
    for name, listed in values.items():
        if isinstance(listed, str) or not isinstance(listed, Iterable):
            raise UnseenError(f"sweep: {name} should list values, as in {name}=[{listed!r}].")
        axes.append(list(listed.items()) if isinstance(listed, Mapping) else [(each, {name: each}) for each in listed])
        if not axes[-1]:
            raise UnseenError(f"sweep: {name} lists no values.")
    points = list(itertools.product(*axes))
    experiments = [base.replace(**{k: v for _, settings in point for k, v in settings.items()}) for point in points]
    tables = [
        rows.assign(**{name: [label] * len(rows) for name, (label, _) in zip(values, point, strict=True)})
        for point, rows in zip(points, _rows_of(experiments), strict=True)
    ]
    return pd.concat(tables, ignore_index=True)


def run_experiments(experiments: Iterable[Experiment]) -> pd.DataFrame:
    """As `sweep`, for experiments that are no grid."""
    tables = _rows_of(list(experiments))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _rows_of(experiments: Sequence[Experiment]) -> list[pd.DataFrame]:
    reused = list(map(_committed_rows, experiments))
    _run_phases([each for each, rows in zip(experiments, reused, strict=True) if rows is None])
    return [_computed_rows(each) if rows is None else rows for each, rows in zip(experiments, reused, strict=True)]


def _committed_rows(experiment: Experiment) -> pd.DataFrame | None:
    if not (isinstance(experiment, BaseExperiment) and experiment.columns):
        return None
    if (rows := experiment.workspace.committed_rows(experiment.key)) is None:
        return None
    return rows.filter([*experiment.columns, "key"]).drop_duplicates().dropna(axis=1, how="all")


def _computed_rows(experiment: Experiment) -> pd.DataFrame:
    rows = experiment.rows()
    return rows.assign(key=experiment.key) if isinstance(experiment, BaseExperiment) else rows


def _run_phases(experiments: Sequence[Experiment]) -> None:
    for phases in itertools.zip_longest(*(each.phases() for each in experiments)):
        labelled: dict[str, dict[Path, Job]] = {}
        for label, jobs in filter(None, phases):
            labelled.setdefault(label, {}).update(jobs)
        for label, jobs in labelled.items():
            if jobs:  # Files of one name hold play of the same levels. In a row, a worker builds their games once.
                in_order = [jobs[path] for path in sorted(jobs, key=lambda path: path.name)]
                run_jobs(label, in_order, experiments[0].workspace.executor)
