import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file
from scipy.spatial.distance import pdist
from scipy.stats import ortho_group

import unseen
from unseen.errors import UnseenError
from unseen.text import drift
from unseen.text.encoders import Frozen


@given(st.integers(0, 1000), st.floats(0.01, 100))
def test_a_translation_a_rotation_and_a_scale_are_no_drift(seed, scale):
    before = np.random.default_rng(seed).normal(size=(30, 8))
    after = scale * before @ ortho_group.rvs(8, random_state=seed) + 5
    assert (drift.cka(before, after), drift.neighbour_overlap(before, after)) == pytest.approx((1, 1))


def test_cka_of_two_columns_is_their_squared_correlation():
    assert drift.cka(np.array([[1.0], [2], [3]]), np.array([[1.0], [3], [2]])) == pytest.approx(0.25)


@pytest.mark.slow
def test_shuffled_words_lose_their_meaning_by_every_measure(minilm, cache):
    vectors = np.concatenate(Frozen(minilm, True, cache)(drift.WORDS))
    intact, shuffled = (
        drift.measures(vectors, each) for each in (vectors, np.random.default_rng(0).permutation(vectors))
    )
    assert len(drift.WORDS) == 120
    assert intact["wordnet_agreement"] > 0.15
    assert abs(shuffled["wordnet_agreement"]) < 0.06
    assert shuffled["neighbour_overlap"] == pytest.approx(10 / 119, abs=0.04)


@pytest.mark.slow
def test_drift_measures_two_encoders_on_the_studys_words_or_on_others(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = np.random.default_rng(0).integers(-9, 9, (120, 4)).astype("float32")
    for name, vectors in {"before": before, "after": (after := before * [1, 1, 1, 0])}.items():
        lines = (" ".join([word, *map(str, row)]) for word, row in zip(drift.WORDS, vectors, strict=True))
        (tmp_path / f"{name}.txt").write_text("\n".join(lines))
    assert unseen.drift("words:before.txt", "words:after.txt") == pytest.approx(drift.measures(before, after))
    words = [*drift.WORDS[:10], "bloody axe", "justice"]
    same = unseen.drift("hash", unseen.load_encoder("hash"), words)
    assert (same["neighbour_overlap"], same["cka"]) == pytest.approx((1, 1))
    for wrong, message in ((words[:5], "more than 11"), ([*words, "qwzx"], "WordNet has no noun 'qwzx'")):
        with pytest.raises(UnseenError, match=message):
            unseen.drift("hash", "hash", wrong)


def test_compact_vectors_keep_every_distance():
    vectors = np.random.default_rng(0).normal(3, size=(12, 50))
    small = drift.compact(vectors)
    assert small.shape == (12, 12)
    assert pdist(small) == pytest.approx(pdist(vectors))


def test_stored_vectors_come_back_in_order_with_their_words_and_origin(tmp_path):
    vectors = {"z/pretrained": np.array([[0.5, 1], [2, -3]]), "a/finetuned": np.array([[0.25], [0]])}
    for name in ("first", "second"):
        drift.save_vectors(tmp_path / name, ["egg", "bloody axe"], vectors, seed=0, profile="laptop")
    words, found, origin = drift.load_vectors(tmp_path / "first")
    assert (words, origin) == (["egg", "bloody axe"], {"seed": 0, "profile": "laptop"})
    assert [(name, each.tolist()) for name, each in found.items()] == [(k, v.tolist()) for k, v in vectors.items()]
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    with pytest.raises(UnseenError, match="a row for each of the 1 words"):
        drift.save_vectors(tmp_path / "third", ["egg"], vectors)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.write_bytes(b"half a file"), "is damaged"),
        (lambda path: save_file({"weight": np.zeros(1)}, path), "not a file of word vectors"),
        (
            lambda path: save_file({}, path, {"unseen": json.dumps({"format": "unseen-vectors", "version": 2})}),
            "version 2",
        ),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, write, message):
    write(tmp_path / "vectors")
    with pytest.raises(UnseenError, match=message):
        drift.load_vectors(tmp_path / "vectors")


def test_joined_tables_keep_their_games_profiles_and_small_learning_rates():
    twc = pd.DataFrame({"learning_rate": [1e-5], "profile": "laptop"})
    jericho = pd.DataFrame({"learning_rate": [1e-4], "profile": "smoke", "game": "zork1"})
    joined = drift.join_degeneration([twc, jericho])
    assert joined.to_numpy().tolist() == [["1e-05", "laptop", "twc"], ["0.0001", "smoke", "zork1"]]
