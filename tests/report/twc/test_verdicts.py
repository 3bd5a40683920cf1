"""The rules, on the committed tables with made-up scores put in."""

import numpy as np
import pytest

from unseen.config.workspace import Workspace
from unseen.report.claims import judge_claims
from unseen.report.twc import summaries
from unseen.report.twc.results import GENERATED_WARNING, Results
from unseen.report.twc.verdicts import findings

MODELS = ["albert", "roberta", "mpnet", "minilm"]


@pytest.fixture
def results(root, smoke):
    """Fixed language models score 0.8, and hold under rewording. The others score less, and fall."""
    results = Results(Workspace(root, smoke))
    for table in (results.scores, results.training):
        fixed = table["agent"].isin(MODELS) & (table["tuning"] == "fixed")
        table["score"] = np.where(fixed, 0.8, 0.5) - 0.3 * (table["agent"] == "random") + table["seed"] / 1000
        if "perturbation" in table:
            table["score"] -= 0.2 * ((table["perturbation"] != "none") & ~fixed)
    return results


def verdicts(results):
    return {name: found.verdict for name, found in findings(results).items()}


def test_the_papers_pattern_reproduces_every_claim(results):
    assert set(verdicts(results).values()) == {"reproduced"}
    effects = {name: found.effect.mean for name, found in findings(results).items()}
    best = (0.95 + 0.67 + 0.42) / 3
    assert effects == pytest.approx({"B1": 0.3, "B2": 0.802 - best, "B3": 0.3, "B4": 0.3, "B6": 0.2})


def test_the_opposite_contradicts_them(results):
    for table in (results.scores, results.training):
        table.loc[table["agent"] != "random", "score"] = 1.3 - table["score"] - 0.05
    assert set(verdicts(results).values()) == {"contradicted"}


def test_agents_that_learned_nothing_decide_nothing(results):
    results.training.loc[results.training["agent"] == "random", "score"] = 0.9
    assert set(verdicts(results).values()) == {"inconclusive"}


def test_a_paraphraser_that_copies_decides_nothing(results):
    results.rewording.loc[0, "phrases_changed"] = 0.1
    assert verdicts(results)["B6"] == "inconclusive"


def test_our_own_games_are_not_compared_with_the_paper(results):
    results.on_benchmark, results.caveat = False, GENERATED_WARNING
    claims = judge_claims(None, results).set_index("id")
    assert claims.loc[["A1", "B2", "B3"], "verdict"].tolist() == ["not run", "not run", "reproduced"]
    assert claims.loc["B3", "reason"].endswith(GENERATED_WARNING)
    assert summaries.gaps(results).empty


def test_gaps_lists_just_the_cells_that_are_far_from_the_papers(results):
    cells = set(summaries.gaps(results)["cell"])
    assert {"roberta, easy, valid", "hash, easy, test"} <= cells  # 0.80 against 0.94, and 0.50 against 0.19.
    assert not {"mpnet (stand-in), easy, valid", "hash, medium, valid"} & cells  # Against 0.85 and 0.58.
    assert summaries.beside_the_paper(results, "test").loc["xlnet", ("easy", "score")] == "not run"
