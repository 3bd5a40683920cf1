"""A notebook's parameters, and where its results go."""

import shutil
import subprocess
import tempfile

import nbformat
import pandas as pd
import pytest

from unseen.errors import UnseenError
from unseen.files import write_text
from unseen.in_context.procgen.study import why_not_run
from unseen.notebook import Study
from unseen.pipeline.parameters import filled
from unseen.pipeline.workspace import MODE
from unseen.text.jericho.experiment import find_games
from unseen.text.twc.games import prepare_games

CELL = "seeds = [0, 1, 2, 3, 4]  # params.yaml: seeds\nk = 4\nrecompute = False\n"
ROWS = pd.DataFrame({"seed": [0], "arm": ["a"], "score": [0.5]})


@pytest.fixture(autouse=True)
def _workspace(root, tmp_path, monkeypatch):
    shutil.copyfile(root / "params.yaml", tmp_path / "params.yaml")
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv(MODE, "stage")
        opened().save_table("scores", ROWS)
        write_text(opened().artifacts / "run/result", "the study's")


def opened(injected="", cell=CELL):
    namespace = {"In": ["", cell, *[f"# Parameters\n{injected}"] * bool(injected)]}
    exec("\n".join(namespace["In"]), namespace)
    return Study.open("mine", namespace)


@pytest.mark.parametrize(
    ("injected", "computes"),
    [
        ("", False),
        ("k = 2", False),
        ("recompute = 'false'", False),
        ("recompute = True", True),
        ("seeds = '[7]'", True),
    ],
)
def test_only_a_change_to_the_experiment_computes(injected, computes):
    assert opened(injected).needs_run("scores") == computes
    assert opened(injected).needs_run("absent") and opened(injected).needs_run("scores", part=("arm", "b"))


def test_an_edited_cell_changes_the_params_and_is_checked():
    assert opened(cell=CELL.replace("0, 1, 2, 3, 4", "7")).params.seeds == (7,)
    with pytest.raises(UnseenError, match="seeds: lists a value twice"):
        opened("seeds = [1, 1]")
    with pytest.raises(UnseenError, match=r"no parameter 'seed'\. Did you mean 'seeds'"):
        opened("seed = 1")


def test_a_scratch_run_reads_the_studys_results_and_never_replaces_them(tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    study = opened("seeds = [7]")
    assert (study.artifacts / "run/result").read_text() == "the study's"
    write_text(study.artifacts / "run/result", "mine")
    study.save_table("scores", ROWS.assign(score=1))
    study.figure("empty", None, "Not run.")
    assert [each.load_table("scores")["score"][0] for each in (study, opened())] == [1, 0.5]
    after = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and "scratch" not in path.parts}
    assert after == before


def test_a_scratch_run_reads_what_the_study_holds_now_and_keeps_its_own_runs(tmp_path):
    def held(study):
        study.needs_run("scores")
        return {path.name: path.read_text() for path in (study.artifacts / "run").iterdir()}

    study = opened("recompute = True")
    write_text(study.artifacts / "run/own", "mine")
    for name in ("result", "own", "added"):
        write_text(tmp_path / "artifacts/run" / name, "new")
    assert held(study) == {"result": "new", "own": "mine", "added": "new"}
    (tmp_path / "artifacts/run/result").unlink()
    assert held(study) == {"own": "mine", "added": "new"}


def test_artifacts_may_be_on_another_disk_and_the_workspace_may_move(tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as disk:
        (tmp_path / "artifacts").symlink_to(shutil.move(tmp_path / "artifacts", disk))
        assert (opened().artifacts / "run/result").read_text() == "the study's"
        moved = tmp_path.rename(tmp_path.with_name(f"{tmp_path.name} moved"))
        assert (moved / "scratch/mine/artifacts/run/result").read_text() == "the study's"


def test_an_earlier_releases_hard_link_is_set_aside(tmp_path):
    write_text(tmp_path / "scratch/mine/artifacts/run/own", "mine")
    (tmp_path / "scratch/mine/artifacts/run/result").hardlink_to(tmp_path / "artifacts/run/result")
    write_text(tmp_path / "artifacts/run/result", "new")
    assert [(opened().artifacts / "run" / name).read_text() for name in ("result", "own")] == ["new", "mine"]
    assert (tmp_path / "scratch/mine/before-upgrade/run/result").read_text() == "the study's"


def test_a_smoke_table_decides_nothing_and_a_missing_seed_does_not_count():
    study = opened()
    claim = study.judge("C1", "It helps", [0.5, 0.6, float("nan"), 0.7], margin=0.1)
    assert (claim.verdict, claim.effect.mean, claim.scale) == (
        "reproduced",
        pytest.approx(0.6),
        "laptop profile, 3 seeds",
    )
    assert study.judge("C1", "It helps", [float("nan")]).verdict == "not run"
    study.save_table("scores", ROWS.assign(profile="smoke"))
    study.load_table("scores")
    assert study.judge("C1", "It helps", [0.5, 0.6, 0.7], margin=0.1).verdict == "inconclusive"


def test_a_claims_evidence_is_the_first_figure_that_repeats_the_papers_unless_it_names_another():
    study = opened()
    study.load_table("scores")
    study.figure("ours", None, "Not run.", tables=["other"])
    study.figure("theirs", None, "Not run.", paper="figure 1")
    claims = [study.judge("C1", "It helps", [1, 2], figure=figure) for figure in ("", "ours")]
    assert [(claim.figure, claim.tables) for claim in claims] == [("theirs", ("scores",)), ("ours", ("other",))]


def test_filling_a_cell_keeps_its_comments():
    cell = "# é\na = [  # params.yaml: x.a\n    1,\n]\nb = 'é'  # params.yaml: b\nc = 3  # Ours.\n"
    assert filled(cell, {"a": [1], "b": "é"}) == cell
    assert filled(cell, {"a": [2, 3], "b": "z"}) == (
        "# é\na = [2, 3]  # params.yaml: x.a\nb = 'z'  # params.yaml: b\nc = 3  # Ours.\n"
    )


@pytest.mark.slow
def test_papermills_parameters_reach_the_experiment(commands, tmp_path):
    code = "from unseen.notebook import Study\nimport pandas as pd\nstudy = Study.open('mine', globals())\n"
    code += "study.save_table('scores', pd.DataFrame({'seed': study.params.seeds}))"
    cells = [nbformat.v4.new_code_cell(CELL, metadata={"tags": ["parameters"]}), nbformat.v4.new_code_cell(code)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "mine.ipynb")
    command = ["papermill", "mine.ipynb", "out.ipynb", "--kernel", "python3", "--language", "python"]
    subprocess.run([*command, "-p", "seeds", "[7, 8]"], check=True)
    assert pd.read_csv("scratch/mine/reports/tables/scores.csv")["seed"].tolist() == [7, 8]
    assert pd.read_csv("reports/tables/scores.csv")["seed"].tolist() == [0]


def test_a_smaller_profile_replaces_no_table(tmp_path, monkeypatch):
    params = tmp_path / "params.yaml"
    params.write_text(params.read_text().replace("profile: laptop", "profile: smoke"))
    opened().save_table("scores", ROWS)  # In scratch.
    monkeypatch.setenv(MODE, "stage")
    with pytest.raises(UnseenError, match="unseen init DIR --profile smoke"):
        opened().save_table("scores", ROWS)
    assert opened().load_table("scores")["profile"].tolist() == ["laptop"]


@pytest.mark.parametrize(
    ("table", "start"), [("jericho", find_games), ("twc", prepare_games), ("procgen_experts", why_not_run)]
)
def test_without_a_network_a_stage_stops_before_it_replaces_real_results(root, offline, monkeypatch, table, start):
    monkeypatch.setattr("unseen.in_context.procgen.study.why_not", lambda: "No network.")
    monkeypatch.setenv(MODE, "stage")
    shutil.copy(root / f"reports/tables/{table}.csv", "reports/tables")
    with pytest.raises(UnseenError, match=rf"{table}\.csv holds real results"):
        start(opened())
