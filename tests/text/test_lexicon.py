import math

import numpy as np
import pytest
import torch

from unseen.text.encoders import hashed
from unseen.text.lexicon import Lexicon
from unseen.text.play import View


@pytest.fixture
def view(open_games):
    return View(open_games("medium", [0])[0].reset())


def inputs(lexicon, view, live=None):
    return lexicon.inputs([np.concatenate(lexicon.state(view)[:2])], live)[0]


def shifted(phrases):
    return [3 * each + 5 for each in hashed(phrases)]


def test_a_text_is_the_mean_of_all_of_its_phrases(view):
    lexicon, description = Lexicon(hashed, True, 200, [view]), view.texts(200)[1]
    assert len(description) > 5
    phrases = lexicon.expect(description)
    torch.testing.assert_close(inputs(lexicon, view)[1], torch.cat([phrases[each] for each in description]).mean(0))


def test_moving_all_vectors_together_changes_no_input(view):
    lexicon = Lexicon(hashed, True, 200, [view])
    before = inputs(lexicon, view)
    lexicon.encoder = lambda phrases: [each + 5 for each in hashed(phrases)]
    torch.testing.assert_close(inputs(lexicon, view, np.random.default_rng(0)), before, atol=1e-4, rtol=0)
    assert lexicon.refresh(shifted) < 0.01
    torch.testing.assert_close(inputs(lexicon, view), before, atol=1e-3, rtol=0)


@pytest.mark.parametrize("angle", [0.0, 0.3, math.pi / 2])
def test_a_rotation_turns_every_input_by_its_angle_and_keeps_their_distances(view, angle):
    lexicon = Lexicon(hashed, True, 200, [view])
    before = inputs(lexicon, view)
    lexicon.rotate(angle, np.random.default_rng(0))
    after = inputs(lexicon, view)
    assert torch.cosine_similarity(before, after).tolist() == pytest.approx([math.cos(angle)] * len(after), abs=1e-4)
    torch.testing.assert_close(after @ after.T, before @ before.T, atol=1e-2, rtol=0)
