import dataclasses
import functools
import os
import sys
from pathlib import Path

import pandas as pd
import pytest

from unseen import sweep
from unseen.config.custom import load_class
from unseen.errors import UnseenError
from unseen.files import write_json, write_text
from unseen.pipeline.jobs import Job
from unseen.pipeline.keys import run_key
from unseen.pipeline.workspace import Workspace


@dataclasses.dataclass(frozen=True)
class Power:
    """Stores the square of `base`, whatever `shift` is, and then adds `shift`."""

    workspace: Workspace = dataclasses.field(compare=False)
    base: int = 1
    shift: int = dataclasses.field(default=0, compare=False)
    reads: Path | str = ""

    def replace(self, **settings):
        return dataclasses.replace(self, **settings)

    @property
    def path(self):
        return self.workspace.artifacts / run_key(self)

    def phases(self):
        yield "square", {self.path: Job(functools.partial(square, self.base, self.path), self.path.exists())}

    def rows(self):
        return pd.DataFrame({"value": [int(self.path.read_text()) + self.shift]})


def square(base, path):
    print("squaring", base)
    write_text(path, str(base**2))


@pytest.fixture
def base(smoke, tmp_path):
    return Power(Workspace(tmp_path, dataclasses.replace(smoke, workers=1)))


def test_a_sweep_has_a_row_for_each_combination_and_does_each_run_once(base, capsys):
    table = sweep(base, base=[2, 3], shift=[0, 10])
    assert table[["base", "shift", "value"]].to_numpy().tolist() == [[2, 0, 4], [2, 10, 14], [3, 0, 9], [3, 10, 19]]
    table = sweep(base, size={"small": {"base": 3, "shift": 1}, "large": {"base": 4}})
    assert table.set_index("size")["value"].to_dict() == {"small": 10, "large": 16}
    assert capsys.readouterr().out.count("squaring") == 3


@pytest.mark.parametrize(("values", "message"), [(3, r"as in base=\[3\]"), ("ab", "should list"), ([], "no values")])
def test_a_sweep_needs_lists(base, values, message):
    with pytest.raises(UnseenError, match=message):
        sweep(base, base=values)


def test_a_key_follows_what_a_file_holds_and_not_where_it_is(base, tmp_path):
    for name, text in (("a", "one"), ("b", "one"), ("c", "two")):
        write_text(tmp_path / name, text)
        write_json(tmp_path / f"{name}-run/config.json", {"holds": text})
    for suffix in ("", "-run"):
        a, b, c = (run_key(base.replace(reads=tmp_path / f"{name}{suffix}")) for name in "abc")
        assert a == b != c
    with pytest.raises(UnseenError, match="Run the stages before"):
        run_key(base.replace(reads=tmp_path / "absent"))


def test_a_users_file_imports_its_neighbours_and_they_count_in_the_key(base, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    write_text(tmp_path / "mine.py", "from my_helper import ANSWER\nclass Mine:\n    act = ANSWER\n")
    write_text(tmp_path / "my_helper.py", "from my_constants import ANSWER\n")
    source, keys = f"{tmp_path}/mine.py:Mine", set()
    for answer in (1, 2):
        write_text(tmp_path / "my_constants.py", f"ANSWER = {answer}\n")
        os.utime(tmp_path / "my_constants.py", (0, 0))  # As for two edits within a second.
        assert load_class(source, "act").act == answer
        keys.add(run_key(base.replace(reads=source)))
    write_text(tmp_path / "unrelated.py", "")
    assert len(keys | {run_key(base.replace(reads=source))}) == 2
