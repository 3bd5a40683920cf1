"""That each benchmark compares like with like. Speeds themselves are not tested."""

from dataclasses import replace

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from unseen.analysis.benchmarks import judge
from unseen.diagnostics.bench_models import Peer, arithmetic, filled, rollout_rates, step_rates
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.model import Transformer
from unseen.in_context.steps import Steps


def test_with_our_weights_gpt2_gives_our_scores(smoke, dataset):
    settings = replace(smoke.headline.paper, layers=2)
    ours, peer = Transformer(settings).eval(), Peer(settings, settings.context).eval()
    peer.ours = ours
    peer.gpt2.wpe, peer.gpt2.ln_f = ours.position, ours.head[0]
    for mine, theirs in zip(ours.blocks, peer.gpt2.h, strict=True):
        layers = theirs.attn.c_attn, theirs.attn.c_proj, theirs.mlp.c_fc, theirs.mlp.c_proj
        for source, layer in zip((mine.qkv[1], mine.out, mine.mlp[1], mine.mlp[3]), layers, strict=True):
            layer.load_state_dict({"weight": source.weight.T, "bias": source.bias})
    batch = [[dataset[0], dataset[1]], [dataset[3]]]
    steps = Steps.of_sequences(batch)
    torch.testing.assert_close(ours(steps)[steps.valid], peer(steps)[steps.valid], atol=1e-3, rtol=0)
    assert min(step_rates(settings, [batch] * 2, 1)) > 0


def test_our_count_of_arithmetic_is_pytorchs(smoke, dataset):
    settings = replace(smoke.headline.paper, layers=3)
    steps = Steps.of_sequences([filled([dataset[0]], 100)])
    with FlopCounterMode(display=False) as counter:
        Transformer(settings)(steps).sum().backward()
    counted = sum(sum(counter.get_flop_counts()[f"Transformer.blocks.{n}"].values()) for n in range(3))
    assert counted == 200 * arithmetic(settings, length=0)  # PyTorch leaves out the CPU's fused attention.


def test_cached_batched_play_chooses_as_rereading_does(smoke):
    torch.manual_seed(0)
    model, task = (
        Transformer(replace(smoke.headline.paper, temperature=0.0)).eval(),
        MiniHackTask("MiniHack-MazeWalk-9x9-v0"),
    )
    *_, alike, kinds = rollout_rates(model, task, demonstrations_for(task, range(3), 1, 0.1, 0), 1, 10)
    assert (alike, kinds > 1) == (3, True)


@pytest.mark.parametrize(
    ("name", "ratio", "agrees", "expected"),
    [
        ("collect", 1.7, True, ("at least 1.7", "yes")),
        ("collect", 1.9, False, ("at least 1.7", "no")),
        ("collect_scaling", 0.9, True, ("at least 0.8", "yes")),
        ("memory_scaling", 1.3, True, ("at most 1.2", "no")),
        ("jericho_coverage_zork1", 0.98, True, ("at least 0.99", "no")),
        ("gpu_step", float("nan"), True, ("at least 1.2", "not run")),
        ("twc_engine", 5, True, ("none", "")),
    ],
)
def test_a_ratio_is_judged_by_its_own_target(name, ratio, agrees, expected):
    assert judge(name, ratio, agrees) == expected
