import pytest
import torch
import transformers

from unseen.text.batching import in_buckets, packed


@pytest.mark.parametrize("kind", ["bert", "albert", "roberta"])
def test_packed_phrases_get_the_vectors_that_they_get_alone(kind):
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2, "intermediate_size": 16}
    config = transformers.AutoConfig.for_model(kind, vocab_size=50, initializer_range=0.3, **shape)
    model = transformers.AutoModel.from_config(config).eval()
    ids = [torch.randint(3, 50, (length,)).tolist() for length in (1, 60, 7, 7, 30, 2, 19, 45)]
    alone = [model(torch.tensor([each])).last_hidden_state[0] for each in ids]
    for through in (packed, in_buckets):
        torch.testing.assert_close(through(model, ids, config.pad_token_id), alone, atol=1e-4, rtol=0)
