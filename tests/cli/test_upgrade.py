"""Workspaces of earlier releases, after the library under them was upgraded."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile

import pandas as pd
import pytest
from ruamel.yaml import YAML

from unseen.cli.main import main
from unseen.config.loading import PROFILES, load_params, missing_keys, read_yaml
from unseen.files import checksum, write_json, write_text
from unseen.pipeline.parameters import look_up

EDITED = "notebooks/in_context/08_burstiness.ipynb"


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def old(root, tmp_path, monkeypatch):
    archive = subprocess.run(["git", "archive", "a03ea15"], cwd=root, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the git history, for the first release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(release := tmp_path / "release", filter="data")
    folder, env = tmp_path / "my study", os.environ | {"PYTHONPATH": str(release / "lib")}
    subprocess.run([sys.executable, "-m", "unseen", "init", folder], cwd=tmp_path, env=env, check=True)
    (folder / "reports/tables").mkdir(parents=True)
    for name in ("headline", "headline_training"):
        shutil.copy(release / f"reports/tables/{name}.csv", folder / "reports/tables")
    shutil.copytree(root / "tests/samples/version-1/unseen", folder / "artifacts/train/unseen/seed-0")
    for name in (EDITED, "custom/follower.py", "params.yaml"):
        (folder / name).write_text((folder / name).read_text() + "\n")
    shutil.copy(folder / EDITED, folder / "notebooks/mine.ipynb")
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.slow
def test_it_asks_for_an_upgrade_which_keeps_all_of_the_users_work(old, repro, read_site):
    status, stages, output = repro(old)
    assert (status != 0, stages, "Traceback" in output) == (True, ["plan"], False)
    assert [line.startswith("unseen: ") for line in output.splitlines() if "unseen upgrade" in line] == [True]

    before = files_of(old)
    assert main(["upgrade"]) == 0
    after = files_of(old)
    changed = {name for name in before if after.get(name) != before[name]}
    assert {name.split("/")[0] for name in changed} <= {
        "notebooks",
        "dvc.yaml",
        "params.yaml",
        ".gitignore",
        ".dvcignore",
    }
    assert {EDITED, "dvc.yaml"} <= changed and "notebooks/mine.ipynb" not in changed
    assert files_of(old / "before-upgrade") == {name: before[name] for name in (EDITED, "params.yaml")}
    assert load_params(old / "params.yaml").seeds == (0, 1, 2)

    assert main(["upgrade"]) == 0
    assert files_of(old) == after
    assert (main(["plan"]), main(["report"])) == (0, 0)
    assert "0.976 [0.970, 0.982]" in read_site(old)["in_context-04_headline.html"]
    assert pd.read_csv("reports/claims.csv").loc[0, ["verdict", "model"]].tolist() == ["inconclusive", "paper"]
    assert all(
        (old / name).read_bytes() == before[name] for name in before if name.startswith(("reports", "artifacts"))
    )


def overlaid(base, overlay):
    return base | {
        key: overlaid(base.get(key, {}), value) if isinstance(value, dict) else value for key, value in overlay.items()
    }


def undoing(base, overlay):
    """The overlay that leads back to `base`."""
    return {key: undoing(base[key], value) if isinstance(value, dict) else base[key] for key, value in overlay.items()}


@pytest.fixture
def sample(root, tmp_path, monkeypatch):
    """A workspace with the params.yaml of an earlier release, and for version 2 its manifest."""

    def make(version):
        for name in ("params.yaml", ".unseen.json")[:version]:
            shutil.copyfile(root / f"tests/samples/version-{version}" / name, tmp_path / name)
        monkeypatch.chdir(tmp_path)
        return tmp_path / "params.yaml"

    return make


@pytest.mark.slow
@pytest.mark.parametrize(("version", "top"), [(1, "laptop"), (1, "smoke"), (2, "laptop"), (2, "smoke")])
def test_each_profile_gets_its_own_value_of_a_missing_key_and_keeps_the_users(root, sample, capsys, version, top):
    path = sample(version)
    if top == "smoke":  # As `unseen init --profile smoke` laid it out.
        base = read_yaml(path)
        smoke, back = base["profiles"]["smoke"], undoing(base, base["profiles"]["smoke"])
        profiles = {"smoke": {}, "laptop": back, "paper": overlaid(back, base["profiles"]["paper"])}
        YAML().dump(overlaid(base, smoke) | {"profile": "smoke", "profiles": profiles}, path)
    path.write_text(re.sub(r"(?m)^workers: .*", "workers: 7  # Mine.", path.read_text()))
    missing = [".".join(keys) for keys in missing_keys(read_yaml(path))]
    assert "compute.slurm.minutes" in missing and ("headline.transformer" in missing) == (version == 1)
    assert main(["plan"]) == 1 and "earlier release. Run `unseen upgrade`" in capsys.readouterr().err

    assert main(["upgrade"]) == 0
    for profile in PROFILES:
        upgraded, new = (load_params(each, profile) for each in (path, root / "params.yaml"))
        assert {key: look_up(upgraded, key) for key in missing} == {key: look_up(new, key) for key in missing}
    assert (load_params(path).profile, load_params(path).workers) == (top, 7)
    assert "# Mine." in path.read_text() and "# a task's time limit" in path.read_text()
    assert "positions" not in read_yaml(path)["headline"]["paper"]  # A switch that is left out stays the paper's.


@pytest.mark.slow
def test_a_users_agent_with_one_of_our_names_is_renamed(sample):
    path = sample(2)
    path.write_text(path.read_text().replace("agents: {}", 'agents: {homing: "custom/follower.py:Follower"}', 1))
    assert main(["upgrade"]) == 0
    assert load_params(path).headline.agents == {"homing-custom": "custom/follower.py:Follower"}


@pytest.mark.slow
def test_our_notebooks_that_this_release_lacks_go_and_an_edited_one_is_kept(sample, tmp_path):
    sample(2)
    manifest = json.loads((tmp_path / ".unseen.json").read_text())
    for name in ("gone", "edited", "mine"):
        write_text(path := tmp_path / f"notebooks/{name}.ipynb", "{}")
        manifest["files"] |= {} if name == "mine" else {f"notebooks/{name}.ipynb": checksum(path)}
    write_text(tmp_path / "notebooks/edited.ipynb", "{ }")
    write_json(tmp_path / ".unseen.json", manifest)
    assert main(["upgrade"]) == 0
    assert [path.stem for path in tmp_path.glob("notebooks/[a-z]*.ipynb")] == ["mine"]
    assert files_of(tmp_path / "before-upgrade/notebooks") == {"edited.ipynb": b"{ }"}
