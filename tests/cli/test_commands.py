import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from local_runs import perform

from unseen.cli.main import main
from unseen.config.loading import PROFILES, load_params
from unseen.diagnostics import bench_in_context as scaling
from unseen.in_context.dataset import Dataset, TrainingSet
from unseen.in_context.play import COLUMNS
from unseen.in_context.training import TrainingRun

MAZE = "MiniHack-MazeWalk-9x9-v0"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unseen(line):
    try:
        return main(line.split())
    except SystemExit as stop:
        return stop.code


def test_collect_stores_the_levels_asked_for_once(capsys):
    for _ in range(2):
        assert unseen(f"collect --task {MAZE} --levels 3:6 --episodes 2 --out data") == 0
    assert Dataset("data").index["level"].tolist() == [3, 3, 4, 4, 5, 5]
    assert capsys.readouterr().out.count("up to date") == 1


def test_evaluate_writes_a_row_for_each_episode():
    assert unseen(f"evaluate --agent hashmap --task {MAZE} --levels 0:3 --shots 0,1,3 --sticky 0 --out a/b.csv") == 0
    table = pd.read_csv("a/b.csv")
    assert list(table) == ["agent", "task", "level", "shots", "episode", "return", "success", "steps"]
    assert len(table.drop_duplicates(["level", "shots", "episode"])) == len(table) == 3 * 3 * 5
    returns = table.groupby("shots")["return"].mean()
    assert returns[0] < returns[1] == returns[3] == 1


def test_the_commands_take_a_procgen_game(capsys):
    assert unseen("collect --task procgen-maze --levels 0:2 --episodes 2 --workers 1 --out data") == 0
    assert Dataset("data")[3].steps["frame"].shape[1:] == (64, 64, 3)
    assert unseen("evaluate --agent nearest --task procgen-maze --levels 0:2 --sticky 0 --out a.csv") == 0
    assert pd.read_csv("a.csv")["return"].tolist() == [10] * 10
    assert unseen("data procgen --from data") == 1
    assert "lacks Procgen's wheel" in capsys.readouterr().err


def test_bench_says_what_it_needs_for_the_stories():
    assert unseen("bench jericho --out speed.csv") == 0
    assert pd.read_csv("speed.csv")["note"].str.contains("unseen data jericho").tolist() == [True] * 13


@pytest.mark.slow
def test_evaluate_takes_a_checkpoint_and_notes_levels_that_it_trained_on(smoke, dataset, capsys):
    perform(TrainingRun("mine", smoke.headline.transformer, 0, TrainingSet((dataset.path,), 50)), Path("mine"))
    for levels, noted in (("49:50", True), ("50:51", False)):
        assert (
            unseen(f"evaluate --agent mine --task {dataset.tasks[0]} --levels {levels} --episodes 1 --out s.csv") == 0
        )
        assert ("was trained on levels 0:50" in capsys.readouterr().err) == noted
    assert pd.read_csv("s.csv")["agent"].tolist() == ["mine"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--agent hashmpa", "Did you mean 'hashmap'?"),
        ("--agent paper", "Add `paper` to headline.also_trained"),
        ("--agent .", "is not a checkpoint"),
        ("--task MazeWalk-9x9", f"Did you mean '{MAZE}'?"),
        ("--task procgen-ninia", "Did you mean 'procgen-ninja'?"),
        ("--levels 5:5", "--levels: should be A:B"),
        ("--levels 0:10000000000", "levels, the limit"),
        ("--shots 1,x", "--shots: should be a whole number"),
        ("--sticky nan", "--sticky: should be a number from 0 to 1"),
        ("--out .", "is a folder"),
    ],
)
def test_a_bad_argument_is_named_and_the_old_result_stays(option, message, capsys):
    Path("old.csv").write_text(old := ",".join(COLUMNS) + "\nkept")
    assert unseen(f"evaluate --agent random --task {MAZE} --levels 0:1 --out old.csv {option}") != 0
    assert message in (said := capsys.readouterr().err) and said.count("\n") == 1
    assert Path("old.csv").read_text() == old


@pytest.mark.parametrize("chosen", PROFILES)
@pytest.mark.slow
def test_a_workspace_has_its_profile_on_top_and_keeps_the_others(root, chosen):
    assert unseen(f"init work --profile {chosen}") == 0
    path = Path("work/params.yaml")
    assert load_params(path).profile == chosen
    for profile in PROFILES:
        assert load_params(path, profile) == load_params(root / "params.yaml", profile)
    assert f"{chosen}: {{}}" in path.read_text()
    assert "# split evenly among the tasks" in path.read_text()


def test_plain_repro_reaches_every_stage_with_the_report_last(repro):
    unseen("init work --profile smoke")
    status, stages, _ = repro("work", "--dry", "--force")
    assert (status, stages[0], stages[-1]) == (0, "plan", "report")
    studied = [path for path in Path("work").glob("notebooks/*/*.ipynb") if path.parent.name != "explore"]
    assert (len(stages), stages[-2]) == (3 + len(studied), "closing")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Memento-F2", "Momento-F2", "minihack.evaluation.tasks: unknown task"),
        ("sticky: 0.1", "sticky: 3", "headline.data.sticky: should be less than or equal to 1"),
        ("Labyrinth-Small", "Labirinth-Small", "Did you mean 'MiniHack-Labyrinth-Small-v0'?"),
        ("MiniHack-Labyrinth-Small-v0", "custom/absent.des", "custom/absent.des does not exist"),
        ("agents: {}", "agents: {random: custom/follower.py:Follower}", "one of our agents has this name"),
        ("agents: {}", "agents: {mine: custom/follower.py}", "should name a file and a class"),
        ("seeds: [0, 1, 2, 3, 4]", "seeds: []", "seeds: "),
        ("[zork1,", "[zork9,", "Did you mean 'zork1'?"),
        ("agents: {}", "agents: {a: custom/follower.py:Follower, A: custom/follower.py:Follower}", "case"),
        ("[MiniHack-MultiRoom-N6-v0]", "[MiniHack-MazeWalk-Mapped-15x15-v0]", "so it is not unseen"),
        ('dataset: ""', "dataset: custom", "headline.dataset: custom is not a dataset"),
    ],
)
def test_plan_names_a_mistake_in_params(root, old, new, message, capsys):
    shutil.copytree(root / "custom", "custom")
    shutil.copyfile(root / ".unseen.json", ".unseen.json")
    Path("params.yaml").write_text((root / "params.yaml").read_text().replace(old, new, 1))
    assert unseen("plan") == 1
    assert message in (said := capsys.readouterr().err) and said.count("\n") == 1


def test_a_full_disk_is_named_whatever_the_error_says(monkeypatch, capsys):
    for free, named in ((10**6, True), (10**10, False)):
        monkeypatch.setattr(shutil, "disk_usage", lambda folder, free=free: SimpleNamespace(free=free))
        assert unseen("report") == 1
        assert ("has 1 MB free. Make room" in capsys.readouterr().err) == named


def test_init_leaves_a_used_folder_alone(capsys):
    Path("params.yaml").write_text("mine")
    assert unseen("init .") == 1
    assert "not an empty folder" in capsys.readouterr().err
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


@pytest.mark.parametrize(("line", "message"), [("twc_engin", "Did you mean 'twc_engine'?"), ("--out .", "is a folder")])
def test_bench_names_a_bad_argument(line, message, capsys):
    assert unseen(f"bench {line}") != 0
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_bench_writes_a_row_with_the_ratio():
    assert unseen("bench twc_engine --out speed.csv") == 0
    (row,) = pd.read_csv("speed.csv").itertuples()
    assert (row.name, row.games) == ("twc_engine", "generated")
    assert row.ratio == pytest.approx(row.ours / row.peer, rel=1e-3)


def test_bench_scales_the_levels_tenfold(monkeypatch):
    monkeypatch.setattr(scaling, "SCALING_LEVELS", 2)
    monkeypatch.setattr(scaling, "_MEMORY_UPDATES", 2)
    sizes, write = [], TrainingRun.write

    def counted(run, out, key):
        sizes.append(len(Dataset(*run.data.paths)))
        write(run, out, key)

    monkeypatch.setattr(TrainingRun, "write", counted)
    monkeypatch.setattr(scaling, "run_jobs", lambda label, jobs: jobs[0].run())
    assert unseen("bench collect_scaling memory_scaling --out scale.csv") == 0
    table = pd.read_csv("scale.csv")
    assert (sizes, table["unit"].tolist()) == ([80, 8], ["levels a second", "MB"])
    assert (table[["ours", "peer"]] > 0).all(axis=None)


@pytest.mark.slow
def test_doctor_passes_here_and_says_how_to_mend_what_is_broken(commands, monkeypatch, capsys):
    unseen("init work")
    monkeypatch.chdir("work")
    assert unseen("doctor") == 0
    Path("lib/unseen").mkdir(parents=True)
    monkeypatch.setenv("PATH", "")
    assert unseen("doctor") == 1
    failures = [line for line in capsys.readouterr().out.splitlines() if line.startswith("FAIL")]
    assert len(failures) == 2
    assert "activate" in failures[0]
    assert "not the library that runs" in failures[1]


@pytest.mark.parametrize(
    "line",
    [
        f"evaluate --agent random --task {MAZE} --levels 0:1 --out params.yaml",
        f"collect --task {MAZE} --levels 0:1 --out params.yaml",
        f"collect --task {MAZE} --levels 0:1 --out .",
        "bench twc_engine --out params.yaml",
        "import absent --out params.yaml",
        "init params.yaml",
    ],
)
def test_no_command_replaces_a_file_that_it_did_not_write(line, capsys):
    Path("params.yaml").write_text("mine")
    assert unseen(line) == 1
    assert "left as it is" in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in Path().glob("[!.]*")] == [("params.yaml", "mine")]


def test_collect_fills_the_folder_that_the_shell_is_in():
    assert unseen(f"collect --task {MAZE} --levels 0:2 --episodes 1 --workers 1 --out .") == 0
    assert len(Dataset(Path())) == 2
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("folder", [".", "work"])
def test_an_init_that_fills_the_disk_leaves_nothing_and_can_be_repeated(folder, monkeypatch, capsys):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("unseen.cli.init.write_json", full)
        assert unseen(f"init {folder}") == 1
    assert (list(Path().iterdir()), capsys.readouterr().err.count("\n")) == ([], 1)
    assert unseen(f"init {folder}") == 0


@pytest.mark.slow
def test_the_paper_profile_meets_its_stages_preconditions(commands, capsys):
    assert unseen("doctor --profile paper --no-estimate") == 0
    said = capsys.readouterr().out
    assert all(f"ok    {name}: " in said for name in ("tasks", "levels", "context"))
    assert all(f"  {name}: " in said for name in ("memory", "weights", "devices"))
