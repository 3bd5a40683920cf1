import dataclasses
import json
import shutil

import numpy as np
import pytest

from unseen.errors import UnseenError
from unseen.in_context import collection
from unseen.in_context.collection import Collection, collect
from unseen.in_context.scheduling import collect_all
from unseen.in_context.demonstrations import make_navigation, record
from unseen.in_context.dataset import Dataset
from unseen.pipeline.executor.settings import Executor

PLAN = Collection(("MiniHack-MazeWalk-9x9-v0", "MiniHack-MultiRoom-N2-v0"), (5, 35), 1, 0, 0.1)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_store_gives_back_what_was_recorded_from_mapped_files(dataset):
    stored = dataset[-2]
    with make_navigation(stored.task, 0.1) as env:
        played = record(env, stored.task, 59, 1)
    assert (stored.level, stored.success, stored.detours) == (59, True, False)
    assert all(np.array_equal(stored.steps[name], played.steps[name]) for name in played.steps)
    assert isinstance(dataset.arrays["glyphs"].base, np.memmap)


def test_a_stopped_collection_resumes_to_the_same_files_on_any_number_of_workers(tmp_path, monkeypatch, capsys):
    whole = collect(PLAN, tmp_path / "whole", Executor(2))
    assert [whole[0].task, whole[-1].task] == list(PLAN.tasks)

    def stop_half_way(label, jobs, executor):
        for job in jobs[:2]:
            job.run()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(collection, "run_jobs", stop_half_way)
        collect(PLAN, tmp_path / "resumed")
    assert not (tmp_path / "resumed").exists()
    collect(PLAN, tmp_path / "resumed", Executor(1))
    assert "resuming at 50%" in capsys.readouterr().out
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_other_data_is_never_overwritten(dataset, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    for folder in (tmp_path, dataset.path):
        before = contents(folder)
        with pytest.raises(UnseenError, match="left as it is"):
            collect(PLAN, folder)
        assert contents(folder) == before


def test_a_collection_without_a_success_stores_nothing(tmp_path):
    plan = dataclasses.replace(PLAN, tasks=("MiniHack-Labyrinth-Small-v0",), levels=(0, 2), sticky=1.0)
    with pytest.raises(UnseenError, match="solved no episode"):
        collect(plan, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_damaged_pickled_and_newer_datasets_are_refused_by_name(dataset, tmp_path):
    copy = shutil.copytree(dataset.path, tmp_path / "copy")
    np.save(copy / "status.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(UnseenError, match=r"status\.npy is missing or damaged"):
        Dataset(copy)
    (copy / "glyphs.npy").write_bytes((copy / "glyphs.npy").read_bytes()[:-10])
    with pytest.raises(UnseenError, match=r"glyphs\.npy is missing or damaged"):
        Dataset(copy)
    (copy / "manifest.json").write_text(json.dumps(dataset.manifest | {"version": 2}))
    with pytest.raises(UnseenError, match="format version 2"):
        Dataset(copy)


def test_more_tries_replace_failed_episodes_and_keep_the_others(tmp_path):
    plans = {tmp_path / str(n): Collection(("MiniHack-LavaCrossingS11N5-v0",), (0, 8), 2, 0, 0.4, n) for n in (1, 12)}
    collect_all(plans, Executor(1))
    once, often = ([(e.level, e.steps["executed"].tobytes()) for e in Dataset(path)] for path in plans)
    assert len(once) < len(often) == 16
    assert set(once) <= set(often)
