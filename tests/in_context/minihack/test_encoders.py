import pytest
import torch

from unseen.in_context.minihack.encoders import NetHackEncoder


@pytest.mark.parametrize("memo", [None, {}])
def test_encoding_each_view_once_gives_the_tokens_and_gradients_of_the_plain_network(memo):
    torch.manual_seed(0)
    encoder, which = NetHackEncoder(4, 16), torch.randint(11, (40,))
    glyphs, message = torch.randint(9, (11, 12, 12))[which], torch.randint(9, (3, 80), dtype=torch.uint8)[which % 3]
    status = torch.zeros(40, 27, dtype=torch.int32)
    parts = [
        encoder.view(encoder.glyph(glyphs).permute(0, 3, 1, 2)),
        encoder.status(torch.tensor([-2.0, -2, *[0] * 27])).expand(40, -1),
        encoder.message(encoder.character(message.int()).transpose(1, 2)),
    ]
    tokens = (
        encoder.join(torch.cat(parts, dim=1)),
        encoder({"glyphs": glyphs, "status": status, "message": message}, memo),
    )
    torch.testing.assert_close(*tokens)
    gradients = (torch.autograd.grad(each[:, 0].sum(), list(encoder.parameters())) for each in tokens)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
