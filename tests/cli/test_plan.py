from ruamel.yaml import YAML

from unseen.cli.plan import _watch
from unseen.files import write_text
from unseen.pipeline.workspace import Workspace


def test_the_links_that_dvc_records_have_the_same_names_in_a_clone(smoke, tmp_path, monkeypatch):
    names = []
    for root in (tmp_path / "first", tmp_path / "clone"):
        for name in ("params.yaml", "a/words.txt", "b/words.txt"):
            write_text(root / name, "")
        monkeypatch.chdir(root)
        _watch(Workspace(root, smoke), ["a/words.txt", "b/words.txt"])
        names.append({path.name for path in root.glob(".cache/watched/*/*")})
    assert names[0] == names[1] and len(names[0]) == 2


def test_every_stage_runs_again_after_an_edit_of_the_code_that_would_mark_it_stale(root):
    stages = YAML(typ="safe").load(root / "dvc.yaml")["stages"]
    deps = {name: stage.get("do", stage)["deps"] for name, stage in stages.items()}
    unplanned = [name for name in deps if not any(path.startswith("artifacts/plan/") for path in deps[name])]
    assert unplanned == ["plan", "closing", "report"]
    assert all("lib/unseen" in deps[name] for name in unplanned)
