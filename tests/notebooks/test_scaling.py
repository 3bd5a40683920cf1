"""The rules that the notebooks of the part `scaling` write out, on made-up tables whose answers are known."""

from itertools import product

import pandas as pd
import pytest

NOISE = (-0.01, 0.0, 0.01)


def curves(accuracy):
    """`accuracy` maps a recipe and a number of sequences to one. Return reaches the paper's from 0.95 on."""
    design = product(range(3), ("paper", "transformer"), [12], (100, 400, 1600), (0, 1))
    table = pd.DataFrame(design, columns=["seed", "recipe", "training_tasks", "updates", "shots"])
    table["accuracy"] = list(map(accuracy, table["recipe"], table["updates"]))
    table["success"] = table["return"] = (table["accuracy"] >= 0.95).astype(float)
    table = table.assign(sequences=table["updates"], accuracy_gain=table["accuracy"] - 0.5, task="T", trained_on=False)
    return table.assign(played_levels=9, sticky=0.1, step_limit=None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("theirs", "ours", "expected"),
    [
        (lambda seen: 1 - 5 / seen**0.5, 0.95, [10_000] * 3),
        (lambda seen: 0.5 - seen / 1e5, 0.95, [float("inf")] * 3),
        (lambda seen: 1 - 5 / seen**0.5, 0.9, []),  # No model shows what accuracy it takes.
    ],
)
def test_the_trend_extends_a_power_law_to_the_accuracy_that_earns_the_papers_return(
    run_notebook, theirs, ours, expected
):
    table = curves(lambda recipe, seen: theirs(seen) if recipe == "paper" else ours)
    assert run_notebook("in_context/21_scaling", {"scaling": table})["estimates"].get(12, []) == pytest.approx(expected)


def test_the_best_switch_is_measured_against_what_time_adds(run_notebook):
    long = curves(lambda recipe, seen: 0.5 + seen / 4000)
    short = long.query("recipe == 'paper' and updates == 100")
    gains = {"none": 0.0, "weak": 0.05, "strong": 0.3}
    switches = pd.concat(short.assign(switch=name, accuracy_gain=gain) for name, gain in gains.items())
    answer = run_notebook("in_context/22_switches", {"scaling": long, "scaling_switches": switches})["answer"]
    assert "`strong`, adds 0.300 [0.300, 0.300], which is 75% as much, in 6% of the updates" in answer


@pytest.mark.slow
@pytest.mark.parametrize(
    ("none", "one", "verdict"), [(0.7, 0.72, "reproduced"), (0.4, 0.8, "contradicted"), (0.3, 0.3, "inconclusive")]
)
def test_the_papers_recipe_decides_whether_a_demonstration_matters_at_home(run_notebook, none, one, verdict):
    means = {("paper", 0): none, ("paper", 1): one, ("transformer", 0): 0.2, ("transformer", 1): 0.9}
    means |= {("homing", 1): 0.9, ("random", 0): 0.1}
    table = pd.DataFrame(
        {"seed": seed, "agent": agent, "shots": shots, "success": mean + noise * shots, "return": 0.0}
        for (agent, shots), mean in means.items()
        for seed, noise in enumerate(NOISE)
    ).assign(task="T", levels=9, episodes=9, split="test", sticky=0.1)
    claim = run_notebook("in_context/24_paper_claims", {"scaling_known_tasks": table})["claim"]
    assert (claim.verdict, claim.model, claim.effect.mean) == (verdict, "paper", pytest.approx(one - none))
