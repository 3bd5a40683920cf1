"""The two annotated notebooks, at a tiny size. Each ends by comparing its plain model with the library's."""

import pytest
import torch

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def same_threads():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def check_again(notebook):
    exec(notebook["In"][-1], notebook)


def test_the_plain_transformer_learns_from_bursty_pairs_and_is_the_librarys(run_notebook):
    notebook = run_notebook("annotated/01_in_context", levels=4, updates=20, width=16, mazes=2, step_limit=5)
    losses = [each["training task"] for each in notebook["history"]]
    assert sum(losses[-5:]) < sum(losses[:5])
    assert notebook["success"].shape == (2, 5)

    level_of = {id(each["view"]): level for level, episodes in enumerate(notebook["dataset"]) for each in episodes}
    for burstiness, levels_in_a_pair in ((1.0, 1), (0.0, 2)):
        notebook["burstiness"] = burstiness
        pairs = [notebook["draw_pair"]() for _ in range(30)]
        assert {len({level_of[id(each["view"])] for each in pair}) for pair in pairs} == {levels_in_a_pair}

    steps, model = notebook["example"], notebook["model"]
    torch.testing.assert_close(model({name: values[:9] for name, values in steps.items()}), model(steps)[:9])

    model.blocks[0].local = False
    with pytest.raises(AssertionError, match="not close"):
        check_again(notebook)


def test_the_plain_text_agent_drifts_only_when_tuned_and_is_the_librarys(run_notebook, minilm):
    size = {"seeds": [0], "games_per_split": 1, "rounds": 1, "episodes": 1, "updates": 6}
    notebook = run_notebook("annotated/02_text_games", source="generated", model_name=minilm, **size)
    kept = notebook["kept"].loc[0]
    assert 1 == kept["frozen"] > kept["tuned at 0.0001"] > kept["tuned at 0.001"]

    def rated(value):
        return lambda states, commands, counts=1: torch.full((len(commands),), value)

    turn, command, after = notebook["transitions"][0]
    going, over = after._replace(reward=1), after._replace(reward=1, commands=(), done=True)
    for next_turn, loss in ((going, (1 + 0.9 * 2 - 0.5) - 0.5), (over, (1 - 0.5) ** 2 / 2)):
        found = notebook["td_loss"]([(turn, command, next_turn)], rated(0.5), rated(2.0), notebook["frozen_reader"])
        assert found.item() == pytest.approx(loss)

    notebook["network"].readers[3][1] = torch.nn.ReLU()
    with pytest.raises(AssertionError, match="not close"):
        check_again(notebook)
