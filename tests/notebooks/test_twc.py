"""The notebooks of TextWorld Commonsense, on the committed tables with made-up scores put in."""

from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import ttest_ind

from unseen.analysis.tables import read_table
from unseen.errors import UnseenError

MODELS = ["albert", "roberta", "minilm"]
SCORES = ("twc", "twc_training", "twc_seen", "twc_sampled")
FEW_WORDS = {"animals": "dog cat horse cow", "vehicles": "car truck bus taxi"}


@pytest.fixture
def tables(root):
    """Frozen language models score 0.8, and hold on perturbed text. The others score 0.5, and drop by 0.2."""
    found = {name: read_table(root / f"reports/tables/{name}.csv") for name in (*SCORES, "twc_rewording")}
    for table in map(found.get, SCORES):
        frozen = table["agent"].isin(MODELS) & (table["tuning"] == "fixed")
        table["score"] = np.where(frozen, 0.8, 0.5) - 0.3 * (table["agent"] == "random") + table["seed"] / 1000
        if "perturbation" in table:
            table["score"] -= 0.2 * ((table["perturbation"] != "none") & ~frozen)
    return found


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of the notebook's time, and no verdict depends on it."""
    for name in ("relplot", "catplot"):
        monkeypatch.setattr(f"seaborn.{name}", lambda *data, **options: MagicMock(figure=Figure()))


def verdicts(namespace):
    found = {}
    for claim in namespace["study"].claims:
        found.setdefault(claim.id, set()).add(claim.verdict)
    return found


BY_DIFFICULTY = {"reproduced", "contradicted"}  # One score cannot match the published ones on easy and on hard.


def each_claim(verdict):
    return {name: {verdict} for name in ("B1", "B2", "B3", "B4", "B6")}


@pytest.mark.slow
def test_the_papers_pattern_reproduces_every_claim_and_a_users_agent_is_shown(run_notebook, tables):
    scores = tables["twc"]
    mine = scores.query("agent == 'no_repeat'").assign(agent="tidy", model=np.nan, score=0.25)
    tables["twc"] = pd.concat([scores, mine])
    ran = run_notebook("text/07_results", tables)

    assert verdicts(ran) == each_claim("reproduced") | {"B2": BY_DIFFICULTY}
    assert [claim.id for claim in ran["study"].claims] == ["B1", "B4", *["B2"] * 3, "B3", *["B6"] * 12]
    effects = [claim.effect.mean for claim in ran["study"].claims]
    assert effects == pytest.approx(
        [0.3, 0.3, *(0.802 - each for each in (0.95, 0.67, 0.42)), 0.3, *[0, 0, 0, 0.2, 0.2, 0.2] * 2]
    )
    assert ran["language"] == ["albert", "roberta"]
    assert ran["order"][0] == "tidy" and "unseen" not in ran["order"]
    assert "Your agent `tidy` scores 0.250 [0.250, 0.250]." in ran["lines"]

    cells = set(ran["gaps"]["cell"])
    assert {"roberta, easy, valid", "hash, easy, test"} <= cells  # 0.80 against 0.94, and 0.50 against 0.19.
    assert "hash, medium, valid" not in cells  # 0.50 against 0.58.


def test_the_opposite_pattern_contradicts_every_claim(run_notebook, tables, no_figures):
    scores = tables["twc_seen"]
    for table in map(tables.get, SCORES):
        table.loc[table["agent"] != "random", "score"] = 1.25 - table["score"]
    scores["score"] -= 0.1 * (
        (scores["perturbation"] != "none") & scores["agent"].isin(MODELS) & (scores["tuning"] == "fixed")
    )
    assert verdicts(run_notebook("text/07_results", tables)) == each_claim("contradicted") | {"B2": BY_DIFFICULTY}


def test_b1_and_b3_leave_their_pilot_out(run_notebook, tables, no_figures):
    sampled = tables["twc_sampled"]
    sampled.loc[sampled["agent"].isin(MODELS) & (sampled["seed"] >= 30), "score"] -= 0.2
    found = {claim.id: claim for claim in run_notebook("text/07_results", tables)["study"].claims}
    assert [found[name].effect.mean for name in ("B1", "B3")] == pytest.approx([0.1, 0.1])
    assert "pilot" in found["B1"].reason


def test_agents_that_learned_nothing_decide_nothing(run_notebook, tables, no_figures):
    tables["twc_training"].loc[tables["twc_training"]["agent"] == "random", "score"] = 0.9
    assert verdicts(run_notebook("text/07_results", tables)) == each_claim("inconclusive")


@pytest.mark.slow
def test_what_cannot_be_tested_is_not_decided(run_notebook, tables):
    """Our own games, a paraphraser that copies, and no fine-tuning."""
    for name in SCORES:
        tables[name] = tables[name].query("tuning == 'fixed'").assign(games="generated")
    tables["twc_rewording"].loc[0, "phrases_changed"] = 0.1
    ran = run_notebook("text/07_results", tables)

    undecided = {"B2": {"not run"}, "B4": {"not run"}, "B6": {"inconclusive", "reproduced", "not run"}}
    unsure = [claim.part for claim in ran["b6"] if claim.verdict == "inconclusive"]
    assert unsure == [f"TextWorld Commonsense, frozen {name} holds under paraphrase" for name in MODELS]
    assert verdicts(ran) == each_claim("reproduced") | undecided
    assert "games of our own" in ran["b3"].scale
    assert ran["gaps"].empty


@pytest.mark.slow
def test_tsne_draws_the_words_that_it_is_given(run_notebook):
    ran = run_notebook("text/06_degeneration", words=FEW_WORDS, perplexity=2, encoders=["minilm"])
    assert list(ran["panels"]) == ["minilm, pretrained", "minilm, fine-tuned"]
    points = ran["panels"]["minilm, pretrained"]
    assert list(points.index) == ["dog", "cat", "horse", "cow", "car", "truck", "bus", "taxi"]
    assert list(points["purity"]) == pytest.approx([3 / 7] * 8)  # Each word's neighbours are the seven others.


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"words": {"animals": "dog unicorn"}}, "no vector is stored for 'unicorn'"),
        ({"words": FEW_WORDS}, "below the number of words, 8"),
        ({"encoders": ["bert"]}, "no vectors are stored for 'bert'"),
    ],
)
def test_a_parameter_that_tsne_cannot_take_is_named(run_notebook, parameters, message):
    with pytest.raises(UnseenError, match=message):
        run_notebook("text/06_degeneration", **parameters)


def test_b4_is_judged_with_the_papers_model_and_the_controls_stand_beside(run_notebook, tables, no_figures):
    sampled, training = tables["twc_sampled"], tables["twc_training"]
    sampled["score"] += sampled["agent"].map({"minilm_continuous": 0.1, "minilm_rotated": 0.3}).fillna(0)
    training["score"] -= 0.1 * ((training["agent"] == "roberta") & (training["tuning"] == "finetuned"))
    b4 = run_notebook("text/07_results", tables)["b4"]
    assert (b4.model, b4.effect.mean) == ("roberta", pytest.approx(0.4))
    assert "every update, 0.200" in b4.details and "rotated as far, 0.000" in b4.details


def test_b2_is_undecided_where_the_published_error_would_change_its_verdict(run_notebook, tables, no_figures):
    tables["twc"]["score"] = tables["twc"]["difficulty"].map({"easy": 0.91, "medium": 0.7, "hard": 0.2})
    ran = run_notebook("text/07_results", tables)
    assert [claim.verdict for claim in ran["b2"]] == ["inconclusive", "reproduced", "contradicted"]
    ours = pd.Series([0.8, 0.9, 1.0, 0.7])
    found = ran["with_their_error"](ours, 3, np.std([1, 2, 3, 4, 5], ddof=1))
    assert (found.low, found.high) == pytest.approx(
        ttest_ind(ours, [1, 2, 3, 4, 5], equal_var=False).confidence_interval()
    )
