"""A real workspace of the first release, after the library under it was upgraded."""

import io
import os
import shutil
import subprocess
import sys
import tarfile

import pandas as pd
import pytest

from unseen.cli.main import main
from unseen.config.loading import load_params
from unseen.provenance import PACKAGE

pytestmark = pytest.mark.slow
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
    assert (folder / "lib/unseen").resolve() == release / "lib/unseen"
    (folder / "lib/unseen").unlink()  # An upgrade puts the new library where the old one was.
    (folder / "lib/unseen").symlink_to(PACKAGE)
    (folder / "reports/tables").mkdir(parents=True)
    for name in ("headline", "headline_training"):
        shutil.copy(release / f"reports/tables/{name}.csv", folder / "reports/tables")
    shutil.copytree(root / "tests/samples/version-1/unseen", folder / "artifacts/train/unseen/seed-0")
    for name in (EDITED, "custom/follower.py", "params.yaml"):
        (folder / name).write_text((folder / name).read_text() + "\n")
    shutil.copy(folder / EDITED, folder / "notebooks/mine.ipynb")
    monkeypatch.chdir(folder)
    return folder


def test_it_asks_for_an_upgrade_which_keeps_all_of_the_users_work(old, repro, read_site):
    status, stages, output = repro(old)
    assert (status != 0, stages, "Traceback" in output) == (True, ["plan"], False)
    assert [line.startswith("unseen: ") for line in output.splitlines() if "unseen upgrade" in line] == [True]

    before = files_of(old)
    assert main(["upgrade"]) == 0
    after = files_of(old)
    changed = {name for name in before if after.get(name) != before[name]}
    assert {name.split("/")[0] for name in changed} <= {"notebooks", "dvc.yaml", ".gitignore", ".dvcignore"}
    assert {EDITED, "dvc.yaml"} <= changed and "notebooks/mine.ipynb" not in changed
    assert files_of(old / "before-upgrade") == {EDITED: before[EDITED]}
    assert load_params(old / "params.yaml").seeds == (0, 1, 2)

    assert main(["upgrade"]) == 0
    assert files_of(old) == after
    assert (main(["plan"]), main(["report"])) == (0, 0)
    assert "0.976 [0.970, 0.982]" in read_site(old)["in_context-04_headline.html"]
    assert pd.read_csv("reports/claims.csv").loc[0, ["verdict", "model"]].tolist() == ["inconclusive", "paper"]
    assert all(
        (old / name).read_bytes() == before[name] for name in before if name.startswith(("reports", "artifacts"))
    )
