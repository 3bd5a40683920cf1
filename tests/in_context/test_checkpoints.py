import json

import pytest
import torch
from safetensors.torch import save_file

from unseen.errors import UnseenError
from unseen.in_context.checkpoints import VERSION, build_model, read_config, save_checkpoint
from unseen.in_context.steps import Steps
from unseen.registry import trained_model


def test_a_checkpoint_restores_the_model_and_bad_ones_are_refused_by_name(model, dataset, tmp_path):
    path, steps = tmp_path / "model", Steps.of_sequences([[dataset[0], dataset[1]]])
    save_checkpoint(path, "mine", model, {}, {})
    torch.testing.assert_close(trained_model(path).load()(steps), model(steps))
    config = read_config(path)
    torch.save(model.state_dict(), path / "model.safetensors")
    for change, message in [
        ({}, r"model\.safetensors is missing or damaged"),
        ({"version": VERSION + 1}, f"format version {VERSION + 1}"),
        ({"architecture": "other"}, "does not describe a known model"),
        ({"agent": "=1+1"}, "an agent's name"),
    ]:
        (path / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(UnseenError, match=message):
            trained_model(path).load()


@pytest.mark.parametrize(
    ("version", "spoil", "message"),
    [
        (VERSION, lambda each: each + 1e-3, "its checksum"),
        (1, lambda each: each * 0, "its weights are zero"),
        (1, lambda each: each * float("nan"), "not numbers"),
    ],
)
def test_spoiled_weights_are_refused(smoke, tmp_path, version, spoil, message):
    save_checkpoint(path := tmp_path / "model", "mine", model := build_model(smoke.headline.transformer), {}, {})
    (path / "config.json").write_text(json.dumps(read_config(path) | {"version": version}))
    save_file({name: spoil(each) for name, each in model.state_dict().items()}, path / "model.safetensors")
    with pytest.raises(UnseenError, match=message):
        trained_model(path).load()
