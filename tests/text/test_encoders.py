import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
import transformers

from unseen.errors import UnseenError
from unseen.text import encoders, hub
from unseen.text.api import load_encoder
from unseen.text.drift import WORDS
from unseen.text.encoders import Frozen, build_encoder, encoding_jobs, frozen

PHRASES = ["put wet hoodie on clothesline", "take wet hoodie from BBQ", "look"]


def test_hash_is_fixed_has_no_meaning_and_leaves_global_generators_alone():
    before = np.random.get_state()[1].copy(), torch.get_rng_state()  # noqa: NPY002
    same, again, near = (each[0] for each in build_encoder("hash")(["take hat", "take hat", "take hats"]))
    assert torch.equal(same, again)
    assert abs(torch.cosine_similarity(same, near, 0)) < 0.25
    assert np.array_equal(before[0], np.random.get_state()[1])  # noqa: NPY002
    assert torch.equal(before[1], torch.get_rng_state())


def test_a_language_model_knows_meanings_and_ignores_its_batch(minilm):
    encoder = build_encoder(minilm)
    with torch.no_grad():
        sofa, couch, onion = (each.mean(0) for each in encoder(["sofa", "couch", "onion"]))
        together, alone = encoder(PHRASES), [encoder([phrase])[0] for phrase in PHRASES]
    assert torch.cosine_similarity(sofa, couch, 0) > torch.cosine_similarity(sofa, onion, 0) + 0.3
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)


def test_glove_reads_a_file_and_the_stand_in_has_no_context(tmp_path, minilm):
    (tmp_path / "glove.txt").write_text('hat 1 2\n" 5 5\nnull 3 4\n')
    assert build_encoder(f"words:{tmp_path}/glove.txt")(["Hat, null cap"])[0].tolist() == [[1, 2], [3, 4], [0, 0]]
    first, second = build_encoder(f"words:{minilm}")(["take hat", "hat rack"])
    assert torch.equal(first[1], second[0])
    (tmp_path / "prose.txt").write_text("not a table\n")
    with pytest.raises(UnseenError, match=r"prose\.txt should have a word and its numbers"):
        build_encoder(f"words:{tmp_path}/prose.txt")


@pytest.fixture
def xlnet(tmp_path, minilm):
    """A local folder with XLNet's architecture and random weights."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(minilm)
    config = transformers.XLNetConfig(vocab_size=len(tokenizer), d_model=16, n_layer=1, n_head=2, d_inner=16)
    transformers.XLNetModel(config).save_pretrained(tmp_path / "my xlnet")
    tokenizer.save_pretrained(tmp_path / "my xlnet")
    return tmp_path / "my xlnet"


def test_a_local_folder_works_and_pickled_or_damaged_weights_are_refused(xlnet):
    assert [tuple(each.shape) for each in build_encoder(str(xlnet))(["take hat", "look"])] == [(4, 16), (3, 16)]
    (xlnet / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UnseenError, match=r"cannot load the model .*my xlnet"):
        build_encoder(str(xlnet))
    (xlnet / "model.safetensors").rename(xlnet / "pytorch_model.bin")
    with pytest.raises(UnseenError, match=r"no \.safetensors file"):
        build_encoder(str(xlnet))


def test_a_missing_model_is_named_with_the_fix(tmp_path):
    with pytest.raises(UnseenError, match=r"'\./absent' does not exist .* params\.yaml"):
        build_encoder("./absent")
    code = "from unseen.text.hub import revision; revision('nobody/nothing')"
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    said = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True).stderr
    assert "UnseenError: cannot get the model 'nobody/nothing'" in said
    assert "the path of a local copy" in said


def test_a_phrase_is_encoded_once_and_kept_on_disk(tmp_path, minilm, monkeypatch):
    first = Frozen(minilm, True, tmp_path)(PHRASES)
    assert Frozen(minilm, False, tmp_path)(["look"])[0].shape == (3, 384)
    monkeypatch.setattr(encoders, "_frozen_encoder", None)
    assert all(map(torch.equal, first, Frozen(minilm, True, tmp_path)(PHRASES)))


def test_each_precision_has_its_own_vectors_whatever_the_job_that_fills_them(tmp_path, minilm):
    for job in encoding_jobs(minilm, True, tmp_path, "bfloat16", PHRASES).values():
        job.run()  # Outside an executor, whose precision would otherwise decide.
    rounded, whole = (Frozen(minilm, True, tmp_path, each) for each in ("bfloat16", "float32"))
    assert (rounded.memo.missing(PHRASES), whole.memo.missing(PHRASES)) == ([], PHRASES)
    exact = torch.cat(Frozen(minilm, True, tmp_path)(PHRASES))
    assert torch.equal(torch.cat(whole(PHRASES)), exact)
    assert 1e-3 < (torch.cat(rounded(PHRASES)) - exact).abs().max() < 0.1


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_no_digit_of_a_vector_depends_on_how_the_cache_was_filled(tmp_path, minilm, precision):
    phrases = [*PHRASES, *(f"take the {word}" for word in WORDS[:9])]
    batched, alone = (Frozen(minilm, False, tmp_path / name, precision) for name in ("batched", "alone"))
    batched.memo.fill(phrases)
    assert all(map(torch.equal, batched(phrases), (alone([phrase])[0] for phrase in phrases)))


def test_a_model_that_is_replaced_on_disk_is_read_again(tmp_path):
    for value in (1, 2):
        (tmp_path / "glove.txt").write_text(f"hat {value} 0\n")
        assert frozen(f"words:{tmp_path}/glove.txt", True, tmp_path, "float32")(["hat"])[0].tolist() == [[value, 0]]


def test_glove_is_unpacked_from_its_archive_once(tmp_path, monkeypatch):
    with zipfile.ZipFile(archive := tmp_path / "glove.6B.zip", "w") as files:
        files.writestr("glove.6B.50d.txt", "egg 1 2\n")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda repository, name: tmp_path / name)
    assert hub.glove(tmp_path / "glove.6B.50d.txt").read_text() == "egg 1 2\n"
    archive.unlink()
    assert hub.glove(tmp_path / "glove.6B.50d.txt").read_text() == "egg 1 2\n"


def test_load_encoder_gives_each_phrase_the_mean_of_its_tokens(tmp_path):
    (tmp_path / "glove.txt").write_text("hat 1 2\nrack 3 6\n")
    encoder = load_encoder(f"words:{tmp_path}/glove.txt")
    rows = encoder.embed(np.array(["hat rack", "hat", ""]))
    assert (rows.tolist(), rows.dtype, encoder.embed([]).shape) == ([[2, 4], [1, 2], [0, 0]], np.float32, (0, 2))
    for wrong in ("hat", [1], None):
        with pytest.raises(UnseenError, match="a list of strings"):
            encoder.embed(wrong)
    with pytest.raises(UnseenError, match="not a language model"):
        encoder.save(tmp_path / "saved")


def test_load_encoder_knows_the_names_in_params(root, monkeypatch):
    monkeypatch.chdir(root)
    monkeypatch.setattr("unseen.text.api.PhraseEncoder", str)
    assert load_encoder("roberta") == "FacebookAI/roberta-base"


def test_a_saved_encoder_gives_the_same_vectors_and_replaces_no_other_file(xlnet, tmp_path):
    encoder, folder = load_encoder(xlnet), tmp_path / "saved"
    before = encoder.embed(PHRASES)
    for _ in range(2):
        encoder.save(folder)
    assert np.array_equal(load_encoder(folder).embed(PHRASES), before)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(UnseenError, match="would delete other files"):
        encoder.save(folder)
    assert (folder / "notes.txt").read_text() == "mine"
