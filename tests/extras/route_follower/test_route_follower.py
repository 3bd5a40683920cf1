"""The route follower's layers, its training sequences and its play."""

import math
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import unseen
from unseen.config.loading import load_params
from unseen.extras.route_follower.attention import attend
from unseen.extras.route_follower.model import SpatialAttention
from unseen.extras.route_follower.sequences import turned
from unseen.extras.route_follower.settings import Component
from unseen.in_context.attention import Cache
from unseen.in_context.dataset import Dataset, TrainingSet
from unseen.in_context.minihack.attention import Attention
from unseen.in_context.minihack.states import CROP, MOVES, STONE, WALLS
from unseen.in_context.steps import Steps
from unseen.in_context.training import TrainingRun
from unseen.registry import trained_model

COMPONENTS = get_args(Component)


def run_of(settings, dataset, **changes):
    return TrainingRun("unseen", replace(settings, **changes), 0, TrainingSet((dataset.path,)))


@pytest.fixture(scope="module", params=[{}, {"reward_tokens": True, "without": COMPONENTS}], ids=["whole", "stripped"])
def model(request, smoke):
    """Two layers with every weight random, so that no input is ignored by chance of initialization."""
    torch.manual_seed(0)
    model = replace(smoke.headline.unseen, layers=2, memory=12, **request.param).build().eval().requires_grad_(False)
    for weights in model.parameters():
        weights += 0.1 * torch.randn_like(weights)
    return model


@given(level=st.integers(0, 50), share=st.floats(0, 0.95))
def test_no_token_sees_the_future_or_the_action_that_it_must_predict(model, dataset, level, share):
    steps = Steps.of_sequences([[dataset[3 * level], dataset[3 * level + 1]]])
    now, changed = int(share * steps.valid.shape[1]), steps.map(torch.clone)
    changed.state["glyphs"][:, now + 1 :] = 100
    changed.state["status"][:, now + 1 :] += 1
    changed.previous[:, now + 1 :] = (steps.previous[:, now + 1 :] + 1) % 8
    changed.earned[:, now + 1 :] = -1
    changed.label[:] = 0
    hidden = steps.query | (torch.arange(steps.valid.shape[1]) > now)  # A demonstration's tokens show their actions.
    changed.action[hidden] = (steps.action[hidden] + 1) % 8
    before, after = model(steps), model(changed)
    torch.testing.assert_close(before[:, : now + 1], after[:, : now + 1], atol=1e-5, rtol=0)
    assert not torch.allclose(before[:, now + 1], after[:, now + 1], atol=1e-3)


def test_the_demonstrations_actions_reach_the_query(model, dataset):
    steps = Steps.of_sequences([[dataset[0], dataset[1]]])
    changed = steps.map(torch.clone)
    changed.action[:, :10] = (steps.action[:, :10] + 1) % 8
    assert not torch.allclose(model(steps)[steps.query], model(changed)[steps.query], atol=1e-4)


@pytest.mark.parametrize("chunk", [1, 7, 40])
def test_reading_in_chunks_through_the_cache_equals_reading_at_once(model, dataset, chunk):
    steps, cache = Steps.of_sequences([[dataset[0], dataset[1]], [dataset[3], dataset[5]]]), Cache()
    parts = [model(steps.take(time=slice(at, at + chunk)), cache) for at in range(0, steps.valid.shape[1], chunk)]
    torch.testing.assert_close(torch.cat(parts, 1)[steps.valid], model(steps)[steps.valid], atol=1e-4, rtol=0)


def test_scoring_some_steps_gives_what_scoring_all_gives(model, dataset):
    steps, wanted = Steps.of_sequences([[dataset[0], dataset[1]], [dataset[3]]]), torch.tensor([[50, 2], [0, 9]])
    expected = model(steps)[torch.arange(2)[:, None], wanted]
    torch.testing.assert_close(model(steps, wanted=wanted), expected, atol=1e-4, rtol=0)


def test_attention_breaks_the_stick_from_the_newest_key():
    attention = SpatialAttention(heads=1, reach=1)
    torch.nn.init.zeros_(attention.table)  # Each key then takes half of what the newer ones left.
    zeros, values = torch.zeros(1, 1, 4, 4), torch.eye(4)[None, None]
    weights = attention(zeros[:, :, :1], zeros, values, torch.tensor([[[0, 0, 18, 5]]]))[0, 0]
    assert weights[:4].tolist() == pytest.approx([0.125, 0.25, 0.0, 0.5])
    assert (weights[4:][[0, 5]] / weights[4:].sum()).tolist() == pytest.approx([3 / 7, 4 / 7])


def test_without_stick_breaking_equal_keys_share_equally():
    attention = SpatialAttention(heads=1, reach=1, without=("stick_breaking", "map_bias"))
    weights = attention.weights(torch.zeros(1, 1, 1, 4), torch.zeros(1, 1, 4, 4), torch.tensor([[[0, 4, 18, 5]]]))
    assert weights.flatten().tolist() == pytest.approx([0.25, 0.25, 0.0, 0.25])


def test_a_head_that_is_fixed_on_the_players_cell_is_reported_so(smoke, dataset):
    model = smoke.minihack.unseen.build().eval().requires_grad_(False)
    model.spatial[0].table.fill_(-5)
    model.spatial[0].table[0, 12] = 5  # The centre of 5 x 5 offsets, in a demonstration.
    shares = Attention(dataset[0], dataset[0], attend(model, [dataset[0]], dataset[0])).shares()
    np.testing.assert_allclose(shares, [[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]], atol=1e-4)


def test_an_episode_is_a_legal_walk_under_each_of_eight_different_symmetries(dataset):
    episode, walks = dataset[0], set()
    for symmetry in range(8):
        steps = turned(episode, symmetry).steps
        moves, went = np.array(MOVES)[steps["executed"]], np.diff(steps["status"][:, :2], axis=0)
        assert (moved := went.any(1)).sum() > 15
        assert (went[moved] == moves[:-1][moved]).all()
        advised = np.array(MOVES)[steps["label"]] + CROP // 2
        assert (steps["glyphs"][np.arange(len(episode)), advised[:, 1], advised[:, 0]] >= WALLS.stop).all()
        assert (steps["glyphs"][:, CROP // 2, CROP // 2] == episode.steps["glyphs"][0, CROP // 2, CROP // 2]).all()
        assert np.array_equal(steps["action"], steps["label"])
        walks.add(steps["action"].tobytes())
    assert len(walks) == 8


def test_each_sequence_has_its_own_symmetry_and_walls_alike_in_all_of_its_episodes(smoke, dataset):
    sampler, looks = run_of(smoke.headline.unseen, dataset, wall_dropout=0.25).sampler(), []
    for seed in range(300):
        first, second = sampler.augment([dataset[0], dataset[0]], 0, np.random.default_rng(seed))
        assert all(np.array_equal(first.steps[name], second.steps[name]) for name in first.steps)
        looks.append(
            (first.steps["action"].tobytes(), np.isin(first.steps["glyphs"], range(STONE + 1, WALLS.stop)).any())
        )
    assert len(set(looks)) == 16
    assert np.mean([has_walls for _, has_walls in looks]) == pytest.approx(0.75, abs=0.07)


@pytest.mark.parametrize(("without", "share"), [((), 1 / 3), (("detours",), 0)])
def test_episodes_with_detours_count_among_a_levels_others(smoke, dataset, without, share):
    sequences = run_of(smoke.headline.unseen, dataset, without=without, steps=150).sequences(150)
    found = np.mean([episode.detours for sequence in sequences for episode in sequence])
    assert math.isclose(found, share, rel_tol=0.2)


@pytest.mark.slow
def test_removing_any_component_changes_what_is_learned(smoke, dataset, tmp_path):
    for without in [(), *zip(COMPONENTS)]:
        run_of(smoke.minihack.unseen, dataset, without=without).write(tmp_path / f"without-{''.join(without)}", "key")
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 10


@pytest.mark.slow
def test_it_learns_to_follow_a_demonstration_of_another_task(root, dataset, tmp_path):
    run_of(load_params(root / "params.yaml").headline.unseen, dataset, steps=200).write(tmp_path / "model", "key")
    task = "MiniHack-Labyrinth-Big-v0"  # Not a test task. Its path is over 300 steps long.
    solved = unseen.evaluate(tmp_path / "model", task, range(4), [0, 1], 1).groupby("shots")["success"].mean()
    assert solved[0] == 0
    assert solved[1] >= 0.75


def test_a_stored_checkpoint_gives_the_logits_that_it_gave(root):
    samples = root / "tests/samples/version-1"
    model, episodes = trained_model(samples / "unseen").load(), Dataset(samples / "glyphs")
    steps = Steps.of_sequences([[episodes[0], episodes[1]]])
    assert model(steps)[steps.query][0, :2].tolist() == pytest.approx([-0.0151, -0.6372], abs=1e-3)
