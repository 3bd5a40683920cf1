"""A small model of each family, with random weights, goes all the way: any phrase, fine-tuning, saving and loading."""

import pytest
import torch
import transformers

from unseen.errors import UnseenError
from unseen.text.api import load_encoder
from unseen.text.encoders import LanguageModel
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.hub import revision

PHRASES = ["", " ", "look", "\x00\ufffd é [SEP] </s>", "a very long room " * 200, "take the wet hoodie"]
BERT = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
LAYERS = {f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads", "ffn_dim")}
FAMILIES = {
    "bert": BERT | {"max_position_embeddings": 32},
    "roberta": BERT | {"max_position_embeddings": 32},
    "albert": BERT | {"embedding_size": 8},
    "mpnet": BERT,
    "deberta-v2": BERT,
    "modernbert": BERT | {"pad_token_id": 0},
    "distilbert": {"dim": 16, "n_layers": 1, "n_heads": 2, "hidden_dim": 16},
    "xlnet": {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 16},
    "gpt2": {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 64},
    "llama": BERT,
    "mamba": {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 2},
    "t5": {"d_model": 16, "num_layers": 1, "num_heads": 2, "d_kv": 8, "d_ff": 16},
    "bart": {"d_model": 16} | LAYERS,
}
FUNNEL = {"d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 16, "architectures": ["FunnelModel"]}
DECODERS = ("gpt2", "llama", "mamba")


@pytest.fixture
def saved(tmp_path):
    def save(family, settings):
        """A decoder's tokenizer adds no token of its own, and has none for padding."""
        words = {word: number for number, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *PHRASES[-1].split()])}
        tokenizer = transformers.BertTokenizer(vocab=words)
        if family in DECODERS:
            tokenizer.backend_tokenizer.post_processor = None
            tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer.backend_tokenizer)
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, **{"vocab_size": 16} | settings)
        transformers.AutoModel.from_config(config).save_pretrained(tmp_path / family)
        tokenizer.save_pretrained(tmp_path / family)
        return str(tmp_path / family)

    return save


@pytest.mark.parametrize("family", FAMILIES)
def test_it_encodes_any_phrase_learns_and_is_saved(saved, tmp_path, family):
    encoder = load_encoder(source := saved(family, FAMILIES[family]))
    before = torch.tensor(encoder.embed(PHRASES))
    alone = torch.cat([torch.tensor(encoder.embed([each])) for each in PHRASES])
    torch.testing.assert_close(alone, before, atol=1e-4, rtol=0)
    for rank in (2, 0):
        tuned = Tuned(source, True, Tuning(1e-2, 1, 1, 1, rank))
        tuned.update((torch.cat(tuned(PHRASES)) - 1)[:, 0].square().sum(), clip=5)
        tuned.encoder.quick = False
        assert (torch.cat(tuned(PHRASES)) - before).abs().max() > 2e-3
    tuned.encoder.save(tmp_path / "tuned")
    with torch.no_grad():
        torch.testing.assert_close(LanguageModel(str(tmp_path / "tuned"))(PHRASES), tuned.encoder(PHRASES))


@pytest.mark.parametrize(
    ("family", "settings", "message"),
    [
        ("vit", BERT | {"image_size": 16}, "does not read text"),
        ("bert", BERT | {"vocab_size": 5}, "more tokens than it has vectors"),
        ("funnel", FUNNEL, "gives no vector for each token"),
    ],
)
def test_a_model_that_could_not_go_all_the_way_is_refused_at_once(saved, family, settings, message):
    with pytest.raises(UnseenError, match=message):
        load_encoder(saved(family, settings))


def test_missing_weights_are_not_made_up_and_new_ones_are_another_model(saved, tmp_path):
    before = revision(source := saved("bert", BERT))
    config = (tmp_path / "bert/config.json").read_text()
    assert revision(saved("bert", BERT | {"initializer_range": 0.1})) != before
    (tmp_path / "bert/config.json").write_text(config)
    assert revision(source) != before
    (tmp_path / "bert/config.json").write_text(config.replace('"num_hidden_layers": 1', '"num_hidden_layers": 2'))
    with pytest.raises(UnseenError, match=r"no weights for encoder\.layer\.1"):
        load_encoder(source)
