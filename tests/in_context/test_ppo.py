from dataclasses import replace

import numpy as np
import pytest
import torch
from local_runs import collect

from unseen.in_context.agents import BASELINES
from unseen.in_context.minihack.e3b import E3bRun, Ellipses, EllipticalBonus
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.play import score
from unseen.in_context.ppo import ActorCritic, LearnedExpert, advantages, success_curve, value_loss
from unseen.in_context.procgen.impala import ImpalaRun
from unseen.in_context.procgen.task import ProcgenTask
from unseen.pipeline.executor.dispatch import run_all
from unseen.pipeline.executor.settings import Executor

SMALL = {"games": 8, "horizon": 16, "minibatches": 2, "epochs": 2, "discount": 0.8, "learning_rate": 1e-3}


def with_expert(kind, steps, task, levels, settings, folder):
    run = kind(task, levels, replace(settings, steps=steps))
    run_all("train experts", {folder / "expert": run}, Executor(1))
    return replace(task, expert=LearnedExpert(run, folder / "expert"))


def test_advantages_stop_at_an_episodes_end(smoke):
    settings = replace(smoke.procgen.experts.ppo, discount=0.5, trace=0.5)
    rewards, values, going = (torch.tensor(each)[:, None] for each in ([1.0, 2, 4], [0.0, 2, 2, 8], [1.0, 0, 1]))
    assert advantages(rewards, values, going, settings)[:, 0].tolist() == [2, 0, 6]


def test_a_value_gains_nothing_beyond_its_clip_and_a_move_away_costs_in_full():
    values = torch.tensor([0.1, 0.9, -0.5], requires_grad=True)
    losses = value_loss(values, torch.zeros(3), torch.ones(3))
    assert losses.tolist() == pytest.approx([0.9**2 / 2, 0.8**2 / 2, 1.5**2 / 2])
    assert torch.autograd.grad(losses.sum(), values)[0].tolist() == pytest.approx([-0.9, 0, -1.5])


def test_the_lstm_remembers_its_episode_and_nothing_before_it():
    torch.manual_seed(0)
    network, seen, going = ActorCritic(torch.nn.Identity(), 3, 2, lstm=True), torch.randn(4, 1, 3), torch.ones(4, 1)
    going[1] = 0
    values, empty = network(seen, torch.zeros(1, 6), going)[1], torch.zeros(1, 6)
    _, first, memory = network.step(seen[2], empty)
    torch.testing.assert_close(values[2:], torch.stack([first, network.step(seen[3], memory)[1]]))
    assert not torch.allclose(values[3], network.step(seen[3], empty)[1])


def test_the_bonus_counts_in_deviations_of_itself_and_the_reward_is_clipped(smoke):
    settings, starts = replace(smoke.e3b, games=2, width=2, bonus=0.1, ridge=0.1), torch.tensor([True, False])
    for scale in (1, 100):  # The bonuses are 0 and 10 × scale², so the second is two deviations.
        novelty = EllipticalBonus(settings, torch.device("cpu"))
        novelty.features = torch.nn.Identity()
        paid = novelty.with_bonus(torch.tensor([5.0, -0.01]), scale * torch.eye(2), starts)
        assert paid.tolist() == pytest.approx([1, 0.19], rel=1e-3)


def test_the_bonus_for_one_hot_states_is_one_over_their_count_in_the_episode():
    ellipses, states = Ellipses(1, 2, ridge=0.1), torch.eye(2)[:, None]
    visits = [(0, False), (0, False), (1, False), (0, False), (0, True)]
    bonuses = [ellipses.add(states[state], torch.tensor([starts])).item() for state, starts in visits]
    assert bonuses == pytest.approx([10, 1 / 1.1, 10, 1 / 2.1, 10], rel=1e-4)


def test_the_bonus_agrees_with_inverting_the_covariance():
    features = torch.randn(9, 3, 4, generator=torch.Generator().manual_seed(0))
    ellipses = Ellipses(3, 4, ridge=0.5)
    *_, last = (ellipses.add(each, torch.zeros(3, dtype=torch.bool)) for each in features)
    covariance = 0.5 * torch.eye(4) + torch.einsum("tgi,tgj->gij", features[:-1], features[:-1])
    torch.testing.assert_close(last, torch.einsum("gi,gij,gj->g", features[-1], covariance.inverse(), features[-1]))


@pytest.mark.slow
def test_ppo_learns_a_small_maze_and_then_demonstrates_it(smoke, tmp_path, capsys):
    task, settings, steps = (
        ProcgenTask("procgen-maze"),
        replace(smoke.procgen.experts.ppo, channels=(4, 4, 4), **SMALL),
        [],
    )
    for budget in (1, 2000, 2000):
        taught = with_expert(ImpalaRun, budget, task, range(2, 3), settings, tmp_path)
        steps.append(sum(row["steps"] for row in score(BASELINES["expert"].agent(), taught, {2: []}, 8, 0.0, 0, 60)))
    assert steps[2] == steps[1] < steps[0] / 3
    assert capsys.readouterr().out.count("up to date") == 1


@pytest.mark.slow
def test_e3b_learns_a_small_room_and_then_fills_a_dataset(smoke, tmp_path):
    task, settings, lengths = (
        MiniHackTask("MiniHack-Room-5x5-v0"),
        replace(smoke.e3b, glyph_width=4, width=32, **SMALL | {"learning_rate": 3e-3}),
        [],
    )
    for budget in (1, 3000):
        taught = with_expert(E3bRun, budget, task, range(4), settings, tmp_path)
        dataset = collect(tmp_path / f"data-{budget}", taught, range(4, 12), episodes=1, sticky=0.0)
        lengths.append(np.mean(dataset.index["length"]))
    assert (len(dataset), dataset.origin["expert"]) == (8, "E3B")
    assert lengths[1] < lengths[0] / 3
    assert success_curve(tmp_path / "expert", 3)[-1] == {"steps": 3072, "success": 1}
