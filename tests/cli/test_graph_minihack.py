"""The smoke graph's in-context stages through real DVC and papermill, as a user outside the checkout has them.

The library comes from a built wheel, the home folder is empty, no shell is named, and the workspace's path has a space.
"""

import json
import os
import re
import resource
import shutil
import subprocess
import time

import manual
import nbformat
import pandas as pd
import psutil
import pytest
from every_setting import unheeded
from filelock import FileLock
from local_runs import perform
from PIL import Image
from ruamel.yaml import YAML

from unseen.cli.init import init
from unseen.in_context.checkpoints import read_config
from unseen.in_context.dataset import Dataset, TrainingSet
from unseen.in_context.minihack.study import ABLATIONS
from unseen.in_context.training import TrainingRun

pytestmark = pytest.mark.graph
TRAIN = ["unseen", "stage", "notebooks/in_context/02_train.ipynb"]
PARTS = ("headline", "minihack", "scaling", "procgen", "rules")


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, env=os.environ | manual.AUTHOR, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def results(folder):
    paths = [path for top in ("artifacts", "reports") for path in (folder / top).rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths}


@pytest.fixture(scope="module", autouse=True)
def bare_account(tmp_path_factory, installed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("SHELL", raising=False)
        yield


@pytest.fixture(scope="module")
def killed(tmp_path_factory, installed, stalled, survivors):
    """A workspace whose first run got `kill -9` during training, and the processes that outlived it."""
    folder = tmp_path_factory.mktemp("graph") / "my study"
    subprocess.run(["unseen", "init", folder, "--profile", "smoke"], check=True)
    params = (folder / "params.yaml").read_text()
    tasks = "[MiniHack-Labyrinth-Small-v0, MiniHack-MazeWalk-15x15-v0]"
    params = params.replace(tasks, "[MiniHack-Room-5x5-v0, custom/zigzag.des]", 1)  # Lost agents end sooner here.
    params = params.replace("agents: {}", "agents: {follower: custom/follower.py:Follower}", 1)
    params = params.replace("models: {}", "models: {gru: custom/gru_model.py:GruModel}", 1)
    (folder / "params.yaml").write_text(params.replace("workers: 1", "workers: 2", 1))
    with (
        stalled(folder.resolve() / "artifacts/train/gru/seed-0"),
        psutil.Popen(["dvc", "repro", "headline"], cwd=folder, stdout=subprocess.DEVNULL) as dvc,
    ):
        while not list(folder.glob("artifacts/train/*/seed-*")):
            assert dvc.poll() is None
            time.sleep(0.02)
        family = dvc.children(recursive=True)
        dvc.kill()
    (folder / "params.yaml").write_text(params)
    assert len(family) >= 4  # The stage, its kernel and the workers.
    return folder, survivors(family)


@pytest.fixture(scope="module")
def starved(killed):
    """Its second run could write no file as large as a checkpoint, as on a full disk."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # Python would keep a truncated .pyc.
    done = subprocess.run(TRAIN, cwd=killed[0], env=env, capture_output=True, text=True, preexec_fn=limit)
    return done, list(killed[0].glob("artifacts/train/*/.*.tmp")), list(killed[0].glob("reports/notebooks/*/02_*"))


@pytest.fixture(scope="module")
def warm(starved, warmed):
    """The first two runs start every process as a user's do."""
    with warmed("seaborn sklearn.cluster torch._dynamo dvclive dvc.repo nle.nethack"):
        yield


@pytest.fixture(scope="module")
def finished(killed, warm, repro):
    status, stages, output = repro(killed[0], *PARTS)
    assert status == 0, output
    assert "train" in stages
    assert "collect" not in stages
    assert repro(killed[0], "--single-item", "closing", "report")[0] == 0
    return killed[0]


def test_a_killed_run_leaves_no_process_and_resumes_to_the_same_weights(killed, finished, smoke, tmp_path):
    assert killed[1] == []
    data = TrainingSet((finished / "artifacts/collect",))
    for agent, source in (("transformer", ""), ("gru", str(finished / "custom/gru_model.py:GruModel"))):
        for seed in smoke.seeds:
            perform(TrainingRun(agent, smoke.headline.transformer, seed, data, source=source), tmp_path / "a")
            resumed = finished / f"artifacts/train/{agent}/seed-{seed}/model.safetensors"
            assert resumed.read_bytes() == (tmp_path / "a/model.safetensors").read_bytes()


def test_a_stage_that_cannot_write_says_so_and_leaves_nothing_partial(starved):
    done, scratch, executed = starved
    assert (done.returncode, scratch, executed) == (1, [], [])
    assert "File too large" in done.stderr and "Traceback" not in done.stderr


def test_a_stage_that_is_running_is_not_started_again(finished):
    with FileLock(finished / ".cache/locks/in_context/02_train.ipynb"):
        done = subprocess.run(TRAIN, cwd=finished, capture_output=True, text=True)
    assert (done.returncode, "already running" in done.stderr) == (1, True)


def test_the_table_has_a_row_for_each_seed_and_condition(finished):
    table = pd.read_csv(finished / "reports/tables/headline.csv")
    assert len(table.drop_duplicates(["seed", "agent", "task", "shots"])) == len(table) == 2 * 11 * 2
    assert table.query("agent == 'follower' and task == 'custom/zigzag.des'")["success"].tolist() == [1, 1]
    assert len(table.query("agent == 'gru'").dropna(subset="return")) == 2 * 2
    assert set(table["profile"]) == {"smoke"}
    assert table.query("agent == 'expert'")["success"].tolist() == [1] * 4
    assert pd.read_csv(finished / "reports/claims.csv")["verdict"][0] == "inconclusive"


def test_the_study_has_every_agent_ablation_and_verdict(finished):
    curves, ablations, modes = (
        pd.read_csv(finished / f"reports/tables/{name}.csv") for name in ("minihack", "ablations", "failure_modes")
    )
    assert (
        len(curves.drop_duplicates(["seed", "agent", "task", "shots"]))
        == len(curves)
        == 2 * (2 * (5 * 3 + 4) + 3 * (5 * 2 + 4))
    )
    assert curves.groupby("agent")["shots"].max().to_dict() == (
        dict.fromkeys(["transformer", "paper", "homing", "hashmap", "nearest"], 3)
        | {"bc0": 0, "bc1": 1, "random": 0, "expert": 0}
    )
    assert (curves["return"].isna() == curves["not_run"].notna()).all()
    assert set(ablations.query("agent == 'homing'")["ablation"]) == set(ABLATIONS)
    assert "homing" in set(pd.read_csv(finished / "reports/tables/minihack_lookup.csv")["agent"])
    assert tuple(ablations["ablation"].unique()) == ABLATIONS
    assert (len(modes), modes["cluster"].nunique()) == (2 * 3 * 2, 3)
    claims = pd.read_csv(finished / "reports/claims.csv", index_col="id")
    judged = claims.loc[[f"A{number}" for number in range(2, 11) if number != 9]]
    assert set(zip(judged["verdict"], judged["model"], strict=True)) == {("inconclusive", "transformer")}
    assert claims.loc["A11", ["verdict", "model"]].tolist() == ["inconclusive", "paper"]
    assert claims.loc["A9", "verdict"] == "not run"  # Three tasks have no four clusters.
    assert set(ablations.query("agent == 'transformer'").groupby("ablation")["shots"].nunique()) == {2}
    assert claims.loc["B2", ["verdict", "reason"]].tolist() == ["not run", "Run `dvc repro twc`."]


def test_scaling_has_every_snapshot_and_both_experts(finished):
    curves, experts = (pd.read_csv(finished / f"reports/tables/{name}.csv") for name in ("scaling", "e3b"))
    conditions = ["seed", "recipe", "training_tasks", "updates", "shots"]
    assert curves[conditions].nunique().tolist() == [2] * 5
    assert len(curves.drop_duplicates(conditions).dropna(subset="success")) == len(curves) == 2**5
    alone, shown = (curves.query(f"shots == {shots}") for shots in (0, 1))
    assert shown["accuracy_gain"].tolist() == pytest.approx(shown["accuracy"].to_numpy() - alone["accuracy"].to_numpy())
    assert experts.groupby("agent")["steps"].max().to_dict() == {"e3b": 32, "ppo": 32, "expert": 0, "random": 0}
    teachers = {Dataset(path).origin["expert"] for path in finished.glob("artifacts/minihack/shared/data/Room-*")}
    assert teachers == {"E3B", "frontier planner"}


def test_procgen_has_every_agent_and_no_frame_of_its_test_game_is_trained_on(finished):
    table = pd.read_csv(finished / "reports/tables/procgen.csv")
    played = table.dropna(subset="return").drop_duplicates(["seed", "agent", "task", "shots", "role"])
    assert played.groupby(["role", "sticky"]).size().to_dict() == {
        ("control", 0.2): 2 * 2 * 2,
        ("stickier", 0.3): 2 * (3 * 3 + 4),
        ("test", 0.2): 2 * (4 * 3 + 4),
        ("training", 0.2): 2 * 2 * (4 * 2 + 4),
    }
    jumper = table.query("task == 'procgen-jumper'")
    assert jumper["normalized_return"].tolist() == pytest.approx(((jumper["return"] - 1) / 9).tolist(), abs=1e-3)
    stored = [Dataset(path) for path in finished.glob("artifacts/procgen/data/[a-z]*")]
    configs = [read_config(path) for path in finished.glob("artifacts/procgen/train/*/seed-*")]
    read = [{part["key"] for part in config["origin"]["dataset"]["parts"]} for config in configs]
    assert read == [{each.origin["key"] for each in stored}] * 6
    assert sorted(task for each in stored for task in each.tasks) == ["procgen-maze", "procgen-miner"]


def test_rules_has_every_agent_and_trains_on_no_rule_that_it_holds_out(finished):
    table = pd.read_csv(finished / "reports/tables/rules.csv")
    counts = dict.fromkeys(["transformer", "transformer_plain", "script", "nearest_objects"], 2 * 2 * (3 + 2))
    counts |= dict.fromkeys(["homing", "hashmap", "random"], 2 * 2 * 2) | {"transformer_left_out": 2 * 2 * 3}
    counts["transformer_left_in"] = 2 * 2
    assert table.groupby("agent").size().to_dict() == counts
    configs = map(read_config, finished.glob("artifacts/rules/shared/runs/*/checkpoint"))
    assert {len(config["origin"]["dataset"].get("parts", [0])) for config in configs} == {1, 2}
    assert table.query("agent == 'script'").groupby("demonstrations")["success"].mean()["other_levels"] == 1
    trained = {task for path in finished.glob("artifacts/rules/shared/data/[a-z]*") for task in Dataset(path).tasks}
    layouts = (("goal", ""), ("goal", "-varied"), ("hazard", "-varied"))
    assert trained == {f"rules-{kind}-train-{number}{layout}" for kind, layout in layouts for number in range(3)}
    assert not trained & set(table["task"])
    played = ["--task", "rules-goal-test-0", "--levels", "0:2", "--demonstrations", "other_levels", "--out", "rule.csv"]
    run(finished, "unseen", "evaluate", "--agent", "transformer", *played)
    assert len(pd.read_csv(finished / "rule.csv")) == 10


def test_the_report_is_whole_offline_and_warns_of_smoke(finished, read_site):
    pages = read_site(finished)
    assert all(f"{agent} less homing" in pages["in_context-04_headline.html"] for agent in ("follower", "gru"))
    assert not any("stale<" in text or "Stale" in text for text in pages.values())
    assert all("these numbers mean nothing" in text for text in pages.values())
    for page, count in (("04_headline", 2), ("15_failure_modes", 3), ("20_procgen", 1)):
        animations = re.findall(r'src="([^"]*\.gif)"', pages[f"in_context-{page}.html"])
        assert [Image.open(finished / "reports/site" / name).n_frames > 2 for name in animations] == [True] * count
    assert 'src="figures/headline.png"' in pages["in_context-04_headline.html"]


def test_a_second_run_does_nothing(finished, repro):
    assert repro(finished, *PARTS)[:2] == (0, ["plan"])


@pytest.fixture(scope="module")
def with_extras(finished, repro):
    """And the agents in the tables of the other parts."""
    tables = map(pd.read_csv, finished.glob("reports/tables/*.csv"))
    agents = {agent for table in tables for agent in table.get("agent", ())}
    status, _, output = repro(finished, "route_follower", "retriever", "ablation@architecture")
    assert status == 0, output
    return finished, agents


def test_only_the_part_extras_trains_or_plays_a_hand_designed_agent(with_extras):
    folder, others = with_extras
    assert "transformer" in others and not others & {"unseen", "unseen_single", "retrieval"}
    for name in ("route_follower", "retriever", "architecture"):
        assert "unseen" in set(pd.read_csv(folder / f"reports/tables/{name}.csv")["agent"])


def test_every_setting_changes_a_run(finished, with_extras, monkeypatch):
    given = {
        "headline.agents": {"other": "custom/follower.py:Follower"},
        "headline.models": {"other": "custom/gru_model.py:GruModel"},
        "rules.agents": {"other": "custom/follower.py:Follower"},
        "rules.kinds": ["goal", "cue"],
        "rules.counts.kinds": ["cue"],
        "rules.data.layout": "hall",
        "rules.data.also_in_room": ["hazard"],
        "rules.evaluation.layouts": ["hall"],
        "rules.counts.rules": [2, 3],
        "rules.transformer.layers": 5,
        "minihack.ablations.dataset_size": [4, 6],
        "minihack.ablations.more_seeds": [2],
        "minihack.ablations.diversity_seeds": [2, 3],
        "minihack.ablations.reward_seeds": [2, 3],
        "minihack.ablations.recipe": [["wrong_actions"]],
        "minihack.ablations.stochasticity.switches": {"steps": 5},
        "procgen.bc": {"permuted_actions": 0.0},
        "scaling.switches": [{"muon_rate": 0.02}],
    }
    assert unheeded(finished, ("seeds", "e3b", *PARTS), monkeypatch, given) == {}


@pytest.mark.parametrize(
    "page", [page for page in manual.PAGES if page not in manual.TEXT_PAGES and manual.blocks(page)]
)
def test_the_manuals_code_runs(finished, tmp_path, page):
    manual.run_page(page, finished, tmp_path / "copy")


def test_prose_and_plots_retrain_nothing(finished, repro):
    for name, kind, addition in (
        ("02_train", "markdown", " Fresh prose."),
        ("08_burstiness", "code", "\nprint(6 * 7)"),
    ):
        path = finished / f"notebooks/in_context/{name}.ipynb"
        notebook = nbformat.read(path, 4)
        [cell for cell in notebook.cells if cell.cell_type == kind][-1].source += addition
        nbformat.write(notebook, path)
    status, stages, output = repro(finished, *PARTS)
    assert (status, stages) == (0, ["plan", "ablation@burstiness", "minihack"])
    assert "train: up to date" in output and "train: starting" not in output
    assert repro(finished, "--single-item", "report")[:2] == (0, ["report"])
    assert "Fresh prose." in (finished / "reports/site/in_context-02_train.html").read_text()


def test_a_point_added_by_hand_trains_alone_in_a_clone_that_has_only_the_tables(finished, tmp_path):
    for name in ("params.yaml", "notebooks", "custom", "reports/tables"):
        (shutil.copytree if (finished / name).is_dir() else shutil.copyfile)(finished / name, tmp_path / name)
    run(tmp_path, "papermill", "notebooks/in_context/10_dataset_size.ipynb", "mine.ipynb", "-p", "levels", "[4, 6, 8]")
    scratch = tmp_path / "scratch/dataset_size/artifacts"
    trained = [read_config(path)["origin"] for path in scratch.glob("minihack/shared/*/checkpoint")]
    assert sorted((each["seed"], each["dataset"]["levels"]) for each in trained) == [(0, 3), (1, 3)]
    mine, stored = (pd.read_csv(top / "parts/ablations/dataset_size.csv") for top in (scratch, finished / "artifacts"))
    assert set(mine["setting"]) == {"4", "6", "8", "baseline"}
    pd.testing.assert_frame_equal(mine[mine["setting"] != "6"].reset_index(drop=True), stored, check_like=True)


def test_a_mistake_in_params_stops_the_first_stage_and_deletes_nothing(finished, repro):
    path, before = finished / "params.yaml", results(finished)
    text = path.read_text()
    path.write_text(text.replace("burstiness:", "burstyness:", 1))
    status, stages, output = repro(finished)
    path.write_text(text)
    assert (status != 0, stages) == (True, ["plan"])
    assert "Did you mean 'burstiness'?" in output
    assert results(finished) == before


def test_one_part_is_shared_through_a_remote(finished, tmp_path):
    """dvc.lock also lists the other parts' runs, which are never pushed."""
    run(tmp_path, "git", "init", "--quiet", "--bare", "origin")
    run(finished, "git", "remote", "add", "origin", tmp_path / "origin")
    run(finished, "git", "config", "push.default", "current")
    manual.run(finished, "dvc remote add", {"/mnt/lab/unseen": tmp_path / "remote"})
    run(tmp_path, "git", "clone", "--quiet", "origin", "clone")
    manual.run(tmp_path / "clone", "dvc pull")
    pulled = sorted(path.relative_to(tmp_path / "clone") for path in tmp_path.glob("clone/artifacts/train/*/*/*"))
    assert len(pulled) == 3 * 2 * 2
    assert all((tmp_path / "clone" / path).read_bytes() == (finished / path).read_bytes() for path in pulled)
    assert not (tmp_path / "clone/artifacts/minihack/train").exists()


def test_an_experiment_is_compared_by_its_metrics_and_plots(finished):
    run(finished, "git", "add", "--all")
    run(finished, "git", "commit", "--quiet", "--allow-empty", "--message", "Before an experiment")
    output = manual.run(finished, "dvc exp run")
    assert re.findall(r"Running stage '(.+)'", output) == ["plan", "evaluate", "headline"]
    change = json.loads(run(finished, "dvc", "metrics", "diff", "--json"))["reports/metrics/headline.json"]
    assert change["zigzag.follower"]["old"] < change["zigzag.follower"]["new"] == 1
    plots = (finished / "dvc_plots/index.html").read_text()
    assert "transformer_single" in plots and "validation_success" in plots
    shown = manual.run(finished, "dvc plots show artifacts", {"dvc exp show": "dvc exp show --csv"})
    assert "validation_success" in shown


@pytest.mark.parametrize(
    ("code", "message"), [("import sys; sys.exit(0)", "before its end"), ("1 / 0", "ZeroDivision")]
)
def test_a_notebook_that_stops_early_fails_its_stage(commands, tmp_path, code, message):
    init(tmp_path, "smoke")
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), tmp_path / "notebooks/mine.ipynb")
    command = ["unseen", "stage", "notebooks/mine.ipynb"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr
    assert not (tmp_path / "reports/notebooks/mine.ipynb").exists()


def test_a_copy_of_the_example_and_one_params_entry_ablate_another_setting(tmp_path):
    """As docs/how-to/ablation.md has it, in a workspace that has collected nothing."""
    run(tmp_path, "unseen", "init", ".", "--profile", "smoke")
    manual.run(tmp_path, "cp custom/ablation")
    notebook = nbformat.read(copy := tmp_path / "notebooks/ablation_learning_rate.ipynb", 4)
    cell = next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    cell.source = manual.block("setting = ")[1] + cell.source[cell.source.index("seeds = ") :]
    nbformat.write(notebook, copy)
    for start in ("minihack:\n  ablations:\n    custom", "unseen stage notebooks/ablation", "ablation_learning_rate:"):
        manual.run(tmp_path, start)

    table = pd.read_csv(tmp_path / "reports/tables/ablation_learning_rate.csv")
    assert table.groupby("setting").size().to_dict() == {"0.0003": 2, "0.003": 2, "baseline": 6}
    configs = map(read_config, tmp_path.glob("artifacts/minihack/shared/*/checkpoint"))
    assert {config["settings"]["learning_rate"] for config in configs} == {0.0003, 0.003}
    stage = YAML().load(tmp_path / "dvc.yaml")["stages"]["ablation_learning_rate"]
    assert all((tmp_path / path).is_file() for out in stage["outs"] for path in out)
