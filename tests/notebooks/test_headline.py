import json

import pandas as pd
import pytest

from unseen.analysis.tables import read_table
from unseen.errors import UnseenError

pytestmark = pytest.mark.slow


def scores(**changes):
    """Made-up scores: agent -> (return, success). Seed s adds s / 100 to both for `transformer`."""
    means = {"transformer": (0.9, 0.9), "transformer_single": (-1, 0.1), "transformer_other_level": (-1, 0.1)}
    means |= {"paper": (-3, 0), "single": (-3, 0), "unseen": (0.9, 1), "unseen_single": (0.2, 0), "random": (-3, 0)}
    means |= {"expert": (1, 1), "hashmap": (0.8, 1), "homing": (0.98, 1)} | changes
    rows = [(agent, 1, *score) for agent, score in means.items()] + [("transformer", 0, -1, 0)]
    table = pd.DataFrame(
        [
            (seed, agent, shots, *(each + seed / 100 * (agent == "transformer") for each in score))
            for agent, shots, *score in rows
            for seed in range(3)
        ],
        columns=["seed", "agent", "shots", "return", "success"],
    )
    played = {"levels": 20, "episodes": 100, "split": "test", "sticky": 0.1, "distinct_maps": 1}
    return table.assign(task="MiniHack-Labyrinth-Small-v0", **played)


def test_a1_has_its_interval_the_best_script_first_and_the_other_models_beside_it(run_notebook):
    found = run_notebook("in_context/04_headline", {"headline": scores(gru=(0.5, 0.6))})
    (claim,) = found["study"].claims
    assert (claim.verdict, claim.model, claim.scale[:23]) == ("reproduced", "transformer", "laptop profile, 3 seeds")
    assert (claim.effect.low, claim.effect.mean, claim.effect.high) == pytest.approx((0.7852, 0.81, 0.8348), abs=1e-4)
    assert claim.reason.startswith("A script with no learning, `homing`, beats `transformer`")
    assert "With `paper` it is 0.000 [0.000, 0.000]: inconclusive." in claim.details
    assert found["targets"]["met"].tolist() == ["yes", "no", "yes", "yes"]
    assert found["panels"][0].get_yticklabels()[-1].get_text() == "gru (yours)"
    assert found["differences"]["gru less homing"] == {"Labyrinth-Small": "−0.480 [−0.480, −0.480]"}
    assert json.loads(found["study"].input("metrics/headline.json").read_text())["Labyrinth-Small"]["gru"] == 0.5


@pytest.mark.parametrize(
    ("changes", "verdict", "script", "met"),
    [
        (
            {"transformer": (0.9, 0.2), "transformer_single": (0.1, 1), "homing": (0.91, 1)},
            "contradicted",
            "`homing`, cannot be told from",
            "yes no no no",
        ),
        (
            {"transformer_single": (-1, 0.905), "transformer_other_level": (0, 1), "homing": (0.5, 1)},
            "not reproduced",
            "`hashmap`, falls short of",
            "yes no yes no",
        ),
        ({"transformer": (0.7, 0.4)}, "inconclusive", "`homing`, beats", "no no yes yes"),
    ],
)
def test_the_verdict_the_script_and_the_targets_can_each_go_the_other_way(run_notebook, changes, verdict, script, met):
    found = run_notebook("in_context/04_headline", {"headline": scores(**changes)})
    (claim,) = found["study"].claims
    assert (claim.verdict, script in claim.reason, " ".join(found["targets"]["met"])) == (verdict, True, met)


def test_a_table_of_the_first_release_is_judged_with_a_model_that_it_has(run_notebook, root):
    table = read_table(root / "tests/samples/version-1/headline.csv")
    with pytest.raises(UnseenError, match="no rows of transformer"):
        run_notebook("in_context/04_headline", {"headline": table}, model="transformer")
    (claim,) = run_notebook("in_context/04_headline", {"headline": table})["study"].claims
    assert (claim.model, claim.verdict) == ("paper", "inconclusive")
    assert "With `unseen` it is 0.997 [0.982, 1.011]: reproduced." in claim.details
