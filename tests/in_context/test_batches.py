"""However an update is shared out, and in whatever precision, it is the same update."""

import copy
import json
import threading
import time
from dataclasses import replace

import psutil
import pytest
import torch
from local_runs import AlwaysSaving, perform, training_run
from safetensors import safe_open
from safetensors.torch import load_file, save

from unseen.errors import UnseenError
from unseen.in_context.batches import Batches, by_length, micro_batches
from unseen.in_context.checkpoints import build_model, read_config
from unseen.in_context.scheduling import train_all
from unseen.in_context.steps import Steps
from unseen.in_context.training import Trainer
from unseen.pipeline.executor.settings import Compute, Executor
from unseen.pipeline.jobs import working


@pytest.fixture(scope="module")
def sequences(dataset):
    return [[dataset[i] for i in numbers] for numbers in ((0, 1), (3, 4, 6, 7, 9, 10, 15, 16), (12, 14))]


def gradient(model):
    return torch.cat([each.grad.flatten() for each in model.parameters()])


@pytest.mark.parametrize(("tokens", "passes"), [(0, 2), (1, 3)])
def test_an_update_in_parts_has_the_loss_and_gradient_of_the_whole_batch(model, sequences, tokens, passes):
    split, plain = (copy.deepcopy(model).requires_grad_() for _ in range(2))
    parts, whole = micro_batches(split, sequences, tokens), Steps.of_sequences(sequences)
    assert ([len(part) for part in by_length(sequences, model.short)], len(parts)) == ([1, 2], passes)
    loss, _ = Trainer(split).update(parts, 0.0)
    scored = whole.query if model.scores_last_episode else whole.valid
    expected = torch.nn.functional.cross_entropy(plain(whole)[scored], whole.label[scored])
    expected.backward()
    torch.nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
    assert loss == pytest.approx(expected.item(), abs=1e-5)
    torch.testing.assert_close(gradient(split), gradient(plain), atol=1e-5, rtol=1e-3)


def test_bfloat16_gives_nearly_the_gradient_of_float32(model, sequences):
    gradients = []
    for precision in ("float32", "bfloat16"):
        with working(Compute(precision=precision)):
            Trainer(copied := copy.deepcopy(model).requires_grad_()).update(micro_batches(model, sequences[:1]), 0.0)
        gradients.append(gradient(copied))
    assert not torch.equal(*gradients)
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98


def test_a_model_makes_its_tensors_where_its_input_is(model, sequences):
    """A tensor that is made without a device lands on the wrong one here, as it would beside a GPU."""
    (part,) = micro_batches(model, sequences[:1])
    expected = model(part.steps, None, part.wanted)
    with torch.device("meta"):
        assert torch.equal(model(part.steps, None, part.wanted), expected)


def test_each_rank_reads_and_augments_only_its_own_share_and_together_they_have_the_whole_batch(smoke, dataset):
    def prepared(rank, ranks):
        sampler, calls = training_run(replace(smoke.headline.transformer, batch=7), dataset).sampler(), []
        read, augment = sampler.read, sampler.augment
        sampler.read = lambda draw: calls.append("read") or read(draw)
        sampler.augment = lambda *arguments: calls.append("augment") or augment(*arguments)
        parts, _ = Batches(sampler, 0, rank, ranks)[2]
        rows = [
            [field[row, valid].flatten().tolist() for field in (steps.state["glyphs"], steps.action, steps.label)]
            for steps in (part.steps for part in parts)
            for row, valid in enumerate(steps.valid)
        ]
        assert calls == ["read", "augment"] * len(rows)
        return rows

    shares = [prepared(rank, 3) for rank in range(3)]
    assert list(map(len, shares)) == [3, 2, 2]
    assert sorted(row for share in shares for row in share) == sorted(prepared(0, 1))
    with pytest.raises(UnseenError, match="a batch of 7 cannot feed 8 ranks"):
        prepared(0, 8)


def test_loaders_change_no_weight(smoke, dataset, tmp_path):
    for loaders in (0, 2):
        with working(Compute(loaders=loaders)):
            perform(training_run(smoke.headline.transformer, dataset), tmp_path / str(loaders))
    assert (tmp_path / "0/model.safetensors").read_bytes() == (tmp_path / "2/model.safetensors").read_bytes()


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_a_clear_error(model):
    with working(Compute(device="cuda")), pytest.raises(UnseenError, match=r"compute\.device is cuda"):
        Trainer(model)


@pytest.mark.slow
def test_a_killed_rank_fails_the_run_and_two_ranks_resume_to_the_weights_of_one(smoke, dataset, stalled, tmp_path):
    sizes = {"paper": {"batch": 3}, "transformer": {"batch": 3}}
    # Three sequences do not split evenly.
    runs = {
        tmp_path / name: training_run(replace(getattr(smoke.headline, name), **sizes[name]), dataset, kind=AlwaysSaving)
        for name in sizes
    }
    executor, ranks = Executor(compute=Compute(ranks=2), folder=tmp_path / "jobs"), []

    def kill_a_rank():
        while not list(tmp_path.glob(".paper.*.resume")):
            time.sleep(0.005)
        ranks.extend(p for p in psutil.Process().children(recursive=True) if "--multiprocessing-fork" in p.cmdline())
        max(ranks, key=lambda rank: (rank.create_time(), rank.pid)).kill()

    threading.Thread(target=kill_a_rank, daemon=True).start()
    with stalled(tmp_path / "paper"), pytest.raises(UnseenError, match="a rank died"):
        train_all("train", runs, executor)
    assert [rank.is_running() for rank in ranks] == [False, False]
    assert not (tmp_path / "paper").exists()

    (state,) = tmp_path.glob(".paper.*.resume")
    state.write_bytes(marked(state))
    train_all("train", runs, executor)
    for name, run in zip(sizes, runs.values(), strict=True):
        perform(run, tmp_path / "alone")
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
            trainer = Trainer(model := build_model(replace(smoke.headline.paper, layers=3, heads=heads)))
            for first in range(0, 30, 3):
                trainer.update(micro_batches(model, [[dataset[first]], [dataset[first + 1]]]), 0.0)
            assert counter.frame_count == 2 * done  # The last block, and the others.
