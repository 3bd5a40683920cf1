"""The shipped checkpoints play with no training, and give way to the workspace's own."""

import shutil

import pytest

import unseen
from unseen.config.loading import load_params
from unseen.errors import UnseenError
from unseen.files import content_key, files_in
from unseen.registry import SHIPPED_FOLDER, checkpoint_for, ship, trained_model

HEADLINE = ("transformer", "transformer_single", "unseen", "unseen_single")


@pytest.fixture
def workspace(root, tmp_path, monkeypatch):
    shutil.copy(root / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_they_have_the_laptop_settings_and_take_little_room(root):
    params = load_params(root / "params.yaml", "laptop")
    assert sorted(path.name for path in SHIPPED_FOLDER.iterdir()) == sorted([*HEADLINE, "rules_transformer"])
    for name in HEADLINE:
        expected = getattr(params.headline, name.removesuffix("_single"))
        assert trained_model(SHIPPED_FOLDER / name).load().settings == expected
    assert trained_model(SHIPPED_FOLDER / "rules_transformer").load().settings == params.rules.transformer
    assert sum(path.stat().st_size for name in HEADLINE for path in files_in(SHIPPED_FOLDER / name)) <= 2_000_000
    assert sum(path.stat().st_size for path in files_in(SHIPPED_FOLDER / "rules_transformer")) <= 1_500_000


def test_outside_a_workspace_the_transformer_follows_a_demonstration(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    played = unseen.evaluate("transformer", "MiniHack-Labyrinth-Small-v0", range(1), shots=[0, 1], episodes=2, seed=3)
    assert played.groupby("shots")["success"].mean().to_dict() == {0: 0, 1: 1}
    assert "the shipped transformer, which was trained with seed 0" in capsys.readouterr().err
    with pytest.raises(UnseenError, match="dvc repro procgen_train"):
        unseen.evaluate("transformer", "procgen-maze", range(1))


def test_a_trained_checkpoint_takes_the_place_of_the_shipped_one(workspace):
    assert (
        checkpoint_for("MiniHack", "transformer", 2)
        == checkpoint_for("MiniHack", "transformer")
        == SHIPPED_FOLDER / "transformer"
    )
    own = shutil.copytree(SHIPPED_FOLDER / "transformer", workspace / "artifacts/train/transformer/seed-2")
    assert checkpoint_for("MiniHack", "transformer", 2) == checkpoint_for("MiniHack", "transformer") == own
    assert checkpoint_for("MiniHack", "unseen") == SHIPPED_FOLDER / "unseen"
    with pytest.raises(UnseenError, match=r"Add `paper` to headline\.also_trained"):
        checkpoint_for("MiniHack", "paper")


def test_shipping_copies_the_bytes_and_refuses_other_settings(workspace):
    with pytest.raises(UnseenError, match="no model that ships is trained here"):
        ship(out := workspace / "out")
    shutil.copytree(SHIPPED_FOLDER / "rules_transformer", workspace / "artifacts/rules/train/transformer/seed-0")
    ship(out)
    assert [path.name for path in out.iterdir()] == ["rules_transformer"]
    for name in HEADLINE:
        shutil.copytree(SHIPPED_FOLDER / name, workspace / "artifacts/train" / name / "seed-0")
    ship(out)
    params = workspace / "params.yaml"
    assert content_key(out) == content_key(SHIPPED_FOLDER)
    params.write_text(params.read_text().replace("profile: laptop", "profile: smoke", 1))
    with pytest.raises(UnseenError, match="other settings"):
        ship(out)
    assert content_key(out) == content_key(SHIPPED_FOLDER)
