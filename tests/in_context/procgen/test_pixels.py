from dataclasses import replace

import numpy as np
import pytest
import torch

from unseen.errors import UnseenError
from unseen.in_context.agents import Context
from unseen.in_context.batches import Batches
from unseen.in_context.checkpoints import build_model
from unseen.in_context.collection import Collection, collect
from unseen.in_context.decoding import ModelAgent
from unseen.in_context.demonstrations import relive
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.evaluation import digits, make_agent
from unseen.in_context.play import score
from unseen.in_context.steps import Steps
from unseen.in_context.procgen.agents import nearest_player
from unseen.in_context.procgen.study import check_procgen
from unseen.in_context.procgen.retrieving_agent import RetrieverAgent
from unseen.in_context.procgen.projection import project, projected
from unseen.in_context.sampler import Sampler, augmented, excerpted, with_recoloured_frames
from unseen.in_context.dataset import Mixture
from unseen.in_context.training import TrainingRun, train
from unseen.pipeline.executor.settings import Executor

JUMPER = "procgen-jumper"


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    plan = Collection(("procgen-maze", "procgen-miner"), (1, 6), 3, 0, 0.2, step_limit=60)
    return collect(plan, tmp_path_factory.mktemp("pixels") / "data", Executor(1))


@pytest.fixture(scope="module")
def shown():
    return demonstrations_for(JUMPER, range(1_000_000, 1_000_005), 2, 0.0, 0)


@pytest.mark.parametrize(("game", "least"), [("ninja", 10), ("climber", 11), ("miner", 13), ("plunder", 3)])
def test_the_planner_scores(game, least):
    task = f"procgen-{game}"
    (row,) = score(*make_agent("expert", task), task, {1_000_003: []}, 1, 0.1, 0, 250)
    assert row["return"] >= least


def test_stored_frames_are_mapped_and_are_those_at_which_actions_were_chosen(frames):
    stored = frames[len(frames) - 1]
    again = relive(stored.task, stored.level, digits(stored.steps["executed"]), digits(stored.steps["action"]))
    assert isinstance(frames.arrays["frame"].base, np.memmap)
    assert all(np.array_equal(stored.steps[name], again.steps[name]) for name in stored.steps)
    assert frames.index["length"].max() <= 60


def test_a_sequence_for_retrieval_has_one_level(frames):
    sampler, random = Sampler(Mixture([frames.path]), 3, 1.0, 100, layout="demonstrations"), np.random.default_rng(0)
    drawn = [sampler.draw(random) for _ in range(30)]
    assert {len({(each.task, each.level) for each in sequence}) for sequence in drawn} == {1}
    assert set(map(len, drawn)) == {2, 3}


@pytest.mark.parametrize("agent", ["hashmap", "nearest", "retrieval"])
def test_without_stickiness_a_lookup_wins_as_its_demonstration_did(shown, agent):
    rows = score(*make_agent(agent, JUMPER), JUMPER, shown, 1, 0.0, 0, 200)
    assert [row["return"] for row in rows] == [10] * len(shown)


def test_nearest_agrees_with_comparing_every_pixel(frames):
    demonstration, other = frames[len(frames) - 1], frames[len(frames) - 2]
    for frame in other.steps["frame"]:
        gaps = np.square(demonstration.steps["frame"].astype(int) - frame).sum((1, 2, 3))
        player = nearest_player(Context([demonstration], np.random.default_rng(0)))
        assert player({"frame": frame}) in demonstration.steps["action"][gaps == gaps.min()]


@pytest.mark.parametrize(
    ("name", "playing"), [("transformer", ModelAgent), ("paper", ModelAgent), ("unseen", RetrieverAgent)]
)
@pytest.mark.parametrize("shots", [0, 2])
def test_play_step_by_step_gives_the_scores_of_training(smoke, frames, name, playing, shots):
    torch.manual_seed(0)
    model, (*context, played) = build_model(getattr(smoke.procgen, name)).eval(), [frames[n] for n in range(shots + 1)]
    agent, stepwise = playing(model), []
    agent.start([Context(context, np.random.default_rng(0))])
    for frame, action in zip(played.steps["frame"], played.steps["action"], strict=True):
        stepwise.append(agent.logits({0: {"frame": frame}})[0])
        agent._previous = [int(action)]
    sequence = [projected(each) if name == "transformer" else each for each in (*context, played)]
    whole = model(Steps.of_sequences([sequence]))[0, -len(played) :]
    assert torch.allclose(torch.stack(stepwise), whole, atol=2e-3)


def test_a_projection_is_linear_and_keeps_near_frames_near(frames):
    seen = np.concatenate([frames[n].steps["frame"][:10] for n in range(0, len(frames), 3)])
    features, pixels = project(seen).reshape(len(seen), -1), seen.reshape(len(seen), -1).astype(np.float32)
    gaps = [np.linalg.norm(each - each[0], axis=1) for each in (features, pixels)]
    assert np.corrcoef(*gaps)[0, 1] > 0.8
    assert np.array_equal(project(seen[..., ::-1].copy()), project(seen)[:, ::-1])
    assert not projected(frames[0]).steps["projection"][0].any()


def test_recolouring_changes_the_frames_and_no_distance_between_them(frames):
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
    first, second, random = frames[len(frames) - 1], frames[len(frames) - 2], np.random.default_rng(0)
    shown, played = augmented([first, first], settings, 0, random)
    assert np.array_equal(shown.steps["action"], played.steps["label"])
    assert (played.steps["label"] == first.steps["label"]).mean() < 0.5
    assert np.array_equal(augmented([first, second], settings, 0, random)[1].steps["label"], second.steps["label"])


def test_the_plain_transformer_trains_on_projections_of_one_level(smoke, frames):
    batches = Batches(build_model(smoke.procgen.transformer), Mixture([frames.path]), False, 0)
    for sequence in batches.draw(0)[0]:
        assert len({(each.task, each.level) for each in sequence}) == 1
        assert all("frame" not in each.steps and each.steps["projection"].shape[1:] == (3, 128) for each in sequence)


def test_our_model_learns_on_two_games_to_follow_a_third_and_refuses_minihack(smoke, frames, shown, tmp_path):
    settings = replace(smoke.procgen.unseen, steps=40, temperature=0.0)
    train(TrainingRun("unseen", settings, False, 0, (frames.path,)), tmp_path / "mine")
    alone = {level: [] for level in shown}
    solved = [
        sum(row["success"] for row in score(*make_agent(tmp_path / "mine", JUMPER), JUMPER, given, 1, 0.0, 0, 100))
        for given in (alone, shown)
    ]
    assert solved[0] < 4 <= solved[1]
    with pytest.raises(UnseenError, match="reads pixels, so it cannot play MiniHack"):
        make_agent(tmp_path / "mine", "MiniHack-MazeWalk-9x9-v0")


@pytest.mark.parametrize(
    ("task", "message"), [("procgen-maze", "not unseen"), ("MiniHack-Room-5x5-v0", "not a task of Procgen")]
)
def test_a_test_game_must_be_a_new_game_of_procgen(smoke, task, message):
    with pytest.raises(UnseenError, match=message):
        check_procgen(replace(smoke.procgen, evaluation=replace(smoke.procgen.evaluation, tasks=(task,))))
