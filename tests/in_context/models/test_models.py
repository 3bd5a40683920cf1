import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from unseen.config.loading import load_params
from unseen.diagnostics.bench_models import filled
from unseen.in_context.checkpoints import build_model
from unseen.in_context.minihack.states import CROP, MOVES, STONE
from unseen.in_context.attention import Packing, Span, packed_attention
from unseen.in_context.models.encoders import StateEncoder
from unseen.in_context.episodes import PAD
from unseen.in_context.steps import Steps
from unseen.in_context.attention import Cache
from unseen.extras.route_follower.model import SpatialAttention, turned


@given(level=st.integers(0, 50), share=st.floats(0, 0.95))
def test_no_token_sees_the_future_or_the_action_that_it_must_predict(model, dataset, level, share):
    steps = Steps.of_sequences([[dataset[3 * level], dataset[3 * level + 1]]])
    now = int(share * steps.valid.shape[1])
    changed = Steps(*(field.clone() for field in steps))
    changed.glyphs[:, now + 1 :] = 100
    changed.status[:, now + 1 :] += 1
    changed.message[:, now + 1 :] = 65
    changed.previous[:, now + 1 :] = (steps.previous[:, now + 1 :] + 1) % 8
    changed.earned[:, now + 1 :] = -1
    changed.label[:] = 0
    predicted = steps.query if model.architecture == "unseen" else steps.valid  # Its demonstrations show their actions.
    hidden = predicted | (torch.arange(steps.valid.shape[1]) > now)
    changed.action[hidden] = (steps.action[hidden] + 1) % 8
    before, after = model(steps), model(changed)
    torch.testing.assert_close(before[:, : now + 1], after[:, : now + 1], atol=1e-5, rtol=0)
    assert not torch.allclose(before[:, now + 1], after[:, now + 1], atol=1e-3)


def test_the_demonstrations_actions_reach_the_query(model, dataset):
    steps = Steps.of_sequences([[dataset[0], dataset[1]]])
    changed = Steps(*(field.clone() for field in steps))
    changed.action[:, :10] = changed.previous[:, 1:11] = (steps.action[:, :10] + 1) % 8
    assert not torch.allclose(model(steps)[steps.query], model(changed)[steps.query], atol=1e-4)


@given(chunk=st.integers(1, 40))
def test_reading_in_chunks_through_the_cache_equals_reading_at_once(model, dataset, chunk):
    steps = Steps.of_sequences([[dataset[0], dataset[1]], [dataset[3], dataset[5]]])
    length = steps.valid.shape[1]
    cache = Cache()
    parts = [model(steps.take(time=slice(at, at + chunk)), cache) for at in range(0, length, chunk)]
    torch.testing.assert_close(torch.cat(parts, 1)[steps.valid], model(steps)[steps.valid], atol=1e-4, rtol=0)


def test_scoring_some_steps_gives_what_scoring_all_gives(model, dataset):
    steps, wanted = Steps.of_sequences([[dataset[0], dataset[1]], [dataset[3]]]), torch.tensor([[50, 2], [0, 9]])
    expected = model(steps)[torch.arange(2)[:, None], wanted]
    torch.testing.assert_close(model(steps, wanted=wanted), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        (Span((0.0,), 0), [0.2] * 5),
        (Span((math.log(2),), 0), [1 / 31, 2 / 31, 4 / 31, 8 / 31, 16 / 31]),
        (Span((math.log(2),), 2), [0, 0, 0, 1 / 3, 2 / 3]),
    ],
)
def test_equal_keys_are_weighted_by_age_and_no_sequence_reads_another(span, expected):
    packing = Packing.of(torch.tensor([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]]).bool(), 1)
    zeros, values = torch.zeros(1, 1, 8, 8), torch.eye(8)[None, None]
    weights = packed_attention(span, packing, zeros, zeros, values, None)[0]
    assert weights[-1].tolist() == pytest.approx([0, 0, 0, *expected])
    assert weights[3].tolist() == [0, 0, 0, 1, 0, 0, 0, 0]


def test_the_transformer_starts_from_random_weights_and_reads_its_first_step_a_thousand_steps_on(root, dataset):
    settings = load_params(root / "params.yaml").headline.transformer
    torch.manual_seed(0)
    model, other = build_model(settings).eval(), build_model(settings)
    pairs = zip(model.parameters(), other.parameters(), strict=True)
    assert not any(torch.equal(one, two) for one, two in pairs if one.ndim > 1)
    steps = Steps.of_sequences([filled([dataset[0]], 1000)])
    changed = steps._replace(glyphs=steps.glyphs.index_fill(1, torch.tensor([0]), 100))
    assert not torch.equal(model(steps)[0, -1], model(changed)[0, -1])
    assert settings.memory >= 1000


def test_without_stick_breaking_equal_keys_share_equally():
    attention = SpatialAttention(heads=1, reach=1, without=("stick_breaking", "map_bias"))
    weights = attention.weights(torch.zeros(1, 1, 1, 4), torch.zeros(1, 1, 4, 4), torch.tensor([[[0, 4, 18, 5]]]))
    assert weights.flatten().tolist() == pytest.approx([0.25, 0.25, 0.0, 0.25])


def test_sequences_are_contiguous_and_padded_at_the_end(dataset):
    first, second = dataset[0], dataset[1]
    steps, both = Steps.of_sequences([[first, second], [first]]), len(first) + len(second)
    assert steps.action[0].tolist() == [*first.steps["action"], *second.steps["action"]]
    assert steps.previous[0].tolist() == [PAD, *steps.action[0, :-1].tolist()]
    assert steps.action[1, len(first) :].tolist() == [255] * len(second)
    assert steps.earned[0, [0, len(first)]].tolist() == [0, 1]
    assert steps.query[0].tolist() == [False] * len(first) + [True] * len(second)
    assert steps.valid.sum(1).tolist() == [both, len(first)]


def test_attention_breaks_the_stick_from_the_newest_key():
    attention = SpatialAttention(heads=1, reach=1)
    torch.nn.init.zeros_(attention.table)  # Each key then takes half of what the newer ones left.
    zeros, values = torch.zeros(1, 1, 4, 4), torch.eye(4)[None, None]
    weights = attention(zeros[:, :, :1], zeros, values, torch.tensor([[[0, 0, 18, 5]]]))[0, 0]
    assert weights[:4].tolist() == pytest.approx([0.125, 0.25, 0.0, 0.5])
    assert (weights[4:][[0, 5]] / weights[4:].sum()).tolist() == pytest.approx([3 / 7, 4 / 7])


@pytest.mark.parametrize("symmetry", range(8))
def test_a_turned_episode_is_still_a_legal_walk(dataset, symmetry):
    episode = dataset[0]
    steps = turned(Steps.of_sequences([[episode]]), symmetry)
    moves = torch.tensor(MOVES)[steps.action[0]]
    went = steps.status[0, :, :2].diff(dim=0)
    moved = went.any(1) & torch.from_numpy(episode.steps["action"] == episode.steps["executed"])[:-1]
    assert moved.sum() > 15
    assert (went[moved] == moves[:-1][moved]).all()
    ahead = steps.glyphs[0, torch.arange(len(episode)), CROP // 2 + moves[:, 1], CROP // 2 + moves[:, 0]]
    assert (ahead > STONE + 11).all()  # Neither rock nor wall.
    assert (steps.glyphs[0, :, CROP // 2, CROP // 2] == episode.steps["glyphs"][0, CROP // 2, CROP // 2]).all()


def test_folding_glyphs_into_the_kernel_changes_neither_the_sum_nor_its_gradient():
    encoder, glyphs = StateEncoder(8, 16), torch.randint(2359, 2364, (3, 12, 12), dtype=torch.int32)
    weights = [encoder.glyph.weight, *encoder.view[0].parameters()]
    folded, plain = encoder._first_convolution(glyphs), encoder.view[0](encoder.glyph(glyphs).permute(0, 3, 1, 2))
    torch.testing.assert_close(folded, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each.square().mean(), weights) for each in (folded, plain)))
