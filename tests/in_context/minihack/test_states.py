import numpy as np
import pytest
from nle import nethack

from unseen.in_context.minihack.states import CROP, GLYPHS, STONE, state_of


def test_the_count_of_glyphs_is_nethacks():
    assert GLYPHS == nethack.MAX_GLYPH + 1


@pytest.mark.parametrize(("x", "y"), [(0, 0), (78, 20), (40, 2), (30, 10)])
def test_the_view_is_centred_on_the_player_and_padded_with_rock(x, y):
    glyphs = np.arange(21 * 79, dtype=np.int16).reshape(21, 79)
    state = state_of({"glyphs": glyphs, "blstats": np.array([x, y] + [0] * 25), "message": np.zeros(256, np.uint8)})
    assert (state["glyphs"] == np.pad(glyphs, CROP // 2, constant_values=STONE)[y : y + CROP, x : x + CROP]).all()
