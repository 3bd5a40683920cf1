from unseen.cli.plan import _watch
from unseen.config.workspace import Workspace
from unseen.files import write_text


def test_the_links_that_dvc_records_have_the_same_names_in_a_clone(smoke, tmp_path, monkeypatch):
    names = []
    for root in (tmp_path / "first", tmp_path / "clone"):
        for name in ("params.yaml", "a/words.txt", "b/words.txt"):
            write_text(root / name, "")
        monkeypatch.chdir(root)
        _watch(Workspace(root, smoke), ["a/words.txt", "b/words.txt"])
        names.append({path.name for path in root.glob(".cache/watched/*/*")})
    assert names[0] == names[1] and len(names[0]) == 2
