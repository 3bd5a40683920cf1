import pandas as pd
import pytest

from unseen.report.claims import judge_claims
from unseen.report.headline import PUBLISHED_TASK, Results


def results(profile="laptop", **changes):
    """Made-up scores: agent -> (return, success). Seed s adds s / 100 to the return of the two models."""
    scores = {"unseen": (0.9, 1), "unseen_single": (0.2, 0), "unseen_other_level": (0.1, 0), "hashmap": (0.8, 1)}
    scores |= {"paper": (0.8, 0.9), "single": (-0.3, 0)} | changes
    rows = [(agent, 1, *score) for agent, score in scores.items()] + [("unseen", 0, 0, 0)]
    table = pd.DataFrame(
        [
            (seed, a, shots, r + seed / 100 * (a in ("unseen", "paper")), s)
            for a, shots, r, s in rows
            for seed in range(3)
        ],
        columns=["seed", "agent", "shots", "return", "success"],
    )
    return Results(
        table.assign(task=PUBLISHED_TASK, profile=profile, levels=20, episodes=100, split="test", sticky=0.1)
    )


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "reproduced"),
        ({"paper": (0.1, 0.2), "single": (0.9, 1)}, "contradicted"),
        ({"single": (0.81, 0.9)}, "inconclusive"),
        ({"paper": (-3, 0), "single": (-1, 0.1)}, "inconclusive"),
        ({"profile": "smoke"}, "inconclusive"),
    ],
)
def test_the_verdict_on_a1_follows_the_papers_model(changes, expected):
    assert judge_claims(results(**changes), None).set_index("id").loc["A1", "verdict"] == expected


def test_a_claim_has_its_interval_model_and_scale():
    claims = judge_claims(results(), None)
    first = claims.iloc[0]
    assert (first["low"], first["ours"], first["high"]) == pytest.approx((1.0852, 1.11, 1.1348), abs=1e-4)
    assert (first["model"], first["scale"][:23]) == ("paper", "laptop profile, 3 seeds")
    assert len(claims) == claims["id"].nunique() == 18


def test_targets_can_be_met_and_missed():
    assert results().targets()["met"].tolist() == ["yes", "no", "yes", "yes", "yes"]
    assert results(unseen_other_level=(0.5, 1), hashmap=(0.9, 1)).targets()["met"].tolist()[2::2] == ["no", "no"]
