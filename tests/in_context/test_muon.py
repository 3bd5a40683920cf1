import torch

from unseen.in_context.muon import Muon


def test_muon_takes_pytorchs_step_for_each_part_of_a_weight():
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(torch.zeros(shape)) for shape in ((48, 16), (32, 16), (16, 32))]
    theirs = [torch.nn.Parameter(torch.zeros(shape)) for shape in (*[(16, 16)] * 3, (32, 16), (16, 32))]
    muon = Muon([{"params": ours[:1], "parts": 3, "lr": 0.1}, {"params": ours[1:], "lr": 0.1}])
    peer = torch.optim.Muon(theirs, lr=0.1, weight_decay=0)
    for _ in range(3):
        for each in theirs:
            each.grad = torch.randn_like(each)
        ours[0].grad, ours[1].grad, ours[2].grad = (
            torch.cat([e.grad for e in theirs[:3]]),
            theirs[3].grad,
            theirs[4].grad,
        )
        muon.step()
        peer.step()
    for one, other in zip([*ours[0].chunk(3), *ours[1:]], theirs, strict=True):
        assert (one - other).norm() < 0.05 * other.norm()  # PyTorch's is in bfloat16.
