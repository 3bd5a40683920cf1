from dataclasses import replace

import numpy as np
import pytest
import torch
from local_runs import training_run

import unseen
from unseen.errors import UnseenError
from unseen.in_context.agents import BASELINES, Context, nearest
from unseen.in_context.checkpoints import build_model, save_checkpoint
from unseen.in_context.decoding import DecodingAgent
from unseen.in_context.demonstrations import demonstrations_for, relive
from unseen.in_context.episodes import digits
from unseen.in_context.play import score
from unseen.in_context.procgen.encoders import with_recoloured_frames
from unseen.in_context.procgen.projection import project
from unseen.in_context.procgen.study import check_procgen
from unseen.in_context.procgen.task import ProcgenTask
from unseen.in_context.sequences import excerpted
from unseen.in_context.steps import Steps

JUMPER = ProcgenTask("procgen-jumper")


@pytest.fixture(scope="module")
def projected(smoke):
    return build_model(smoke.procgen.transformer).prepared


@pytest.fixture(scope="module")
def shown():
    return demonstrations_for(JUMPER, range(1_000_000, 1_000_005), 2, 0.0, 0)


@pytest.mark.parametrize(("game", "least"), [("ninja", 10), ("climber", 11), ("miner", 13), ("plunder", 3)])
def test_the_planner_scores(game, least):
    task = ProcgenTask(f"procgen-{game}")
    (row,) = score(BASELINES["expert"].agent(), task, {1_000_003: []}, 1, 0.1, 0, 250)
    assert row["return"] >= least


def test_stored_frames_are_mapped_and_are_those_at_which_actions_were_chosen(frames):
    stored = frames[len(frames) - 1]
    again = relive(
        ProcgenTask(stored.task), stored.level, digits(stored.steps["executed"]), digits(stored.steps["action"])
    )
    assert isinstance(frames.arrays["frame"].base, np.memmap)
    assert all(np.array_equal(stored.steps[name], again.steps[name]) for name in stored.steps)
    assert frames.index["length"].max() <= 60


@pytest.mark.parametrize("agent", ["hashmap", "nearest"])
def test_without_stickiness_a_lookup_wins_as_its_demonstration_did(shown, agent):
    rows = score(BASELINES[agent].agent(), JUMPER, shown, 1, 0.0, 0, 200)
    assert [row["return"] for row in rows] == [10] * len(shown)


def test_nearest_agrees_with_comparing_every_pixel(frames):
    demonstration, other = frames[len(frames) - 1], frames[len(frames) - 2]
    for frame in other.steps["frame"]:
        gaps = np.square(demonstration.steps["frame"].astype(int) - frame).sum((1, 2, 3))
        player = nearest(Context(JUMPER, [demonstration], np.random.default_rng(0), None))
        assert player(frame) in demonstration.steps["action"][gaps == gaps.min()]


@pytest.mark.parametrize("name", ["transformer", "paper"])
@pytest.mark.parametrize("shots", [0, 2])
def test_play_step_by_step_gives_the_scores_of_training(smoke, frames, name, shots):
    torch.manual_seed(0)
    model, (*context, played) = build_model(getattr(smoke.procgen, name)).eval(), [frames[n] for n in range(shots + 1)]
    agent, stepwise = DecodingAgent(model), []
    agent.start([Context(JUMPER, context, np.random.default_rng(0), None)])
    for frame, action in zip(played.steps["frame"], played.steps["action"], strict=True):
        stepwise.append(agent.logits({0: frame}, {})[0])
        agent._previous = [int(action)]
    sequence = [model.prepared(each) for each in (*context, played)]
    whole = model(Steps.of_sequences([sequence]))[0, -len(played) :]
    assert torch.allclose(torch.stack(stepwise), whole, atol=2e-3)


def test_a_projection_is_linear_and_keeps_near_frames_near(frames, projected):
    seen = np.concatenate([frames[n].steps["frame"][:10] for n in range(0, len(frames), 3)])
    features, pixels = project(seen).reshape(len(seen), -1), seen.reshape(len(seen), -1).astype(np.float32)
    gaps = [np.linalg.norm(each - each[0], axis=1) for each in (features, pixels)]
    assert np.corrcoef(*gaps)[0, 1] > 0.8
    assert np.array_equal(project(seen[..., ::-1].copy()), project(seen)[:, ::-1])
    assert not projected(frames[0]).steps["projection"][0].any()


def test_recolouring_changes_the_frames_and_no_distance_between_them(frames, projected):
    sequence = [projected(frames[n]) for n in (0, 1)]
    turned = with_recoloured_frames(sequence, np.random.default_rng(0))
    before, after = (
        np.concatenate([each.steps["projection"] for each in both]).reshape(-1, 384) for both in (sequence, turned)
    )
    assert not np.allclose(before, after, rtol=0.1)
    np.testing.assert_allclose(after @ after.T, before @ before.T, atol=1e-4 * np.square(before).sum(1).max())


def test_an_excerpt_shows_the_same_times_of_each_episode(frames):
    longest, random = frames[int(frames.index["length"].argmax())], np.random.default_rng(0)
    timed = replace(longest, steps=longest.steps | {"reward": np.arange(len(longest))})
    times = [[each.steps["reward"].tolist() for each in excerpted([timed, timed], 5, random)] for _ in range(400)]
    assert all(first == second == list(range(first[0], first[0] + 5)) for first, second in times)
    assert {first[0] for first, _ in times} == set(range(len(longest) - 4))


def test_only_a_replay_is_scrambled_and_its_demonstration_tells_every_label(smoke, frames):
    settings = replace(smoke.procgen.transformer, excerpt=0, permuted_actions=0.0, recoloured_frames=0.0)
    augment = training_run(settings, frames).sampler().augment
    first, second, random = frames[len(frames) - 1], frames[len(frames) - 2], np.random.default_rng(0)
    shown, played = augment([first, first], 0, random)
    assert np.array_equal(shown.steps["action"], played.steps["label"])
    assert (played.steps["label"] == first.steps["label"]).mean() < 0.5
    assert np.array_equal(augment([first, second], 0, random)[1].steps["label"], second.steps["label"])


def test_the_plain_transformer_trains_on_projections_of_one_level(smoke, frames):
    for sequence in training_run(smoke.procgen.transformer, frames).sampler().batch(0, 0):
        assert len({(each.task, each.level) for each in sequence}) == 1
        assert all("frame" not in each.steps and each.steps["projection"].shape[1:] == (3, 128) for each in sequence)


@pytest.mark.parametrize(
    ("task", "message"), [("procgen-maze", "not unseen"), ("MiniHack-Room-5x5-v0", "unknown task .* of Procgen")]
)
def test_a_test_game_must_be_a_new_game_of_procgen(smoke, task, message):
    with pytest.raises(UnseenError, match=message):
        check_procgen(replace(smoke.procgen, evaluation=replace(smoke.procgen.evaluation, tasks=(task,))))


def test_a_model_refuses_a_game_and_a_dataset_whose_states_it_cannot_read(smoke, dataset, tmp_path):
    save_checkpoint(tmp_path / "mine", "mine", build_model(smoke.procgen.transformer), {}, {})
    with pytest.raises(UnseenError, match=r"reads `frame`.* which MiniHack-MazeWalk-9x9-v0 does not have"):
        unseen.evaluate(tmp_path / "mine", "MiniHack-MazeWalk-9x9-v0", [0])
    with pytest.raises(UnseenError, match=r"reads `frame`.* does not have"):
        training_run(smoke.procgen.transformer, dataset).sampler()
