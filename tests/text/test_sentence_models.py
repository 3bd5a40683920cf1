"""A small model with sentence-transformers' files gets the vectors of that library."""

import json

import numpy as np
import pytest
import torch
import transformers

from unseen.errors import UnseenError
from unseen.text.api import load_encoder
from unseen.text.encoders import Frozen, LanguageModel, language_model
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.sentence_models import needs_own_pooling

PHRASES = ["take the hat", "hat"]
MEAN = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}
CLS = {"pooling_mode_mean_tokens": False, "pooling_mode_cls_token": True}


@pytest.fixture
def saved(tmp_path):
    def save(pooling, *others, **settings):
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *PHRASES[0].split()]
        torch.manual_seed(0)
        config = transformers.BertConfig(
            vocab_size=8, hidden_size=8, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8
        )
        transformers.BertModel(config).save_pretrained(folder := tmp_path / "model")
        transformers.BertTokenizer(vocab={word: row for row, word in enumerate(words)}).save_pretrained(folder)
        modules = [
            {"name": str(at), "path": f"{at}_{kind}" * bool(at), "type": f"sentence_transformers.models.{kind}"}
            for at, kind in enumerate(["Transformer", "Pooling", *others])
        ]
        (folder / "modules.json").write_text(json.dumps(modules))
        (folder / "1_Pooling").mkdir(exist_ok=True)
        (folder / "1_Pooling/config.json").write_text(json.dumps({"word_embedding_dimension": 8} | pooling))
        (folder / "config_sentence_transformers.json").write_text(json.dumps(settings))
        return str(folder)

    return save


@torch.no_grad()
def tokens(source, phrases=PHRASES):
    return LanguageModel(source)(phrases)


@pytest.mark.slow
def test_the_first_token_stands_for_a_phrase_in_embed_in_the_study_and_after_fine_tuning(saved, tmp_path):
    source = saved(CLS)
    first = torch.stack([each[0] for each in tokens(source)])
    np.testing.assert_allclose(load_encoder(source).embed(PHRASES), first, atol=1e-5)
    torch.testing.assert_close(torch.cat(Frozen(source, True, tmp_path)(PHRASES)), first, atol=2e-3, rtol=0)
    tuned = Tuned(source, True, Tuning(1e-2, 1, 1, 1))
    torch.testing.assert_close(before := torch.cat(tuned(PHRASES)), first, atol=2e-3, rtol=0)
    tuned.update(before[:, 0].sum(), clip=5)
    tuned.encoder.save(tmp_path / "tuned")
    after = torch.stack([each[0] for each in tokens(str(tmp_path / "tuned"))])
    assert (after - first).abs().max() > 0.02
    np.testing.assert_allclose(load_encoder(tmp_path / "tuned").embed(PHRASES), after, atol=1e-5)


@pytest.mark.slow
def test_a_default_prompt_and_unit_length_are_honoured(saved):
    source = saved(MEAN, "Normalize", prompts={"mine": "take "}, default_prompt_name="mine")
    mean = tokens(source, ["take hat"])[0].mean(0, keepdim=True)
    np.testing.assert_allclose(load_encoder(source).embed(["hat"]), mean / mean.norm(), atol=1e-5)
    torch.testing.assert_close(language_model(source)(["hat"])[0], mean / mean.norm())


def test_agents_read_the_tokens_of_a_model_that_asks_only_for_their_mean(saved, minilm):
    assert not any(map(needs_own_pooling, [minilm, saved(MEAN, "Normalize"), saved({"pooling_mode": "mean"})]))
    assert needs_own_pooling(saved(MEAN, "Dense")) and needs_own_pooling(saved({"pooling_mode": "max"}))


@pytest.mark.parametrize(
    ("name", "message"), [("modules.json", "damaged"), ("1_Pooling/pytorch_model.bin", r"no \.safetensors file")]
)
def test_a_damaged_or_pickled_module_is_refused(saved, tmp_path, name, message):
    source = saved(CLS)
    (tmp_path / "model" / name).write_text("{")
    with pytest.raises(UnseenError, match=message):
        load_encoder(source)
