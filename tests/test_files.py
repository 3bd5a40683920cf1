import os
import pickle
import resource
import shutil
import signal

import numpy as np
import pandas as pd
import pytest

from unseen.analysis.tables import read_table, write_table
from unseen.errors import UnseenError
from unseen.files import atomic, content_key, filling, read_manifest, write_text


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "result", "old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "result") as scratch:
        scratch.write_text("half")
        raise OSError("the disk is full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("result", "old")]


def test_a_folder_is_replaced_whole_and_a_dead_writers_scratch_is_cleared(tmp_path):
    write_text(tmp_path / "site" / "old", "")
    write_text(tmp_path / ".site.99999999.tmp" / "half", "")
    with atomic(tmp_path / "site") as scratch:
        write_text(scratch / "new", "")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "site"]


def test_tables_carry_their_profile_and_version(tmp_path):
    path = tmp_path / "table.csv"
    write_table(path, pd.DataFrame({"seed": [0, 1], "return": [0.123456, -1e-9]}), "smoke")
    assert path.read_text() == "seed,return,profile,format_version\n0,0.123456,smoke,1\n1,-1e-09,smoke,1\n"
    for damaged in (path.read_text().replace("smoke,1", "smoke,2"), path.read_text()[:-6]):
        path.write_text(damaged)
        with pytest.raises(UnseenError, match=r"table\.csv is not a whole result table"):
            read_table(path)


def test_a_folder_that_was_set_aside_by_a_killed_writer_comes_back(tmp_path):
    (aside := tmp_path / f".data.{os.getpid()}.old").mkdir()
    (aside / "file").write_text("kept")
    with pytest.raises(ZeroDivisionError), atomic(tmp_path / "data"):
        _ = 1 / 0
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
    assert (tmp_path / "data/file").read_text() == "kept"


@pytest.mark.parametrize(("tasks", "message"), [('"maze"', "tasks: Input should be"), ("[1]", r"tasks\.0: ")])
def test_a_manifest_with_a_wrong_type_names_the_field(tmp_path, tasks, message):
    write_text(path := tmp_path / "manifest.json", f'{{"format": "unseen-dataset", "version": 1, "tasks": {tasks}}}')
    with pytest.raises(UnseenError, match=message):
        read_manifest(path, "dataset", 1, tasks=list[str])


def test_the_scratch_of_a_writer_on_another_machine_is_left_alone(tmp_path):
    write_text(theirs := tmp_path / ".result.99999999@another-node.tmp", "half")
    write_text(tmp_path / "result", "")
    assert theirs.read_text() == "half"


@pytest.mark.parametrize("writing", [atomic, filling])
def test_a_short_write_says_which_folder_has_no_room(tmp_path, writing):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with pytest.raises(UnseenError, match=f"^cannot write in {tmp_path}: its disk is full"):
        try:
            with writing(tmp_path if writing is filling else tmp_path / "data") as scratch:
                scratch.mkdir()
                resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
                np.save(scratch / "a.npy", np.zeros(10_000))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("home", ["", "scratch/mine"])
@pytest.mark.parametrize(
    ("read", "name", "stage"),
    [
        (lambda path: read_manifest(path, "checkpoint", 1), "artifacts/train/paper/seed-0/config.json", "train"),
        (content_key, "artifacts/minihack/data/main", "minihack_collect"),
        (read_table, "reports/tables/headline.csv", "evaluate"),
    ],
)
def test_a_missing_result_names_the_stage_that_makes_it(root, tmp_path, home, read, name, stage):
    shutil.copy(root / "dvc.yaml", tmp_path)
    with pytest.raises(UnseenError) as caught:
        read(tmp_path / home / name)
    said = str(pickle.loads(pickle.dumps(caught.value)))  # As from a worker.
    assert said.startswith(f"{name} does not exist yet. Run `dvc repro {stage}`")
