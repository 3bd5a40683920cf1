"""The closing notebook, on whichever parts have tables."""

import pandas as pd
import pytest

from unseen.analysis.tables import read_table

NO_TABLES = dict.fromkeys(["headline", "minihack", "procgen", "twc", "jericho_transfer"])


def only(root, **changes):
    """These tables alone, each as its function leaves the committed one."""
    return NO_TABLES | {
        name: change(read_table(root / f"reports/tables/{name}.csv")) for name, change in changes.items()
    }


def outcomes(namespace):
    return namespace["factors"].set_index("change")[["outcome", "effect"]].agg(": ".join, axis=1)


def test_a_table_of_the_first_release_is_enough(run_notebook, root):
    headline = read_table(root / "tests/samples/version-1/headline.csv")
    ran = run_notebook("99_closing", NO_TABLES | {"headline": headline})

    means = headline.query("shots == 1 and task.str.contains('Labyrinth')").groupby("agent")["success"].mean()
    effects = ran["by_seed"].query("change.str.startswith('training on several')")["effect"]
    assert effects.mean() == pytest.approx(means["unseen"] - means["unseen_single"])
    assert set(ran["factors"]["measured in"]) == {"success on Labyrinth-Small, with unseen"}
    assert list(ran["not_run"]) == ["MiniHack", "Procgen", "TextWorld Commonsense", "Zork"]


def test_each_effect_is_paired_by_seed_and_a_users_regularizer_has_one(run_notebook, root):
    def made_up(twc):
        twc = twc.replace({"agent": {"minilm_lora": "minilm_mine"}})
        gain = twc["agent"].map({"minilm_mine": 0.2, "hash": 0.1}).fillna(0)
        return twc.assign(score=twc["seed"] / 10 + gain).query("agent != 'albert' or seed == 0 or tuning == 'fixed'")

    found = outcomes(run_notebook("99_closing", only(root, twc=made_up)))
    assert found["fine-tuning minilm on rewards with mine"] == "helps: 0.200 [0.200, 0.200]"
    assert found["a frozen language model, not Hash"] == "harms: −0.100 [−0.100, −0.100]"
    assert found["fine-tuning albert on rewards"] == "unclear: 0.000 [no interval]"


def test_a_part_that_could_not_run_gives_its_reason(run_notebook, root):
    tables = only(root, procgen=lambda table: table.assign(**{"return": float("nan"), "not_run": "No engine."}))
    tables["jericho_transfer"] = pd.DataFrame({"seed": [0], "agent": "roberta", "not_run": "No story file."})
    ran = run_notebook("99_closing", tables)
    assert ran["factors"].empty
    assert ran["not_run"] == {
        "One demonstration": "Run `dvc repro headline`.",
        "MiniHack": "Run `dvc repro minihack`.",
        "Procgen": "No engine.",
        "TextWorld Commonsense": "Run `dvc repro twc`.",
        "Zork": "No story file.",
    }
