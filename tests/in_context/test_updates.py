"""However an update is shared out, and in whatever precision, it is the same update."""

import copy
import functools
import json
import threading
import time
from dataclasses import replace

import psutil
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save

from unseen.errors import UnseenError
from unseen.in_context.batches import Shard, batches_of, by_length
from unseen.in_context.checkpoints import build_model, read_config
from unseen.in_context.steps import Steps
from unseen.in_context.training import TrainingRun, train
from unseen.in_context.updates import Muon, Updater
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Compute, Executor
from unseen.pipeline.jobs import Job, working


@pytest.fixture(scope="module")
def sequences(dataset):
    return [[dataset[i] for i in numbers] for numbers in ((0, 1), (3, 4, 6, 7, 9, 10, 15, 16), (12, 14))]


def gradient(model):
    return torch.cat([each.grad.flatten() for each in model.parameters()])


@pytest.mark.parametrize(("tokens", "passes"), [(0, 2), (1, 3)])
def test_an_update_in_parts_has_the_loss_and_gradient_of_the_whole_batch(model, sequences, tokens, passes):
    split, plain = (copy.deepcopy(model).requires_grad_() for _ in range(2))
    split.vary = lambda steps, noise: model.vary(steps, torch.ones_like(noise))  # No wall is dropped.
    micro_batches, whole = batches_of(split, sequences, shard=Shard(tokens=tokens)), Steps.of_sequences(sequences)
    assert ([len(part) for part in by_length(sequences, model.short)], len(micro_batches)) == ([1, 2], passes)
    loss, _ = Updater(split).learn(micro_batches, 0.0)
    scored = whole.query if model.learns_from_query_only else whole.valid
    expected = torch.nn.functional.cross_entropy(plain(whole)[scored], whole.label[scored])
    expected.backward()
    torch.nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
    assert loss == pytest.approx(expected.item(), abs=1e-5)
    torch.testing.assert_close(gradient(split), gradient(plain), atol=1e-5, rtol=1e-3)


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


def test_bfloat16_gives_nearly_the_gradient_of_float32(model, sequences):
    gradients = []
    for precision in ("float32", "bfloat16"):
        with working(Compute(precision=precision)):
            Updater(copied := copy.deepcopy(model).requires_grad_()).learn(batches_of(model, sequences[:1]), 0.0)
        gradients.append(gradient(copied))
    assert not torch.equal(*gradients)
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98


def test_a_model_makes_its_tensors_where_its_input_is(model, sequences):
    """A tensor that is made without a device lands on the wrong one here, as it would beside a GPU."""
    (part,) = batches_of(model, sequences[:1])
    expected = model(part.steps, None, part.wanted)
    with torch.device("meta"):
        assert torch.equal(model(part.steps, None, part.wanted), expected)


def test_loaders_change_no_weight(smoke, dataset, tmp_path):
    for loaders in (0, 2):
        with working(Compute(loaders=loaders)):
            train(TrainingRun("unseen", smoke.headline.unseen, False, 0, (dataset.path,)), tmp_path / str(loaders))
    assert (tmp_path / "0/model.safetensors").read_bytes() == (tmp_path / "2/model.safetensors").read_bytes()


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_a_clear_error(model):
    with working(Compute(device="cuda")), pytest.raises(UnseenError, match=r"compute\.device is cuda"):
        Updater(model)


@pytest.mark.slow
def test_a_killed_rank_fails_the_run_and_two_ranks_resume_to_the_weights_of_one(smoke, dataset, stalled, tmp_path):
    sizes = {"paper": {"steps": 40, "batch": 3}, "unseen": {"batch": 3}, "transformer": {"batch": 3}}
    # Three sequences do not split evenly.
    runs = {
        n: TrainingRun(n, replace(getattr(smoke.headline, n), **sizes[n]), False, 0, (dataset.path,)) for n in sizes
    }
    jobs = [Job(functools.partial(train, run, tmp_path / name, 0), needs="ranks") for name, run in runs.items()]
    executor, ranks = Executor(compute=Compute(ranks=2), folder=tmp_path / "jobs"), []

    def kill_a_rank():
        while not list(tmp_path.glob(".paper.*.resume")):
            time.sleep(0.005)
        ranks.extend(p for p in psutil.Process().children(recursive=True) if "--multiprocessing-fork" in p.cmdline())
        ranks[-1].kill()

    threading.Thread(target=kill_a_rank, daemon=True).start()
    with stalled(tmp_path / "paper"), pytest.raises(UnseenError, match="a rank died"):
        run_jobs("train", jobs, executor)
    assert [rank.is_running() for rank in ranks] == [False, False]
    assert not (tmp_path / "paper").exists()

    (state,) = tmp_path.glob(".paper.*.resume")
    state.write_bytes(marked(state))
    run_jobs("train", jobs, executor)
    for name, run in runs.items():
        train(run, tmp_path / "alone")
        alone, together = (read_config(tmp_path / each) for each in ("alone", name))
        assert (alone["origin"]["compute"]["ranks"], together["origin"]["compute"]["ranks"]) == (1, 2)
        assert together["log"]["loss"] == pytest.approx(alone["log"]["loss"], abs=1e-3)
        assert together["log"]["redrawn"] - alone["log"]["redrawn"] == (1000 if name == "paper" else 0)
        one, two = (load_file(tmp_path / each / "model.safetensors") for each in ("alone", name))
        torch.testing.assert_close(two, one, atol=1e-3, rtol=0)


def marked(state):
    """The state with 1,000 more in a tally that changes no weight, which shows that a run went on from it."""
    with safe_open(state, "pt") as file:
        history, redrawn, validated = json.loads(file.metadata()["progress"])
    return save(load_file(state), {"progress": json.dumps([history, redrawn + 1000, validated])})


@pytest.mark.slow
def test_new_lengths_and_earlier_models_cause_no_new_compilation(smoke, dataset, monkeypatch):
    from torch._dynamo.testing import CompileCounter

    counter, build = CompileCounter(), torch.nn.Module.compile
    monkeypatch.setattr(torch.nn.Module, "compile", lambda self, **options: build(self, backend=counter, **options))
    with working(Compute(compile=True)), torch._dynamo.config.patch(recompile_limit=2):
        for done, heads in enumerate((1, 2), 1):
            updater = Updater(model := build_model(replace(smoke.headline.paper, layers=3, heads=heads)))
            for first in range(0, 30, 3):
                updater.learn(batches_of(model, [[dataset[first]], [dataset[first + 1]]]), 0.0)
            assert counter.frame_count == 2 * done  # The last block, and the others.
