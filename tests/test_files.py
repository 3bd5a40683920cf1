import os

import pandas as pd
import pytest

from unseen.analysis.tables import read_table, write_table
from unseen.errors import UnseenError
from unseen.files import atomic, read_manifest, write_text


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
    assert path.read_text() == "seed,return,profile,format_version\n0,0.1235,smoke,1\n1,0.0,smoke,1\n"
    assert read_table(path)["return"].tolist() == [0.1235, 0.0]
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
