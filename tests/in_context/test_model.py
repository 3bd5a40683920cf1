import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from unseen.config.loading import load_params
from unseen.diagnostics.bench_models import filled
from unseen.in_context.attention import Cache, Packing, Span, packed_attention
from unseen.in_context.checkpoints import build_model
from unseen.in_context.steps import Steps


@given(level=st.integers(0, 50), share=st.floats(0, 0.95))
def test_no_token_sees_the_future_or_the_action_that_it_must_predict(model, dataset, level, share):
    steps = Steps.of_sequences([[dataset[3 * level], dataset[3 * level + 1]]])
    now = int(share * steps.valid.shape[1])
    changed = steps.map(torch.clone)
    changed.state["glyphs"][:, now + 1 :] = 100
    changed.state["status"][:, now + 1 :] += 1
    changed.state["message"][:, now + 1 :] = 65
    changed.previous[:, now + 1 :] = (steps.previous[:, now + 1 :] + 1) % 8
    changed.earned[:, now + 1 :] = -1
    changed.label[:] = 0
    changed.action[:] = (steps.action + 1) % 8
    before, after = model(steps), model(changed)
    torch.testing.assert_close(before[:, : now + 1], after[:, : now + 1], atol=1e-5, rtol=0)
    assert not torch.allclose(before[:, now + 1], after[:, now + 1], atol=1e-3)


def test_the_demonstrations_actions_reach_the_query(model, dataset):
    steps = Steps.of_sequences([[dataset[0], dataset[1]]])
    changed = steps.map(torch.clone)
    changed.action[:, :10] = changed.previous[:, 1:11] = (steps.action[:, :10] + 1) % 8
    assert not torch.allclose(model(steps)[steps.query], model(changed)[steps.query], atol=1e-4)


@pytest.mark.parametrize("chunk", [1, 3, 17, 40])
def test_reading_in_chunks_through_the_cache_equals_reading_at_once(model, dataset, chunk):
    steps = Steps.of_sequences([[dataset[0], dataset[1]], [dataset[3], dataset[5]]])
    length = steps.valid.shape[1]
    cache = Cache()
    parts = [model(steps.take(time=slice(at, at + chunk)), cache) for at in range(0, length, chunk)]
    torch.testing.assert_close(torch.cat(parts, 1)[steps.valid], model(steps)[steps.valid], atol=1e-4, rtol=0)


@pytest.mark.parametrize("slopes", [(0.0, 0.0), (0.05, 0.0)])
def test_long_sequences_attend_in_chunks_as_they_would_at_once(slopes):
    torch.manual_seed(0)
    span, lengths, (q, k, v) = Span(slopes, 0), [300, 170], torch.randn(3, 1, 2, 470, 4)
    packing, expected = Packing.of(torch.arange(300) < torch.tensor(lengths)[:, None], 1), []
    for query, key, value in zip(*(each[0].split(lengths, dim=1) for each in (q, k, v)), strict=True):
        age = torch.arange(key.shape[1])[:, None] - torch.arange(key.shape[1])
        logits = query @ key.mT / 2 - torch.tensor(slopes)[:, None, None] * age
        expected.append((logits.masked_fill(age < 0, -math.inf).softmax(2) @ value).transpose(0, 1).flatten(1))
    torch.testing.assert_close(packed_attention(span, packing, q, k, v, None)[0], torch.cat(expected))


def test_a_long_batch_scores_as_it_does_through_the_cache(model, dataset):
    steps = Steps.of_sequences([filled([dataset[0], dataset[1]], 150), [dataset[3]]])
    torch.testing.assert_close(model(steps)[steps.valid], model(steps, Cache())[steps.valid], atol=1e-4, rtol=0)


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
    changed = steps.map(torch.clone)
    changed.state["glyphs"][:, 0] = 100
    assert not torch.equal(model(steps)[0, -1], model(changed)[0, -1])
    assert settings.memory >= 1000
