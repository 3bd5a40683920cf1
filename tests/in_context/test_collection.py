import dataclasses

import pytest
from local_runs import perform

from unseen.errors import UnseenError
from unseen.in_context import scheduling
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.scheduling import collect_all
from unseen.pipeline.executor.settings import Executor

NAMES = "MiniHack-MazeWalk-9x9-v0", "MiniHack-MultiRoom-N2-v0"
PLAN = Collection(tuple(map(MiniHackTask, NAMES)), range(5, 35), 1, 0, 0.1)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.slow
def test_a_stopped_collection_resumes_to_the_same_files_on_any_number_of_workers(tmp_path, monkeypatch, capsys):
    collect_all({tmp_path / "whole": PLAN}, Executor(2))
    whole = Dataset(tmp_path / "whole")
    assert (whole[0].task, whole[-1].task) == NAMES

    def stop_half_way(label, runs, executor):
        for out, run in list(runs.items())[:2]:
            perform(run, out)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(scheduling, "run_all", stop_half_way)
        collect_all({tmp_path / "resumed": PLAN})
    assert not (tmp_path / "resumed").exists()
    collect_all({tmp_path / "resumed": PLAN}, Executor(1))
    assert "resuming at 50%" in capsys.readouterr().out
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_other_data_is_never_overwritten(dataset, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    for folder in (tmp_path, dataset.path):
        before = contents(folder)
        with pytest.raises(UnseenError, match="left as it is"):
            collect_all({folder: PLAN})
        assert contents(folder) == before


def test_a_collection_without_a_success_stores_nothing(tmp_path):
    plan = dataclasses.replace(PLAN, tasks=(MiniHackTask("MiniHack-Labyrinth-Small-v0"),), levels=range(2), sticky=1.0)
    with pytest.raises(UnseenError, match="solved no episode"):
        collect_all({tmp_path / "out": plan}, Executor(1))
    assert not (tmp_path / "out").exists()


def test_more_tries_replace_failed_episodes_and_keep_the_others(tmp_path):
    task = MiniHackTask("MiniHack-LavaCrossingS11N5-v0")
    plans = {tmp_path / str(n): Collection((task,), range(8), 2, 0, 0.4, n) for n in (1, 12)}
    collect_all(plans, Executor(1))
    once, often = ([(e.level, e.steps["executed"].tobytes()) for e in Dataset(path)] for path in plans)
    assert len(once) < len(often) == 16
    assert set(once) <= set(often)
