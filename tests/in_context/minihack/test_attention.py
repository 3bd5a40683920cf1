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
