"""The rules of the Jericho notebooks, on the committed tables with made-up numbers put in."""

import numpy as np
import pandas as pd
import pytest

from unseen.analysis.tables import read_table

pytestmark = pytest.mark.slow


def training(root, frozen, others=20):
    """The frozen language models score `frozen`, random play scores 5, and all else scores `others`."""
    table = read_table(root / "reports/tables/jericho_training.csv").query("share in [0.5, 1]")
    best = table["agent"].isin(["roberta", "minilm"]) & (table["tuning"] == "fixed")
    return table.assign(score=np.select([best, table["agent"] == "random"], [frozen, 5], others) + table["seed"] / 100)


def claims(namespace):
    return {claim.id: claim for claim in namespace["study"].claims}


@pytest.mark.parametrize(("frozen", "verdict"), [(30, "reproduced"), (10, "contradicted"), (5, "inconclusive")])
def test_the_scores_decide_either_way_unless_the_agent_is_no_better_than_chance(run_notebook, root, frozen, verdict):
    found = claims(run_notebook("text/08_stories", {"jericho_training": training(root, frozen)}))
    assert {each.verdict for each in found.values()} == {verdict}
    points = frozen - 20
    expected = {"B1": points, "B4": points, "B7": np.mean(points / np.array([360, 70, 90, 400]))}
    assert {name: each.effect.mean for name, each in found.items()} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("factors", "doublings", "verdict"),
    [((0.5, 4, 4), 5 / 3, "reproduced"), ((2, 0.5, 0.5), -1, "contradicted"), ((2, 4, 4), 1, "inconclusive")],
    ids=["the paper's shifts", "the opposite ones", "two shifts of three"],
)
def test_degeneration_is_judged_in_doublings_of_rank(run_notebook, root, monkeypatch, factors, doublings, verdict):
    monkeypatch.setattr("unseen.text.drift.load_vectors", lambda path: ([], {}, {}))  # The rule needs no t-SNE.
    table = read_table(root / "reports/tables/jericho_degeneration.csv")
    for word, factor in zip(("axe", "egg", "nest"), factors, strict=True):
        rows = table["measure"].str.contains(word)
        table.loc[rows, "value"] = np.where(table.loc[rows, "steps"] > 0, 16 * factor, 16)
    tables = {"jericho_degeneration": table, "jericho_training": training(root, 30)}
    found = claims(run_notebook("text/10_zork", tables))["B5"]
    assert (found.effect.mean, found.verdict) == (pytest.approx(doublings), verdict)


def test_other_words_are_drawn_from_the_committed_vectors(run_notebook):
    names = run_notebook("text/10_zork", shifts=[["dog", "cat", "farther"]], perplexity=5, tsne_seeds=[7])
    assert list(names["planes"]) == [("pretrained", 7), ("fine-tuned", 7)]
    assert claims(names)["B5"].verdict == "not run"

    vectors = np.array([[1, 0], [2, 0.1], [0, 1], [-3, -1.1]])
    assert names["ranks"](vectors, ["dog", "cat", "b", "c"], "full") == {"full_rank_dog_cat": 1}
    assert names["ranks"](vectors, ["dog", "b", "c", "cat"], "full") == {"full_rank_dog_cat": 3}


def test_without_the_story_files_the_claims_are_not_run_and_say_how_to_get_them(run_notebook, offline, monkeypatch):
    first = run_notebook("text/08_stories", games=["zork1", "detective"])
    study = first["study"]
    scores = {name: study.load_table(name) for name in ("jericho", "jericho_training")}
    assert len(scores["jericho"].query("game == 'detective' and seed == 0")) == 3

    monkeypatch.setattr(type(study), "artifacts", study.artifacts)
    monkeypatch.setattr("unseen.text.twc.games.GameSet.of", lambda workspace: pd.Series({"source": "generated"}))
    assert "unseen data jericho" in run_notebook("text/09_transfer", scores, recompute=True)["not_run"]
    found = claims(first) | claims(run_notebook("text/10_zork", scores, recompute=True))
    assert {name: each.verdict for name, each in found.items()} == dict.fromkeys(["B1", "B4", "B7", "B5"], "not run")
    assert all("unseen data jericho" in each.reason for each in found.values())
