"""The closing notebook, on whichever parts have tables."""

import pandas as pd
import pytest

from unseen.analysis.tables import read_table

NO_TABLES = dict.fromkeys(["headline", "minihack", "scaling", "procgen", "rules", "twc", "jericho_transfer"])


def only(root, **changes):
    """These tables alone, each as its function leaves the committed one."""
    return NO_TABLES | {
        name: change(read_table(root / f"reports/tables/{name}.csv")) for name, change in changes.items()
    }


def outcomes(namespace):
    return namespace["factors"].set_index("change")[["outcome", "effect"]].agg(": ".join, axis=1)


def test_the_headline_alone_is_enough(run_notebook, root):
    headline = read_table(root / "reports/tables/headline.csv").query("agent not in ['paper', 'single']")
    ran = run_notebook("99_closing", NO_TABLES | {"headline": headline})

    means = headline.query("shots == 1 and task.str.contains('Labyrinth')").groupby("agent")["success"].mean()
    effects = ran["by_seed"].query("change.str.startswith('training on several')")["effect"]
    assert effects.mean() == pytest.approx(means["transformer"] - means["transformer_single"])
    assert set(ran["factors"]["measured in"]) == {"success on Labyrinth-Small, with transformer"}
    assert "with our training recipe, and " in ran["findings"]["learning"]
    parts = ["MiniHack", "The paper's recipe", "Procgen", "Hidden rules", "TextWorld Commonsense", "Zork"]
    assert list(ran["not_run"]) == parts


def test_the_recipes_are_compared_at_their_ends_on_new_tasks(run_notebook, root):
    def made_up(table):
        last = table["updates"] == table["recipe"].map({"paper": 8000, "transformer": 2000})
        counts = last & ~table["trained_on"] & (table["training_tasks"] == 12) & (table["shots"] == 1)
        return table.assign(success=counts * table["recipe"].map({"paper": 0.75, "transformer": 0.25}))

    ran = run_notebook("99_closing", only(root, scaling=made_up))
    assert (ran["long"].tolist(), ran["short"].tolist(), ran["lesson"]) == ([0.75] * 3, [0.25] * 3, "beats")


def test_each_effect_is_paired_by_seed_and_a_users_regularizer_has_one(run_notebook, root):
    def made_up(twc):
        twc = twc.replace({"agent": {"minilm_lr1e-05": "minilm_mine"}})
        gain = twc["agent"].map({"minilm_mine": 0.2, "hash": 0.1}).fillna(0)
        gain += (twc["tuning"] == "finetuned") & (twc["difficulty"] != "medium")  # Only one arm played those games.
        return twc.assign(score=twc["seed"] / 10 + gain).query("agent != 'roberta' or seed == 0 or tuning == 'fixed'")

    found = outcomes(run_notebook("99_closing", only(root, twc=made_up)))
    assert found["fine-tuning minilm on rewards with mine"] == "helps: 0.200 [0.200, 0.200]"
    assert found["fine-tuning minilm on rewards"] == "unclear: 0.000 [0.000, 0.000]"
    assert found["a frozen language model, not Hash"] == "harms: −0.100 [−0.100, −0.100]"
    assert found["fine-tuning roberta on rewards"] == "unclear: 0.000 [no interval]"


def test_a_part_that_could_not_run_gives_its_reason(run_notebook, root):
    tables = only(root, procgen=lambda table: table.assign(**{"return": float("nan"), "not_run": "No engine."}))
    tables["jericho_transfer"] = pd.DataFrame({"seed": [0], "agent": "roberta", "not_run": "No story file."})
    ran = run_notebook("99_closing", tables)
    assert ran["factors"].empty
    assert ran["not_run"] == {
        "One demonstration": "Run `dvc repro headline`.",
        "MiniHack": "Run `dvc repro minihack`.",
        "The paper's recipe": "Run `dvc repro scaling`.",
        "Procgen": "No engine.",
        "Hidden rules": "Run `dvc repro rules`.",
        "TextWorld Commonsense": "Run `dvc repro twc`.",
        "Zork": "No story file.",
    }


def test_the_five_findings_have_the_numbers_of_the_claims(run_notebook, root):
    ran, claims = run_notebook("99_closing"), pd.read_csv(root / "reports/claims.csv", index_col="id")["ours"]
    assert list(ran["findings"]) == ["learning", "route", "rules", "fine-tuning", "words"]
    assert "`homing`" in ran["findings"]["route"]
    effects = [ran["harm"].mean(), ran["closer"].mean()]
    assert effects == pytest.approx(claims[["B4", "B5"]].tolist(), abs=1e-4)
    assert f"costs {claims['B4']:.2f} of the maximum" in ran["findings"]["fine-tuning"]
    models, _, hashed, _ = ran["panels"]["Tidying game, new objects", "normalized score"].values()
    assert (models - hashed).mean() == pytest.approx(claims["B3"], abs=1e-4)


def test_a_rule_counts_as_inferred_only_if_the_demonstrations_help(run_notebook, root):
    def made_up(table):
        return table.assign(success=(table["agent"] == "transformer") * 0.8)

    finding = run_notebook("99_closing", only(root, rules=made_up))["findings"]["rules"]
    assert "does not clearly infer" in finding
    assert "it solves 80% of episodes, against 80% with none, and 0% for a script" in finding


@pytest.mark.parametrize(
    ("lead", "relation"), [(0.3, "better"), (0.03, "only slightly better"), (-0.03, "only slightly worse")]
)
def test_a_findings_wording_follows_its_numbers(run_notebook, root, lead, relation):
    def made_up(table):
        gain = 0.2 * (table["tuning"] == "finetuned") - lead * (table["agent"] == "simple")
        return table.assign(score=0.5 + gain, games="generated")

    tables = only(root, twc=lambda table: table, twc_training=made_up, twc_sampled=made_up)
    findings = run_notebook("99_closing", tables)["findings"]
    assert list(findings) == ["fine-tuning", "words"]
    assert "speeds up a text agent's learning:**" in findings["fine-tuning"]
    assert "in games of our own, it costs −0.20" in findings["fine-tuning"]
    assert f"is {relation} than plain word vectors" in findings["words"]


def test_each_component_says_how_it_ran(run_notebook):
    how = {name: how for name, how, *_ in run_notebook("99_closing", NO_TABLES)["components"]}
    names = ["Encoder: roberta", "Encoder: simple", "Encoder: xlnet", "MiniHack: model"]
    assert [how[name] for name in names] == ["as described", "a stand-in", "not run", "scaled down"]
