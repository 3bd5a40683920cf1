import torch

from unseen.in_context.minihack.encoders import NetHackEncoder


def test_folding_glyphs_into_the_kernel_changes_neither_the_sum_nor_its_gradient():
    encoder, glyphs = NetHackEncoder(8, 16), torch.randint(2359, 2364, (3, 12, 12), dtype=torch.int32)
    weights = [encoder.glyph.weight, *encoder.view[0].parameters()]
    folded, plain = encoder._first_convolution(glyphs), encoder.view[0](encoder.glyph(glyphs).permute(0, 3, 1, 2))
    torch.testing.assert_close(folded, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each.square().mean(), weights) for each in (folded, plain)))
