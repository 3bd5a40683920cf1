import json
import shutil

import numpy as np
import pytest

from unseen.errors import UnseenError
from unseen.in_context.dataset import Dataset
from unseen.in_context.demonstrations import record
from unseen.in_context.minihack.task import MiniHackTask


def test_the_store_gives_back_what_was_recorded_from_mapped_files(dataset):
    stored = dataset[-2]
    with (task := MiniHackTask(stored.task)).make(0.1) as env:
        played = record(task, env, 59, 1)
    assert (stored.level, stored.success, stored.detours) == (59, True, False)
    assert all(np.array_equal(stored.steps[name], played.steps[name]) for name in played.steps)
    assert isinstance(dataset.arrays["glyphs"].base, np.memmap)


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
