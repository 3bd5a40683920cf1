"""The retriever's training sequences and its play, in the real games."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import unseen
from unseen.errors import UnseenError
from unseen.extras.retriever.scripts import SCRIPTS
from unseen.in_context.agents import Context
from unseen.in_context.batches import Batches
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset, TrainingSet
from unseen.in_context.decoding import agent_of
from unseen.in_context.demonstrations import demonstrations_for, record
from unseen.in_context.episodes import PAD
from unseen.in_context.play import score
from unseen.in_context.procgen.task import ProcgenTask
from unseen.in_context.steps import Steps
from unseen.in_context.training import TrainingRun
from unseen.registry import trained_model

JUMPER = ProcgenTask("procgen-jumper")


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    games = tuple(ProcgenTask(f"procgen-{game}", step_limit=60) for game in ("maze", "miner"))
    Collection(games, range(1, 6), 3, 0, 0.2).write(out := tmp_path_factory.mktemp("pixels") / "data", "key")
    return Dataset(out)


@pytest.fixture(scope="module")
def shown():
    return demonstrations_for(JUMPER, range(1_000_000, 1_000_005), 2, 0.0, 0)


def run_of(smoke, frames, **changes):
    return TrainingRun("unseen", replace(smoke.procgen.unseen, **changes), 0, TrainingSet((frames.path,)))


@pytest.mark.parametrize(("burstiness", "lengths"), [(1.0, {2, 3}), (0.0, {1})])
def test_a_sequence_has_different_episodes_of_one_level(smoke, frames, burstiness, lengths):
    drawn = list(run_of(smoke, frames, episodes_per_sequence=3, burstiness=burstiness, steps=10).sequences(10))
    assert {len({(each.task, each.level) for each in sequence}) for sequence in drawn} == {1}
    assert set(map(len, drawn)) == lengths
    assert all(len(set(sequence)) == len(sequence) for sequence in drawn)


def test_at_most_32_steps_of_the_last_episode_are_scored(smoke, frames):
    batches, lengths = Batches(run_of(smoke, frames).sampler(), 0), []
    for batch in (each for step in range(5) for each in batches[step][0]):
        lengths += (played := batch.steps.query.sum(1)).tolist()
        assert torch.equal((batch.labels != PAD).sum(1), played.clamp(max=32))
    assert min(lengths) < 32 < max(lengths)


def test_without_stickiness_retrieval_wins_as_its_demonstration_did(shown):
    rows = score(SCRIPTS["retrieval"].agent(), JUMPER, shown, 1, 0.0, 0, 200)
    assert [row["return"] for row in rows] == [10] * len(shown)


@pytest.mark.parametrize("shots", [0, 2])
def test_play_step_by_step_gives_the_scores_of_training(smoke, frames, shots):
    torch.manual_seed(0)
    model, (*context, played) = smoke.procgen.unseen.build().eval(), [frames[number] for number in range(shots + 1)]
    with (task := ProcgenTask(played.task)).make(0.0) as env:
        (agent := agent_of(model)).start([Context(task, context, np.random.default_rng(0), env)])
    stepwise = [agent.logits({0: frame})[0] for frame in played.steps["frame"]]
    whole = model(Steps.of_sequences([[*context, played]]))[0, -len(played) :]
    assert torch.allclose(torch.stack(stepwise), whole, atol=2e-3)


def test_it_learns_on_two_games_to_follow_a_third_and_refuses_minihack(smoke, frames, shown, tmp_path):
    run_of(smoke, frames, steps=40, temperature=0.0).write(tmp_path / "mine", "key")
    agent, alone = trained_model(tmp_path / "mine").agent(), {level: [] for level in shown}
    solved = [sum(row["success"] for row in score(agent, JUMPER, given, 1, 0.0, 0, 100)) for given in (alone, shown)]
    assert solved[0] < 4 <= solved[1]
    with pytest.raises(UnseenError, match=r"reads `frame`.* MiniHack-MazeWalk-9x9-v0 does not have"):
        unseen.evaluate(tmp_path / "mine", "MiniHack-MazeWalk-9x9-v0", range(1))


@pytest.mark.parametrize(
    ("version", "shots", "expected"),
    [
        (1, 0, [-4.0548, -2.5655, -3.1967, -3.6831]),
        (1, 1, [-2.5312, -3.3842, -1.2899, -0.4916]),
        (2, 0, [-3.3414, -2.8703, -2.7258, -2.4829]),
        (2, 1, [-3.3972, -2.065, -1.5194, -0.476]),
    ],
)
def test_a_stored_checkpoint_gives_the_logits_that_it_gave(root, version, shots, expected):
    model = trained_model(root / f"tests/samples/version-{version}/retrieving").load()
    with (task := ProcgenTask("procgen-maze")).make(0.0) as env:
        steps = Steps.of_sequences([[record(task, env, 1, 0)] * (shots + 1)])
    assert model(steps)[steps.query][7, [1, 3, 5, 7]].tolist() == pytest.approx(expected, abs=1e-3)
