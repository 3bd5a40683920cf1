import numpy as np
import torch

from unseen.in_context.checkpoints import build_model
from unseen.in_context.minihack.attention import Attention, attend


def test_a_head_that_is_fixed_on_the_players_cell_is_reported_so(smoke, dataset):
    model = build_model(smoke.minihack.unseen).eval()
    with torch.no_grad():
        model.spatial[0].table.fill_(-5)
        model.spatial[0].table[0, 12] = 5  # The centre of 5 x 5 offsets, in a demonstration.
    shares = Attention(dataset[0], dataset[0], attend(model, [dataset[0]], dataset[0])).shares()
    np.testing.assert_allclose(shares, [[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]], atol=1e-4)


def test_a_transformer_whose_queries_are_zero_weighs_all_earlier_tokens_alike(smoke, dataset):
    model, shown, played = build_model(smoke.minihack.transformer).eval(), dataset[0], dataset[1]
    for weights in model.blocks[-1].qkv.parameters():
        torch.nn.init.zeros_(weights)
    weights = attend(model, [shown], played)
    assert weights.shape == (2, len(played), len(shown) + len(played))
    np.testing.assert_allclose(weights.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_allclose(weights[:, 0, : len(shown)], 1 / (len(shown) + 1), atol=1e-5)
