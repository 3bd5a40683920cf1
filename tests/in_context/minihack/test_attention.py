import numpy as np
import torch

from unseen.in_context.checkpoints import build_model
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.attention import Attention, attend


def test_a_transformer_whose_queries_are_zero_weighs_all_earlier_tokens_alike(smoke, dataset):
    model, shown, played = build_model(smoke.minihack.transformer).eval(), dataset[0], dataset[1]
    for weights in model.blocks[-1].qkv.parameters():
        torch.nn.init.zeros_(weights)
    weights = attend(model, [shown], played)
    assert weights.shape == (2, len(played), len(shown) + len(played))
    np.testing.assert_allclose(weights.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_allclose(weights[:, 0, : len(shown)], 1 / (len(shown) + 1), atol=1e-5)


def test_each_weight_counts_for_the_cell_of_the_step_that_it_is_on():
    def walk(*xs):
        return Episode("", 0, True, {"status": np.array([[x, 0] for x in xs]), "action": np.zeros(len(xs))})

    weights = np.array([[[0.4, 0.25, 0.1, 0.05, 0.15]]])  # One head and one step played, after four that were shown.
    np.testing.assert_allclose(Attention(walk(5, 6, 7, 8), walk(5), weights).shares(), [[0.4, 0.25, 0.15, 0.15, 0.05]])
