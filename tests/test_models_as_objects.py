"""`unseen.train` and `unseen.load_model`, and the `save` and `trace` of what they give."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from local_runs import perform
from torch import nn

import unseen
from unseen.errors import UnseenError
from unseen.in_context.dataset import Dataset, TrainingSet
from unseen.in_context.steps import Steps
from unseen.in_context.training import TrainingRun

TINY = {"width": 16, "batch": 2, "steps": 3}


class Place(nn.Module):
    def __init__(self, fields, width):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(fields["status"][1][0], width), nn.Tanh())

    def forward(self, states):
        return self.layers(states["status"].float() / 40)


class Mean(nn.Linear):
    def __init__(self, width):
        super().__init__(width, width)

    def forward(self, tokens):
        return super().forward(tokens.cumsum(1) / 10)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def trained(dataset):
    return unseen.train(str(dataset.path), **TINY)


@pytest.fixture
def model(trained):
    return copy.deepcopy(trained)


def logits(model, dataset):
    return model(Steps.of_sequences([[dataset[0], dataset[1]]]))[0].detach().numpy()


@pytest.mark.slow
def test_it_trains_as_a_stage_does_and_leaves_the_callers_generator_alone(dataset, trained):
    before = torch.get_rng_state()
    model = unseen.train(dataset.path, seed=1, **TINY)
    assert torch.equal(torch.get_rng_state(), before)
    run = TrainingRun("transformer", model.settings, 1, TrainingSet((dataset.path,)))
    np.testing.assert_array_equal(logits(unseen.load_model(perform(run, Path("run"))), dataset), logits(model, dataset))
    assert not np.allclose(logits(trained, dataset), logits(model, dataset))


@pytest.mark.slow
def test_a_model_can_be_built_changed_and_then_trained(dataset, trained):
    built = unseen.train(dataset.path, **TINY | {"steps": 0})
    first = logits(built, dataset)
    np.testing.assert_array_equal(logits(unseen.train(dataset.path, built, steps=3), dataset), logits(trained, dataset))
    np.testing.assert_array_equal(logits(built, dataset), first)
    built.blocks[0].mlp[2] = nn.ReLU()
    assert not np.allclose(logits(unseen.train(dataset.path, built, steps=3), dataset), logits(trained, dataset))
    with pytest.raises(UnseenError, match=r"can change only steps, .* not width"):
        unseen.train(dataset.path, built, width=32)


def test_edited_weights_are_saved_and_only_a_checkpoint_is_replaced(dataset, model):
    model.save("model")
    with torch.no_grad():
        model.head[1].bias += 1
    np.testing.assert_array_equal(logits(unseen.load_model(model.save("model")), dataset), logits(model, dataset))
    Path("model/notes.txt").write_text("mine")
    with pytest.raises(UnseenError, match="left as it is"):
        model.save("model")


@pytest.mark.parametrize("name", ["transformer", "unseen"])
def test_a_shipped_model_loads_by_name_and_is_saved_whole(dataset, name):
    shipped = unseen.load_model(name)
    np.testing.assert_array_equal(logits(unseen.load_model(shipped.save(name)), dataset), logits(shipped, dataset))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda model: model.blocks[0].mlp.__setitem__(2, nn.ReLU()), "blocks.0.mlp.2"),
        (lambda model: setattr(model.blocks[1].mlp[2], "approximate", "tanh"), "blocks.1.mlp.2.approximate"),
        (lambda model: setattr(model.head[0], "eps", 0.1), "head.0.eps"),
        (lambda model: model.head.append(nn.Tanh()), "head.2"),
        (lambda model: model.head.__setitem__(1, nn.Linear(16, 8, bias=False)), "head.1.bias"),
        (lambda model: model.head.register_forward_hook(lambda module, given, out: -out), "head._forward_hooks"),
        (lambda model: setattr(model.state, "forward", lambda *given: 0), "state.forward"),
        (lambda model: model.spans.reverse(), "spans"),
        (lambda model: model.head.double(), "head.0.weight"),
    ],
)
def test_a_changed_module_is_refused_by_name(model, change, named):
    change(model)
    with pytest.raises(UnseenError, match=f"`model.{named}` is not as its recipe builds it"):
        model.save("model")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("classes", [{"encoder": Place}, {"model": Mean}, {"encoder": Place, "model": Mean}])
@pytest.mark.slow
def test_a_users_classes_are_trained_and_are_needed_to_load(dataset, classes):
    model, built = (unseen.train(dataset.path, **TINY | classes | {"steps": steps}) for steps in (3, 0))
    own = [[each for each in one.modules() if type(each) in classes.values()] for one in (model, built)]
    assert len(own[0]) == len(classes)
    assert not any(torch.equal(next(a.parameters()), next(b.parameters())) for a, b in zip(*own, strict=True))
    loaded = unseen.load_model(model.save("model"), **classes)
    np.testing.assert_array_equal(logits(loaded, dataset), logits(model, dataset))
    np.testing.assert_allclose(loaded.trace([dataset[0], dataset[1]]).logits, logits(model, dataset), atol=1e-5)
    with pytest.raises(UnseenError, match=r"but not its code\. Give the class too"):
        unseen.load_model("model")


def test_a_class_with_other_modules_does_not_load(dataset):
    unseen.train(dataset.path, encoder=Place, steps=0).save("model")

    def build(self, fields, width):
        Place.__init__(self, fields, width)
        self.layers[1] = nn.ReLU()

    with pytest.raises(UnseenError, match=r"was saved with the encoder Place.*Tanh.*which is not Place.*ReLU"):
        unseen.load_model("model", encoder=type("Place", (Place,), {"__init__": build}))


@pytest.mark.parametrize("settings", [{}, {"recipe": "paper", "reward_tokens": True, "heads": 2, "dropout": 0.5}])
def test_a_trace_is_what_the_model_computes(dataset, settings):
    model, episodes = unseen.train(dataset.path, **TINY | settings | {"steps": 0}), [dataset[0], dataset[1]]
    trace, each = model.train().trace(episodes), model.tokens_per_step
    assert model.training
    np.testing.assert_allclose(trace.logits, logits(model.eval(), dataset), atol=1e-5)
    tokens = each * sum(map(len, episodes))
    assert (trace.attention.shape, trace.hidden.shape) == ((2, 2, tokens, tokens), (3, tokens, 16))
    first = trace.tokens(-1)[0]
    assert (first, trace.episode[first], trace.step[first]) == (each * len(episodes[0]) + each - 1, 1, 0)
    # The last layer has no bias of position, so its weights are the plain softmax.
    query, key, _ = model.blocks[1].qkv(torch.from_numpy(trace.hidden[1])).view(tokens, 3, 2, 8).permute(1, 2, 0, 3)
    scores = (query @ key.mT / 8**0.5).masked_fill(torch.ones(tokens, tokens).triu(1).bool(), -torch.inf)
    np.testing.assert_allclose(trace.attention[1], scores.softmax(2).detach(), atol=1e-6)
    assert np.count_nonzero(trace.attention[0, 0, -1]) == (tokens if settings else model.settings.window)


def test_playing_leaves_a_model_as_it_was_and_says_which_levels_it_has_seen(dataset, model, capsys):
    table = unseen.evaluate(model.train(), dataset.tasks[0], [0], episodes=1, step_limit=3)
    assert model.training and table[["agent", "steps"]].to_numpy().tolist() == [["transformer", 3]]
    assert "trained on levels 0:60" in capsys.readouterr().err


@pytest.mark.slow
def test_procgen_trains_by_its_own_recipe():
    data = unseen.collect("procgen-maze", [1, 2], "data", detour_episodes=1)
    assert Dataset(data).index["detours"].sum() == 2
    model = unseen.train(data, **TINY)
    assert model.settings.encoder == "projection" and unseen.load_model(model.save("model")).settings == model.settings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recipe": "transfomer"}, "Did you mean 'transformer'?"),
        ({"layer": 3}, "Did you mean 'layers'?"),
        ({"encoder": nn.Tanh()}, "not an instance"),
        ({"encoder": Mean}, "should be built from two arguments"),
        ({"recipe": "unseen", "model": Mean}, "takes no `encoder` or `model`"),
        ({"dataset": "absent"}, "absent is not a dataset"),
    ],
)
def test_a_bad_argument_is_named(dataset, settings, message):
    with pytest.raises(UnseenError) as raised:
        unseen.train(**{"dataset": dataset.path} | settings)
    assert message in str(raised.value)


def test_what_cannot_be_loaded_or_traced_is_named(dataset, model):
    with pytest.raises(UnseenError, match="Did you mean 'transformer'"):
        unseen.load_model("transfomer")
    with pytest.raises(UnseenError, match="a trace holds 2,048"):
        model.trace(dataset.path)
    with pytest.raises(UnseenError, match="this model reads `glyphs`"):
        model.trace([replace(dataset[0], steps={"action": dataset[0].steps["action"]})])
