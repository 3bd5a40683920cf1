"""The rules of the Jericho notebooks, on the committed tables with made-up numbers put in."""

import numpy as np
import pandas as pd
import pytest

from unseen.analysis.tables import read_table
from unseen.errors import UnseenError

pytestmark = pytest.mark.slow


def training(root, frozen, others=20):
    """The frozen language models score `frozen`, random play scores 5, and all else scores `others`."""
    table = read_table(root / "reports/tables/jericho_training.csv").query("share in [0.5, 1]")
    best = table["agent"].isin(["roberta", "albert"]) & (table["tuning"] == "fixed")
    spread = table["seed"] % 5 / 100  # It must not favour the agents that play later seeds than random play does.
    return table.assign(score=np.select([best, table["agent"] == "random"], [frozen, 5], others) + spread)


def claims(namespace):
    return {claim.id: claim for claim in namespace["study"].claims}


@pytest.mark.parametrize(("frozen", "verdict"), [(30, "reproduced"), (10, "contradicted"), (5, "inconclusive")])
def test_the_scores_decide_either_way_unless_the_agent_is_no_better_than_chance(run_notebook, root, frozen, verdict):
    found = claims(run_notebook("text/08_stories", {"jericho_training": training(root, frozen)}))
    del found["B6"]
    assert {each.verdict for each in found.values()} == {verdict}
    points = frozen - 20
    expected = {"B1": points, "B4": points, "B7": np.mean(points / np.array([360, 70]))}
    assert {name: each.effect.mean for name, each in found.items()} == pytest.approx(expected)


def test_b1_leaves_its_pilot_out(run_notebook, root):
    pilot = training(root, 30).query("seed < 30")
    fresh = pilot.query("game == 'zork1' and tuning == 'fixed' and agent != 'random'")
    fresh = fresh.assign(seed=fresh["seed"] + 30, score=fresh["score"] - 17 * (fresh["agent"] == "roberta"))
    found = claims(run_notebook("text/08_stories", {"jericho_training": pd.concat([pilot, fresh])}))
    assert (found["B1"].effect.mean, found["B4"].effect.mean) == pytest.approx((-7, 10))
    assert "pilot" in found["B1"].reason


def test_b7_leaves_out_a_game_in_which_the_agent_stays_at_chance(run_notebook, root):
    table = training(root, 30)
    table.loc[table["game"] == "pentari", "score"] = 5
    found = claims(run_notebook("text/08_stories", {"jericho_training": table}))["B7"]
    assert found.effect.mean == pytest.approx(10 / 360)
    assert "no headroom on pentari" in found.reason


@pytest.mark.parametrize(
    ("hashs_plain", "verdicts"), [(30, ["reproduced"] * 6), (4, ["reproduced", "reproduced", "inconclusive"] * 2)]
)
def test_drops_on_perturbed_text_are_judged_where_there_is_a_score_to_lose(run_notebook, root, hashs_plain, verdicts):
    table = training(root, 30)
    is_hash = table["agent"] == "hash"
    table["plain"] = np.select([is_hash, table["agent"] == "roberta"], [hashs_plain, 30], np.nan)
    drop = np.select([is_hash, table["tuning"] == "finetuned"], [20, 10], 2)
    table = table.assign(paraphrase=table["plain"] - drop - 1, substitution=table["plain"] - drop + 1)
    table = table.assign(paraphrase_changed=0.9, substitution_changed=0.9)
    parts = [
        each for each in run_notebook("text/08_stories", {"jericho_training": table})["study"].claims if each.id == "B6"
    ]
    assert [each.effect.mean for each in parts] == pytest.approx([-3, 8, 18, -1, 8, 18])
    assert [each.verdict for each in parts] == verdicts


@pytest.mark.parametrize(
    ("partner", "match", "planted", "doublings", "verdict"),
    [
        (4, 16, 2, 2, "reproduced"),
        (32, 16, 2, -1, "contradicted"),
        (4, 4, 2, 0, "not reproduced"),
        (4, 4, 4, 0, "inconclusive"),
    ],
    ids=["partners draw together", "they part", "all words draw together", "the measure misses its control"],
)
def test_degeneration_is_judged_against_matched_pairs(
    run_notebook, root, monkeypatch, partner, match, planted, doublings, verdict
):
    monkeypatch.setattr("unseen.text.drift.load_vectors", lambda path: ([], {}, {}))  # The rule needs no t-SNE.
    pairs = pd.DataFrame({"seed": [0, 0, 1, 2], "word": "egg", "partner_after": partner, "match_after": match})
    pairs = pairs.assign(partner_before=16, match_before=16, partner_count=9, match_count=9)
    pairs = pairs.assign(partner_planted=planted, match_planted=match)
    tables = {"jericho_pairs": pairs, "jericho_training": training(root, 30)}
    found = claims(run_notebook("text/10_zork", tables))["B5"]
    assert (found.effect.mean, found.verdict) == (pytest.approx(doublings), verdict)


def test_a_word_that_is_not_stored_is_named_with_the_command_that_stores_it(run_notebook):
    with pytest.raises(UnseenError, match=r"no vector of 'troll' is stored.* `dvc repro jericho`"):
        run_notebook("text/10_zork", shifts=[["egg", "troll", "nearer"]])


def test_other_words_are_drawn_from_the_committed_vectors(run_notebook):
    names = run_notebook("text/10_zork", shifts=[["dog", "cat", "farther"]], perplexity=5, tsne_seeds=[7])
    assert list(names["planes"]) == [("pretrained", 7), ("fine-tuned", 7)]
    assert "The table lacks some of these shifts" in names["no_ranks"]

    vectors = np.array([[1, 0], [2, 0.1], [0, 1], [-3, -1.1]])
    assert names["ranks"](vectors, ["dog", "cat", "b", "c"], "full") == {"full_rank_dog_cat": 1}
    assert names["ranks"](vectors, ["dog", "b", "c", "cat"], "full") == {"full_rank_dog_cat": 3}


def test_without_the_story_files_the_claims_are_not_run_and_say_how_to_get_them(run_notebook, offline, monkeypatch):
    first = run_notebook("text/08_stories", games=["zork1", "detective"])
    study = first["study"]
    assert "unseen data jericho" in run_notebook("extras/04_explorer", games=["zork1", "detective"])["not_run"]
    scores = {name: study.load_table(name) for name in ("jericho", "jericho_training")}
    assert len(scores["jericho"].query("game == 'detective' and seed == 0")) == 3

    monkeypatch.setattr(type(study), "artifacts", study.artifacts)
    monkeypatch.setattr("unseen.text.twc.games.stored_games", lambda workspace: pd.Series({"source": "generated"}))
    assert "unseen data jericho" in run_notebook("text/09_transfer", scores, recompute=True)["not_run"]
    found = claims(first) | claims(run_notebook("text/10_zork", scores, recompute=True))
    assert {name: each.verdict for name, each in found.items()} == dict.fromkeys(
        ["B1", "B4", "B6", "B7", "B5"], "not run"
    )
    assert all("unseen data jericho" in each.reason for each in found.values())
