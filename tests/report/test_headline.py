import pandas as pd
import pytest

from unseen.report.claims import judge_claims
from unseen.report.headline import PUBLISHED_TASK, Results


def results(profile="laptop", **changes):
    """Made-up scores: agent -> (return, success). Seed s adds s / 100 to both for `transformer`."""
    scores = {"transformer": (0.9, 0.9), "transformer_single": (-1, 0.1), "transformer_other_level": (-1, 0.1)}
    scores |= {"paper": (-3, 0), "single": (-3, 0), "unseen": (0.9, 1), "unseen_single": (0.2, 0)}
    scores |= {"expert": (1, 1), "hashmap": (0.8, 1), "homing": (0.98, 1)} | changes
    rows = [(agent, 1, *score) for agent, score in scores.items()] + [("transformer", 0, -1, 0)]
    table = pd.DataFrame(
        [
            (seed, agent, shots, *(each + seed / 100 * (agent == "transformer") for each in score))
            for agent, shots, *score in rows
            for seed in range(3)
        ],
        columns=["seed", "agent", "shots", "return", "success"],
    )
    played = {"levels": 20, "episodes": 100, "split": "test", "sticky": 0.1, "distinct_maps": 1}
    return Results(table.assign(task=PUBLISHED_TASK, profile=profile, **played))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "reproduced"),
        ({"transformer": (0.9, 0.2), "transformer_single": (0.1, 1)}, "contradicted"),
        ({"transformer_single": (-1, 0.91)}, "not reproduced"),
        ({"transformer": (0.9, 0.4)}, "inconclusive"),
        ({"profile": "smoke"}, "inconclusive"),
    ],
)
def test_the_verdict_on_a1_follows_the_success_of_the_transformer(changes, expected):
    assert judge_claims(results(**changes), None).set_index("id").loc["A1", "verdict"] == expected


def test_a_claim_has_its_interval_model_and_scale_and_the_papers_recipe_beside_it():
    claims = judge_claims(results(), None)
    first = claims.iloc[0]
    assert (first["low"], first["ours"], first["high"]) == pytest.approx((0.7852, 0.81, 0.8348), abs=1e-4)
    assert (first["model"], first["scale"][:23]) == ("transformer", "laptop profile, 3 seeds")
    assert "With paper it is 0.000 [0.000, 0.000]: inconclusive." in first["reason"]
    assert len(claims) == claims["id"].nunique() == 18


@pytest.mark.parametrize(
    ("homing", "expected"),
    [(0.98, "`homing`, beats"), (0.91, "`homing`, cannot be told from"), (0.5, "`hashmap`, falls short of")],
)
def test_the_answer_opens_with_the_best_script(homing, expected):
    assert results(homing=(homing, 1)).answer().startswith(f"A script with no learning, {expected} `transformer`")


def test_targets_can_be_met_and_missed():
    assert results().targets()["met"].tolist() == ["yes", "no", "yes", "yes"]
    missed = results(transformer=(0.7, 0.9), transformer_other_level=(0.5, 0.5))
    assert missed.targets()["met"].tolist() == ["no", "no", "yes", "no"]
