from itertools import product

import pandas as pd
import pytest

from unseen.envs.procgen import wheel

GAMES, TRAIN, CURVES = (f"in_context/{name}" for name in ("18_procgen_games", "19_procgen_train", "20_procgen"))


def with_returns(bc_at_home=0.2, **returns):
    """A table of ninja and maze, with a normalized return for each agent. Any other agent gets 0."""
    curves = product(("transformer", "unseen", "paper", "retrieval", "nearest", "hashmap"), (0, 4))
    players = [*curves, ("bc0", 0), ("bc1", 1), ("random", 0), ("expert", 0)]
    games = [("procgen-ninja", "test", 0.2), ("procgen-ninja", "stickier", 0.3), ("procgen-maze", "training", 0.2)]
    controls = product([("procgen-maze", "control", 0.2)], [("bc0", 0), ("random", 0)], range(3))
    rows = pd.DataFrame(
        [(*game, *player, seed) for game, player, seed in (*product(games, players, range(3)), *controls)],
        columns=["task", "role", "sticky", "agent", "shots", "seed"],
    )
    means = rows["agent"].map(lambda agent: float(returns.get(agent, 0)))
    means[(rows["role"] == "control") & (rows["agent"] == "bc0")] = bc_at_home
    rows["return"] = rows["normalized_return"] = means + rows["seed"] / 100
    return {"procgen": rows.assign(split="test", step_limit=1000, expert="planner", not_run="", levels=2, episodes=2)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "bc1", "verdict"),
    [(0.5, 0.2, "reproduced"), (0.2, 0.5, "contradicted"), (0.3, 0.3, "not reproduced"), (-0.2, 0.0, "inconclusive")],
)
def test_the_transformer_must_be_ahead_of_both_kinds_of_cloning(run_notebook, model, bc1, verdict):
    returns = with_returns(transformer=model, bc0=-0.3 if bc1 else 0, bc1=bc1, unseen=0.6, nearest=0.7)
    names = run_notebook(CURVES, returns)
    claims = names["study"].claims
    assert [claim.part for claim in claims] == ["at stickiness 0.2", "at stickiness 0.3"]
    assert [(claim.verdict, claim.effect.mean) for claim in claims] == [(verdict, pytest.approx(model - bc1))] * 2
    # Against our `nearest`, and against the published 0.31 and 0.62 on ninja.
    assert names["targets"]["met"].tolist()[1:] == ["no", "yes" if model > 0.31 else "no", "no"]
    assert "`nearest`" in claims[0].reason and "`transformer` is behind it" in claims[0].reason


@pytest.mark.slow
def test_cloning_that_plays_its_training_games_at_chance_is_no_control(run_notebook):
    claim = run_notebook(CURVES, with_returns(bc_at_home=0.0, transformer=0.5))["claim"]
    assert (claim.verdict, "it is no control" in claim.reason) == ("inconclusive", True)


@pytest.mark.slow
def test_demonstrations_that_outgrow_the_context_leave_the_claim_not_run(run_notebook):
    names = run_notebook(CURVES, with_returns(transformer=float("nan")))
    assert (names["claim"].verdict, names["summary"].loc["transformer", "mean"]) == ("not run", "not run")
    assert names["published"].mean().tolist() == pytest.approx([0.08, 0.20, 0.41], abs=0.0051)


def test_an_expert_below_ppo_misses_its_target(run_notebook, root):
    survey = pd.read_csv(root / "reports/tables/procgen_experts.csv")
    survey["return"] = 8.3  # Enough for the four test games, and for six of the others.
    counts = run_notebook(GAMES, {"procgen_experts": survey})["counts"]
    assert counts[["reached", "target", "met"]].to_numpy().tolist() == [[4, 4, "yes"], [6, 8, "no"]]


def test_on_a_platform_without_procgen_each_notebook_reads_not_run_and_says_why(run_notebook, monkeypatch):
    monkeypatch.setattr(wheel, "library", wheel.library.__wrapped__)
    monkeypatch.setattr(wheel.platform, "machine", lambda: "aarch64")
    for notebook, folder in ((GAMES, "data"), (TRAIN, "train"), (CURVES, "curves")):
        names = run_notebook(notebook, recompute=True)
        shown = "\n".join(each["text/plain"] for each in names["_displayed"])
        assert "Not run" in shown and "Linux on aarch64" in shown
        assert (names["study"].artifacts / "procgen" / folder).is_dir()  # DVC needs every output.
    assert (names["claim"].verdict, "aarch64" in names["claim"].reason) == ("not run", True)
    figures = {path.name for path in (names["study"].reports / "figures").iterdir()}
    assert {
        "procgen_replays",
        "procgen_test_games.png",
        "procgen_stickier_games.png",
        "procgen_training_games.svg",
    } <= figures
