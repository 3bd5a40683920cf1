"""The smoke graph through real DVC and papermill, in a workspace whose path has a space."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest
from PIL import Image

from unseen.cli.init import init
from unseen.in_context.training import Run, train

pytestmark = pytest.mark.graph
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def repro(folder):
    done = subprocess.run(["dvc", "repro"], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    return done.returncode, re.findall(r"Running stage '(\w+)'", done.stdout), done.stdout + done.stderr


def results(folder):
    paths = [path for top in ("artifacts", "reports") for path in (folder / top).rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """A workspace whose first run got `kill -9` during training, and the processes that outlived it."""
    folder = tmp_path_factory.mktemp("graph") / "my study"
    init(folder, "smoke")
    with psutil.Popen(["dvc", "repro", "headline"], cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as dvc:
        while not list(folder.glob("artifacts/train/*/seed-*")):
            assert dvc.poll() is None
            time.sleep(0.02)
        family = dvc.children(recursive=True)
        dvc.kill()
    assert len(family) >= 3  # The stage, its kernel and the workers.
    _, left = psutil.wait_procs(family, timeout=20)
    return folder, [process for process in left if process.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture(scope="module")
def finished(killed):
    status, stages, output = repro(killed[0])
    assert status == 0, output
    assert "train" in stages
    assert "collect" not in stages
    return killed[0]


def test_a_killed_run_leaves_no_process_and_resumes_to_the_same_weights(killed, finished, smoke, tmp_path):
    assert killed[1] == []
    for agent in ("paper", "unseen"):
        for seed in smoke.seeds:
            train(
                Run(agent, getattr(smoke.headline, agent), False, seed, finished / "artifacts/collect"), tmp_path / "a"
            )
            resumed = finished / f"artifacts/train/{agent}/seed-{seed}/model.safetensors"
            assert resumed.read_bytes() == (tmp_path / "a/model.safetensors").read_bytes()


def test_the_table_has_a_row_for_each_seed_and_condition(finished):
    table = pd.read_csv(finished / "reports/tables/headline.csv")
    assert len(table.drop_duplicates(["seed", "agent", "task", "shots"])) == len(table) == 2 * 10 * 2
    assert set(table["profile"]) == {"smoke"}
    assert table.query("agent == 'expert'")["success"].tolist() == [1] * 4
    assert pd.read_csv(finished / "reports/claims.csv")["verdict"][0] == "inconclusive"


def test_the_report_is_whole_offline_and_warns_of_smoke(finished):
    site = finished / "reports/site"
    pages = {page.name: page.read_text() for page in site.glob("*.html")}
    assert len(pages) == 2 + len(list(finished.glob("notebooks/*/*.ipynb")))
    for text in pages.values():
        assert "these numbers mean nothing" in text
        assert "<script" not in text
        for link in re.findall(r'(?:src|href)="(?!data:)([^"]*)"', text):
            assert f'id="{link[1:]}"' in text if link.startswith("#") else (site / link).is_file(), link
    animations = re.findall(r'src="([^"]*\.gif)"', pages["index.html"])
    assert [Image.open(site / name).n_frames > 5 for name in animations] == [True, True]
    assert pages["in_context-04_headline.html"].count("data:image/png") == 2


def test_the_text_tables_have_every_agent_and_say_that_the_games_are_ours(finished):
    table = pd.read_csv(finished / "reports/tables/twc.csv")
    assert not table.duplicated(["seed", "agent", "tuning", "difficulty", "split", "perturbation"]).any()
    assert table.groupby("tuning")["agent"].agg(set).to_dict() == {
        "fixed": {"hash", "simple", "minilm", "random", "no_repeat", "unseen", "unseen_no_lm", "unseen_no_memory"},
        "finetuned": {"minilm", "minilm_lr0.001", "minilm_lora", "minilm_anchor"},
    }
    for path in [*finished.glob("reports/tables/twc*.csv"), finished / "reports/tables/degeneration.csv"]:
        assert set(pd.read_csv(path)["games"]) == {"generated"}
    for path in [*finished.glob("reports/figures/[td]*.svg"), finished / "reports/site/text.html"]:
        assert "Games of our own" in path.read_text()
    claims = pd.read_csv(finished / "reports/claims.csv", index_col="id")["verdict"]
    assert claims[["B1", "B2", "B3", "B4", "B6"]].tolist() == ["inconclusive", "not run", *["inconclusive"] * 3]


def test_only_fine_tuned_encoders_drift(finished):
    drift = pd.read_csv(finished / "reports/tables/degeneration.csv").query("measure == 'cka'")
    least = drift.groupby(["encoder", "tuning"])["value"].min()
    assert least["minilm_lr0.001", "finetuned"] < least["minilm", "finetuned"] < least["minilm", "fixed"] == 1


def test_one_part_alone_gives_a_report_that_says_what_has_not_run(finished, tmp_path):
    shutil.copytree(finished, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns(".*", "twc*", "text"))
    subprocess.run(["unseen", "report"], cwd=tmp_path / "copy", env=ENVIRONMENT, check=True)
    claims = pd.read_csv(tmp_path / "copy/reports/claims.csv", index_col="id")
    assert claims.loc["B1", ["verdict", "reason"]].tolist() == ["not run", "Run `dvc repro twc`."]
    assert "text.html" not in (tmp_path / "copy/reports/site/index.html").read_text()


def test_a_second_run_does_nothing(finished):
    assert repro(finished)[:2] == (0, [])


def test_prose_and_plots_retrain_nothing(finished):
    for name, kind, addition in (("02_train", "markdown", " Fresh prose."), ("04_headline", "code", "\nprint(6 * 7)")):
        path = finished / f"notebooks/in_context/{name}.ipynb"
        notebook = nbformat.read(path, 4)
        next(cell for cell in notebook.cells if cell.cell_type == kind).source += addition
        nbformat.write(notebook, path)
    assert repro(finished)[:2] == (0, ["plan", "headline", "report"])
    assert "Fresh prose." in (finished / "reports/site/in_context-02_train.html").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("burstiness:", "burstyness:", "Did you mean 'burstiness'?"),
        ("\nseeds:", "\nsedes:", "Did you mean 'seeds'?"),
        ("sticky: 0.1", "sticky: 3", "headline.data.sticky: should be less than or equal to 1"),
        ("Labyrinth-Small", "Labirinth-Small", "Did you mean 'MiniHack-Labyrinth-Small-v0'?"),
    ],
)
def test_a_mistake_in_params_stops_the_first_stage_and_deletes_nothing(finished, old, new, message):
    path, before = finished / "params.yaml", results(finished)
    text = path.read_text()
    path.write_text(text.replace(old, new, 1))
    status, stages, output = repro(finished)
    path.write_text(text)
    assert (status != 0, stages) == (True, ["plan"])
    assert message in output
    assert results(finished) == before


@pytest.mark.parametrize(
    ("code", "message"), [("import sys; sys.exit(0)", "before its end"), ("1 / 0", "ZeroDivision")]
)
def test_a_notebook_that_stops_early_fails_its_stage(tmp_path, code, message):
    init(tmp_path, "smoke")
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), tmp_path / "notebooks/mine.ipynb")
    command = ["unseen", "stage", "notebooks/mine.ipynb"]
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr
    assert not (tmp_path / "artifacts/notebooks/mine.ipynb").exists()


def test_notebooks_are_committed_without_outputs(root):
    cells = [cell for path in root.glob("notebooks/*/*.ipynb") for cell in nbformat.read(path, 4).cells]
    assert cells
    assert not any(cell.get("outputs") for cell in cells)
