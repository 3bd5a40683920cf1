"""The rules that the MiniHack notebooks write out, on made-up tables whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from seaborn import FacetGrid

from unseen.errors import UnseenError
from unseen.in_context.minihack import summaries

COMMON = {"profile": "laptop", "levels": 10, "episodes": 20, "split": "test", "sticky": 0.2, "not_run": None}
NOISE = (-0.01, 0.0, 0.01)
FIXED_SHOTS = {"bc0": 0, "bc1": 1, "random": 0, "expert": 0}
CORNERS = {
    "in-context learning": (0.9, 0.9),
    "in-weights learning": (0.1, 0.9),
    "unforgiving environment": (0.9, -0.1),
    "distributional drift": (0.1, -0.9),
}


@pytest.fixture(autouse=True)
def no_layout(monkeypatch):
    """Laying figures out is most of a notebook's time."""
    monkeypatch.setattr(FacetGrid, "tight_layout", lambda grid, *values, **options: grid)


def verdicts(namespace):
    return [claim.verdict for claim in namespace["study"].claims]


def ablation(name, success, **common):
    """`success` maps a setting, or a setting and the stickiness in play, to a mean. Return says the opposite."""
    rows = []
    for place, (key, mean) in enumerate(success.items()):
        setting, sticky = key if isinstance(key, tuple) else (key, 0.2)
        for seed, noise in enumerate(NOISE):
            row = COMMON | {"ablation": name, "task": "T", "sticky": sticky, "seed": seed, "return": -mean}
            model = {"setting": setting, "agent": "unseen", "success": mean + noise * (-1) ** place, "measured": 1}
            rows += [row | model, row | {"setting": "baseline", "agent": "hashmap", "success": 0.7, "return": 0.5}]
    return pd.DataFrame(rows).drop_duplicates().assign(updates=9, **common)


@pytest.mark.parametrize(
    ("notebook", "success", "expected"),
    [
        ("08_burstiness", {"0": 0.1, "0.5": 1.0, "1": 0.9}, ["reproduced"]),
        ("08_burstiness", {"0": 0.4, "1": 0.1}, ["inconclusive"]),  # Neither learned.
        ("10_dataset_size", {"9": 0.7, "99": 0.71}, ["not reproduced"]),
        ("10_dataset_size", {"9": 0.95, "99": 0.96}, ["inconclusive"]),  # No headroom.
        ("11_model_size", {"1x8": 0.9, "1x16": np.nan}, ["not run"]),
        ("12_task_diversity", {"1": 0.99, "4": 0.91}, ["contradicted"]),  # Clear of 0, even near the ceiling.
        ("13_reward_tokens", {"without": 0.7, "with": 0.72}, ["reproduced"]),
        ("13_reward_tokens", {"without": 0.97, "with": 0.97}, ["inconclusive"]),
        ("13_reward_tokens", {"without": 0.9, "with": 0.5}, ["contradicted"]),
        (
            "09_stochasticity",
            {("0", 0): 0.9, ("0.1", 0): 0.2, ("0", 0.1): 0.2, ("0.1", 0.1): 0.9},
            ["contradicted", "reproduced"],
        ),
    ],
)
def test_an_ablations_verdict_follows_its_success(run_notebook, notebook, success, expected):
    table = ablation(notebook[3:], success, not_run="No room.")
    assert verdicts(run_notebook(f"in_context/{notebook}", {"ablations": table})) == expected


def test_a_difference_is_paired_by_seed():
    summary = summaries.ablation_summary(ablation("architecture", {"whole": 0.9, "no_detours": 0.5}))
    assert summary["difference in success"].to_dict() == {
        "whole": "",
        "hashmap": "",
        "no_detours": "−0.400 [−0.450, −0.350]",
    }


def curves(tasks=1, **means):
    """Return and success are equal. `unseen_7=0.5` sets one number of shots."""
    means = {"unseen": 0.95, "paper": 0.8, "hashmap": 0.7, "expert": 1.0} | means
    return pd.DataFrame(
        COMMON
        | {"seed": seed, "agent": agent, "shots": shots, "role": role, "task": f"{role} {number}", "step_limit": None}
        | dict.fromkeys(("return", "success"), means.get(f"{agent}_{shots}", means.get(agent, 0.1)) + noise)
        for agent in ("unseen", "paper", "hashmap", *FIXED_SHOTS)
        for shots in ([FIXED_SHOTS[agent]] if agent in FIXED_SHOTS else [0, 1, 7])
        for role in ("test", "training")
        for number in range(tasks)
        for seed, noise in enumerate(NOISE)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ({}, ["reproduced"] * 3),
        ({"bc1": 0.9, "paper_0": 0.2}, ["reproduced", "contradicted", "contradicted"]),
        ({"paper": 0.3}, ["inconclusive"] * 3),
        ({"paper_1": np.nan}, ["not run"] * 3),
    ],
)
def test_the_papers_model_decides_the_claims_on_demonstrations(run_notebook, means, expected):
    namespace = run_notebook("in_context/07_curves", {"minihack": curves(**means)})
    assert verdicts(namespace) == expected
    assert namespace["study"].claims[0].reason.endswith(": reproduced.")  # By ours.


def test_a_mean_with_a_task_missing_is_not_run_and_not_drawn():
    rows = curves(tasks=2)
    rows.loc[0, ["success", "return"]] = np.nan
    assert summaries.score_table(rows, "agent", "shots").loc["unseen"].tolist()[:2] == [
        "not run",
        "0.950 [0.925, 0.975]",
    ]
    assert set(summaries.tidy_scores(rows, ["agent", "shots"]).query("agent == 'unseen'")["shots"]) == {1, 7}


@pytest.mark.parametrize(
    ("means", "expert", "script", "missed"),
    [
        ({}, 1.0, 0.7, []),
        ({"unseen_7": 0.9}, 0.8, 0.92, ["expert", "7 demonstrations", "off the path"]),
        ({"hashmap": 0.99, "bc0": 0.99, "unseen": 0.8}, 1.0, 0.7, ["test 0: return above bc0", "test 0: succ", "mean"]),
    ],
)
def test_each_target_can_be_missed(run_notebook, means, expert, script, missed):
    lookup = pd.DataFrame(
        {"seed": seed, "agent": agent, "condition": "off_path", "return": mean + noise}
        for agent, mean in (("unseen", 0.95), ("hashmap", script))
        for seed, noise in enumerate(NOISE)
    )
    experts = pd.DataFrame({"task": ["Maze", "Lava"], "sticky": 0.2, "success": [expert, 0]})
    tables = {"minihack": curves(**means), "minihack_lookup": lookup, "minihack_experts": experts}
    unmet = run_notebook("in_context/17_results", tables)["targets"].query("not met")["target"]
    assert [target[: len(start)] for target, start in zip(unmet, missed, strict=True)] == missed


def levels(centres, spread=0.02, each=5):
    random = np.random.default_rng(0)
    rows = [
        (seed, name, *random.normal(centre, spread))
        for seed in range(3)
        for name, centre in centres.items()
        for _ in range(each)
    ]
    table = pd.DataFrame(rows, columns=["seed", "task", "action_accuracy", "return"])
    return table.assign(agent="unseen", level=table.index, success=1.0, cluster="stored", trained_on=False)


def cluster(run_notebook, table, **parameters):
    namespace = run_notebook("in_context/15_failure_modes", {"failure_modes": table}, **parameters)
    return namespace["points"], verdicts(namespace)[0]


def test_clusters_are_named_from_their_centres_whatever_the_task(run_notebook):
    table = levels(CORNERS)
    table.loc[table["task"] == "distributional drift", "return"] -= 2 * np.arange(15)  # Many wall bumps.
    found, verdict = cluster(run_notebook, table.assign(task="one task"))
    assert found["cluster"].tolist() == found["mode"].tolist() == table["task"].tolist()
    assert (found["silhouette"].min() > 0.9, set(found["stability"]), verdict) == (True, {1}, "reproduced")


def test_two_centres_of_one_mode_are_numbered_from_the_higher_return(run_notebook):
    table = levels({"a": (0.6, 0.6), "b": (0.95, 1.0), "c": (0.1, 0.9), "d": (0.1, -0.9)})
    found, verdict = cluster(run_notebook, table)
    names = found.groupby("task")["cluster"].first()
    assert (names["a"], names["b"], verdict) == ("in-context learning 2", "in-context learning 1", "inconclusive")


def test_noise_about_the_middle_has_four_modes_but_weak_clusters(run_notebook):
    found, verdict = cluster(run_notebook, levels({"noise": (0.5, 0.5)}, 0.1, each=20))
    assert (found["silhouette"].max() < 0.5, found["stability"].mean() < 0.8, verdict) == (True, True, "inconclusive")


def test_k_is_a_parameter_and_equal_points_have_no_clusters(run_notebook):
    found, verdict = cluster(run_notebook, levels(CORNERS), k=2)
    assert (found["cluster"].nunique(), verdict) == (2, "inconclusive")
    with pytest.raises(UnseenError, match="no 4 clusters"):
        cluster(run_notebook, levels({"same": (1, 1)}, 0))
