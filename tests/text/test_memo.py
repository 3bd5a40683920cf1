import shutil

import pytest

from unseen.errors import UnseenError
from unseen.text.memo import Memo


def with_batch_size(phrases):
    """The value tells which batch it came from."""
    return [f"{phrase} of {len(phrases)}".encode() for phrase in phrases]


def test_machines_share_batches_and_no_sqlite_file(tmp_path, monkeypatch):
    memos = []
    for host in ("node-a", "node-b"):
        monkeypatch.setattr("socket.gethostname", lambda host=host: host)
        memos.append(Memo(tmp_path, with_batch_size))
    assert memos[1].get(["new"]) == [b"new of 1"]
    memos[0].fill(["hat", "", "__metadata__"])
    for memo in memos:
        assert memo.get(["new", "hat", "", "__metadata__"]) == [
            b"new of 1",
            b"hat of 3",
            b" of 3",
            b"__metadata__ of 3",
        ]
    assert sorted(path.name for path in tmp_path.glob("*.sqlite")) == ["node-a.sqlite", "node-b.sqlite"]


def test_a_stored_value_stands_and_a_deleted_one_is_computed_again(tmp_path):
    memo = Memo(tmp_path / "cache", with_batch_size)
    memo.get(["hat"])
    memo.fill(["hat", "cap", "fez"])
    assert memo.get(["hat", "cap"]) == [b"hat of 1", b"cap of 2"]
    shutil.rmtree(tmp_path / "cache")
    assert memo.missing(["cap", "fez"]) == ["cap", "fez"]
    memo.fill(["cap", "fez"])
    assert memo.get(["cap"]) == [b"cap of 2"]


@pytest.mark.parametrize("kind", ["sqlite", "safetensors"])
def test_a_damaged_file_is_named(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("socket.gethostname", lambda: "here")
    (tmp_path / f"here.{kind}").write_text("damaged" * 100)
    with pytest.raises(UnseenError, match=rf"here\.{kind} .* Delete it"):
        Memo(tmp_path, with_batch_size).get(["hat"])
