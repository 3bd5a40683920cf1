"""The rules that the MiniHack notebooks write out, on made-up tables whose answers are known."""

import numpy as np
import pandas as pd
import pytest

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
PAIRS = [
    ["Labyrinth-Small", "Memento-F2"],
    ["MazeWalk-15x15", "MazeWalk-45x19"],
    ["River-Narrow", "Memento-F4"],
    ["LavaCrossingS9N2", "HideNSeek-Big"],
]


def verdicts(namespace):
    return [claim.verdict for claim in namespace["study"].claims]


def ablation(name, success, **common):
    """`success` maps a setting, or a setting and the stickiness in play, to a mean. Return says the opposite."""
    rows = []
    for place, (key, mean) in enumerate(success.items()):
        setting, sticky = key if isinstance(key, tuple) else (key, 0.2)
        for seed, noise in enumerate(NOISE):
            row = COMMON | {"ablation": name, "task": "T", "sticky": sticky, "seed": seed, "return": -mean}
            row["shots"] = 1
            model = {"setting": setting, "agent": "transformer", "success": mean + noise * (-1) ** place, "measured": 1}
            rows += [row | model, row | {"setting": "baseline", "agent": "hashmap", "success": 0.7, "return": 0.5}]
            rows += [row | model | {"shots": 0, "success": 1 - mean}]  # It would undo every effect, if it counted.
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
        ("12_task_diversity", {"1": 0.5, "4": 0.9, "8": 0.8, "12": 0.81}, ["reproduced", "reproduced"]),
        ("12_task_diversity", {"1": 0.5, "8": 0.52, "12": 0.9}, ["not reproduced", "contradicted"]),  # No plateau.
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
    summary = summaries.ablation_summary(
        ablation("architecture", {"whole": 0.9, "no_detours": 0.5}).query("shots == 1")
    )
    assert summary["difference in success"].to_dict() == {
        "whole": "",
        "hashmap": "",
        "no_detours": "−0.400 [−0.450, −0.350]",
    }


@pytest.mark.parametrize(
    ("means", "start"),
    [
        (
            (0.1, 0.75, 0.8, 0.7),
            "It is flat from b, the first setting within the margin of the best: going on to d adds −0.050",
        ),
        ((0.5, 0.52, 0.55, 0.58), "No setting adds as much as the margin: going from a to d adds 0.080"),
        ((0.1, 0.2, 0.3, 0.8), "It has not flattened by d: the last step adds 0.500"),
    ],
)
def test_where_a_curve_flattens(means, start):
    assert summaries.flattening(pd.DataFrame([means] * 2, columns=list("abcd")), 0.1).startswith(start)


def test_the_recipe_names_the_steps_that_clearly_help_or_harm(run_notebook):
    table = ablation("recipe", {"paper": 0.2, "encoder": 0.21, "loss": 0.9, "transformer": 0.6})
    lines = run_notebook("in_context/14a_recipe", {"ablations": table})["lines"]
    assert [line.partition("**: ")[2][:22] for line in lines[1:]] == [
        "none.",
        "none.",
        "`loss`, by 0.690 [0.64",
        "`transformer`, by −0.3",
    ]


def test_the_moment_of_learning_is_where_a_curve_is_halfway(run_notebook):
    rising = {"updates": [10, 40, 90, 160], "attention": [0, 0.5, 0.8, 0.8], "success": [0.2, 0.2, 0.5, 1]}
    table = pd.concat(pd.DataFrame(COMMON | rising).assign(seed=seed, task="T", chance=0.01) for seed in range(3))
    halfway = run_notebook("in_context/06a_emergence", {"minihack_emergence": table})["halfway"]
    assert {measure: set(each) for measure, each in halfway.items()} == {"attention": {40}, "success": {160}}


def curves(tasks=1, **means):
    """Return and success are equal. `unseen_7=0.5` sets one number of shots."""
    means = {"unseen": 0.95, "transformer": 0.85, "homing": 0.75, "hashmap": 0.7, "expert": 1.0, "bc0": 0.2} | means
    return pd.DataFrame(
        COMMON
        | {"seed": seed, "agent": agent, "shots": shots, "role": role, "task": f"{role} {number}", "step_limit": None}
        | dict.fromkeys(("return", "success"), means.get(f"{agent}_{shots}", means.get(agent, 0.1)) + noise)
        for agent in ("unseen", "transformer", "paper", "homing", "hashmap", *FIXED_SHOTS)
        for shots in ([FIXED_SHOTS[agent]] if agent in FIXED_SHOTS else [0, 1, 7])
        for role in ("test", "untouched", "training")
        for number in range(tasks)
        for seed, noise in enumerate(NOISE)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ({}, ["reproduced"] * 3),
        ({"bc1": 0.9, "hashmap": 0.88}, ["reproduced", "contradicted", "contradicted"]),
        ({"transformer": 0.3, "hashmap": 0.2}, ["inconclusive"] * 3),
        ({"random": 0.2}, ["inconclusive", "inconclusive", "reproduced"]),  # Cloning has learned nothing.
        ({"transformer_1": np.nan}, ["not run"] * 3),
    ],
)
def test_the_transformer_must_beat_every_baseline(run_notebook, means, expected):
    namespace = run_notebook("in_context/07_curves", {"minihack": curves(**means)})
    assert verdicts(namespace) == expected
    assert namespace["study"].claims[0].details.endswith(": reproduced.")  # By `unseen`.


def test_a_mean_with_a_task_missing_is_not_run_and_not_drawn():
    rows = curves(tasks=2)
    rows.loc[0, ["success", "return"]] = np.nan
    assert summaries.score_table(rows, "agent", "shots").loc["unseen"].tolist()[:2] == [
        "not run",
        "0.950 [0.925, 0.975]",
    ]
    assert set(summaries.tidy_scores(rows, ["agent", "shots"]).query("agent == 'unseen'")["shots"]) == {1, 7}


@pytest.mark.parametrize(
    ("means", "expert", "missed"),
    [
        ({"transformer": 0.93}, 1.0, []),
        ({"transformer": 0.93}, 0.8, ["expert"]),
        ({"transformer": 0.9, "hashmap": 0.95}, 1.0, ["transformer: mean success of", "transformer: mean success no"]),
        ({"transformer": 0.8}, 1.0, ["transformer: mean success of 0.92", "transformer: success of 0.85"]),
    ],
)
def test_each_target_can_be_missed(run_notebook, means, expert, missed):
    experts = pd.DataFrame({"task": ["Maze", "Lava"], "sticky": 0.2, "success": [expert, 0]})
    tables = {"minihack": curves(**means), "minihack_experts": experts}
    unmet = run_notebook("in_context/17_results", tables)["targets"].query("not met")["target"]
    assert [target[: len(start)] for target, start in zip(unmet, missed, strict=True)] == missed


def levels(centres, spread=0.02):
    """Each centre is that of some tasks, which have two levels for each seed."""
    random = np.random.default_rng(0)
    rows = [
        (seed, f"MiniHack-{name}-v0", *random.normal(centre, spread))
        for seed in range(3)
        for names, centre in centres
        for name in names * 2
    ]
    table = pd.DataFrame(rows, columns=["seed", "task", "action_accuracy", "return"])
    return table.assign(agent="transformer", level=table.index, success=1.0, cluster="stored", trained_on=False)


def cluster(run_notebook, table, **parameters):
    namespace = run_notebook("in_context/15_failure_modes", {"failure_modes": table}, **parameters)
    return namespace["found"], verdicts(namespace), namespace["quality"]


def test_tasks_that_lie_where_the_paper_puts_them_reproduce_both_parts(run_notebook):
    table = levels(list(zip(PAIRS, CORNERS.values(), strict=True)))
    table.loc[table["task"].str.contains("Lava"), "return"] -= 2 * np.arange(6)  # Many wall bumps.
    found, judged, quality = cluster(run_notebook, table)
    assert found["cluster"].tolist() == found["mode"].tolist() == [mode for mode in CORNERS for _ in range(2)]
    assert (judged, set(quality.query("clusters == 4")["stability"])) == (["reproduced"] * 2, {1})


def test_two_groups_that_split_the_papers_pairs_contradict_both_parts(run_notebook):
    table = levels(list(zip(map(list, zip(*PAIRS, strict=True)), [(0.9, 0.9), (0.1, -0.9)], strict=True)))
    assert cluster(run_notebook, table)[1] == ["contradicted"] * 2
    assert cluster(run_notebook, table.assign(success=0.4))[1] == ["inconclusive"] * 2


def test_four_tight_clusters_that_leave_a_mode_empty_are_not_the_four_modes(run_notebook):
    table = levels(list(zip(PAIRS, [(0.9, 0.9), (0.6, 0.7), (0.9, -0.1), (0.1, -0.9)], strict=True)), 0.005)
    claim = run_notebook("in_context/15_failure_modes", {"failure_modes": table})["study"].claims[0]
    assert (claim.verdict, claim.effect.mean) == ("contradicted", pytest.approx(-0.1, abs=0.01))


def test_two_centres_of_one_mode_are_numbered_from_the_higher_return(run_notebook):
    table = levels([(["a"], (0.6, 0.6)), (["b"], (0.95, 1.0)), (["c"], (0.1, 0.9)), (["d"], (0.1, -0.9))])
    found, judged, _ = cluster(run_notebook, table)
    assert found["cluster"].tolist()[:2] == ["in-context learning 2", "in-context learning 1"]
    assert judged == ["not run"] * 2


def test_k_changes_the_picture_and_not_the_verdict(run_notebook):
    found, judged, _ = cluster(run_notebook, levels(list(zip(PAIRS, CORNERS.values(), strict=True))), k=2)
    assert (found["cluster"].nunique(), judged) == (2, ["reproduced"] * 2)


def test_the_table_gives_back_the_very_points_and_each_of_many_clusters_has_its_colour(run_notebook):
    table = levels([(list("abcdefghijkl"), (0.5, 0.5))], 1e-5)  # Rounding would make these points one.
    ran = run_notebook("in_context/15_failure_modes", {"failure_modes": table}, k=11)
    own = ran["features"](table[table["seed"] == 0]).groupby(table["task"], sort=False).mean()
    silhouettes = ran["quality"].set_index(["seed", "clusters"])["silhouette"]
    assert silhouettes[0, 4] == ran["silhouette"](own, ran["fit"](own, 4).labels_)
    assert len(set(ran["colours"].values())) == 11


@pytest.mark.parametrize(("name", "value"), [("k", 0), ("k", 2.5), ("lowest_return", 1)])
def test_a_bad_parameter_of_the_clustering_is_named(run_notebook, name, value):
    with pytest.raises(UnseenError, match=f"^{name}: should be .*, not {value}"):
        run_notebook("in_context/15_failure_modes", **{name: value})


def test_equal_points_are_one_cluster(run_notebook):
    found, judged, _ = cluster(run_notebook, levels([(list("abcde"), (1, 1))], 0))
    assert (found["cluster"].nunique(), judged) == (1, ["not run"] * 2)


def test_every_demonstration_fits_the_context_of_every_committed_ablation(root):
    ablations = pd.read_csv(root / "reports/tables/ablations.csv")
    assert ablations["success"].notna().all()
