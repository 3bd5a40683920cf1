"""The one way to replace a setting, and when a sweep takes committed rows."""

import dataclasses
from typing import ClassVar

import pandas as pd
import pytest

from unseen import sweep
from unseen.config.fields import Count, Seed, settings
from unseen.errors import UnseenError
from unseen.notebook import Study
from unseen.pipeline.experiments import BaseExperiment
from unseen.pipeline.jobs import Job
from unseen.pipeline.keys import Run
from unseen.pipeline.workspace import Workspace


@settings
class Shape:
    width: Count


@dataclasses.dataclass(frozen=True)
class Area(BaseExperiment):
    shape: Shape
    seed: Seed = 0

    sections: ClassVar = {"shape": "shape_"}
    columns: ClassVar = ("area",)

    def phases(self):
        yield "area", {self.workspace.artifacts / self.key: Job(lambda: print("computing", self.shape.width))}

    def rows(self):
        return pd.DataFrame({"area": [self.shape.width**2]})


@pytest.fixture
def base(smoke, tmp_path):
    return Area(Workspace(tmp_path, smoke), Shape(width=2))


def test_replace_takes_fields_and_the_keys_of_sections_and_the_key_follows(base):
    changed = base.replace(seed=3, shape_width=5)
    assert (base.settings(), changed.settings()) == ({"seed": 0, "shape_width": 2}, {"seed": 3, "shape_width": 5})
    assert changed.key != base.key == changed.replace(seed=0, shape_width=2).key


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape_widht": 1}, "Did you mean 'shape_width'"),
        ({"shape_width": 0}, "width: should be greater than or equal to 1"),
        ({"seed": "a"}, "seed: should be a valid integer"),
        ({"workspace": None}, "unknown setting"),
    ],
)
def test_replace_names_a_mistake(base, change, message):
    with pytest.raises(UnseenError, match=message):
        base.replace(**change)


def test_a_runs_key_covers_its_precision():
    assert Run().key == Run(precision="float32").key != Run(precision="bfloat16").key


@pytest.mark.parametrize(
    ("mode", "edited", "computed"),
    [("scratch", ("widths",), ["4"]), ("scratch", ("recompute",), ["2", "3", "4"]), ("stage", (), ["2", "3", "4"])],
)
def test_only_a_run_by_hand_reuses_committed_rows(base, smoke, tmp_path, capsys, mode, edited, computed):
    Study(tmp_path, smoke, mode="stage").save_table("areas", sweep(base, shape_width=[2, 3]))
    capsys.readouterr()
    study = Study(tmp_path, smoke, mode=mode, edited=edited)
    assert study.needs_run("areas")
    table = sweep(Area(study, base.shape), shape_width=[2, 3, 4])
    assert table[["shape_width", "area"]].to_numpy().tolist() == [[2, 4], [3, 9], [4, 16]]
    assert sorted(line[-1] for line in capsys.readouterr().out.splitlines() if line[:-2] == "computing") == computed
