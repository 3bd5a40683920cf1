from dataclasses import replace

import numpy as np
import pytest

from unseen.errors import UnseenError
from unseen.in_context.dataset import TrainingSet, write_dataset
from unseen.in_context.training import TrainingRun


@pytest.fixture
def sampler(smoke, dataset):
    """The paper's, with these switches, on the dataset or on other `paths`."""

    def build(episodes, burstiness, paths=(dataset.path,), levels=None, **switches):
        switches = {"episodes_per_sequence": episodes, "burstiness": burstiness, "context": 4000} | switches
        return TrainingRun("mine", replace(smoke.headline.paper, **switches), 0, TrainingSet(paths, levels)).sampler()

    return build


def draws(sampler, count):
    rng = np.random.default_rng(0)
    return [sampler.read(sampler.draw(rng)) for _ in range(count)]


@pytest.mark.parametrize("burstiness", [0.0, 0.6, 1.0])
@pytest.mark.parametrize("episodes", [2, 5])
def test_levels_repeat_at_the_stated_rate(sampler, burstiness, episodes):
    sequences = draws(sampler(episodes, burstiness), 2000)
    bursty = [len({episode.level for episode in sequence}) < episodes for sequence in sequences]
    assert abs(np.mean(bursty) - burstiness) <= 3.5 * np.sqrt(burstiness * (1 - burstiness) / 2000)
    for sequence in sequences:
        assert len({episode.steps["action"].ctypes.data for episode in sequence}) == episodes
        assert not any(episode.detours for episode in sequence)


@pytest.mark.parametrize(("loss", "expected"), [("every_episode", 0.5), ("last_episode", 1.0)])
def test_the_pair_is_shuffled_unless_the_query_must_be_last(sampler, loss, expected):
    sequences = draws(sampler(4, 1.0, loss=loss), 1000)
    shown = [last.level in [episode.level for episode in earlier] for *earlier, last in sequences]
    assert np.mean(shown) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("burstiness", "levels"), [(1.0, 1), (0.0, 3)])
def test_the_papers_main_sequences_hold_one_level(sampler, burstiness, levels):
    for sequence in draws(sampler(3, burstiness, one_level=True), 100):
        assert (len(sequence), len({episode.level for episode in sequence})) == (3, levels)
        assert len({episode.steps["action"].ctypes.data for episode in sequence}) > 1


def test_a_random_length_is_uniform(sampler):
    varied = sampler(3, 1.0, levels=1, one_level=True, random_length=True)
    assert np.bincount([len(each) for each in draws(varied, 900)]) == pytest.approx([0, 300, 300, 300], abs=45)


def test_a_sequence_holds_one_task(sampler, dataset, tmp_path):
    episodes = [dataset[i] for i in range(30)]
    renamed = [replace(e, task="other") for e in episodes]
    write_dataset(tmp_path / "two", episodes + renamed, {})
    sequences = draws(sampler(3, 0.5, (tmp_path / "two",)), 100)
    assert {frozenset(e.task for e in s) for s in sequences} == {frozenset([e.task]) for e in (episodes[0], renamed[0])}


def test_a_long_sequence_is_redrawn_and_counted_never_cut(sampler):
    short = sampler(2, 1.0, context=140)
    for sequence in draws(short, 50):
        assert sum(map(len, sequence)) <= 70
        assert all(episode.steps["reward"][-1] > 0.9 for episode in sequence)
    assert short.redrawn > 0
    with pytest.raises(UnseenError, match="do not fit in a context of 10 steps"):
        draws(sampler(2, 1.0, context=20, memory=4), 1)


@pytest.mark.parametrize(("burstiness", "replayed"), [(1.0, 0.4), (0.0, 0.0)])
def test_detours_and_replays_come_at_their_rates_and_add_no_burstiness(sampler, burstiness, replayed):
    pairs = draws(sampler(2, burstiness, detours=0.5, replays=0.4), 1500)
    assert all((first.level == last.level) == bool(burstiness) for first, last in pairs)
    replays, others = ([last for first, last in pairs if first.detours == kind] for kind in (True, False))
    assert len(replays) / 1500 == pytest.approx(replayed, abs=0.04)
    assert np.mean([last.detours for last in others]) == pytest.approx(0.5, abs=0.05)
    assert all(last.detours and (last.steps["label"] == last.steps["action"]).all() for last in replays)
    assert any((last.steps["label"] != last.steps["action"]).any() for last in others)


def test_a_training_set_holds_the_levels_of_each_dataset_whose_numbers_are_below_its_limit(sampler, dataset, tmp_path):
    write_dataset(tmp_path / "other", [replace(e, task="other") for e in dataset if e.level in (0, 2, 3)], {})
    sequences = draws(sampler(2, 0.5, (dataset.path, tmp_path / "other"), levels=3), 100)
    seen = {(episode.task, episode.level) for sequence in sequences for episode in sequence}
    assert seen == {*((dataset.tasks[0], level) for level in range(3)), ("other", 0), ("other", 2)}
    assert all(first.task == last.task for first, last in sequences)
    with pytest.raises(UnseenError, match="needs as many solved levels of each task"):
        sampler(2, 0.5, (dataset.path, tmp_path / "other"), levels=2)


def test_each_dataset_is_drawn_from_equally_often_however_many_tasks_it_has(sampler, dataset, tmp_path):
    write_dataset(tmp_path / "three", [replace(dataset[i], task=task) for task in "abc" for i in range(6)], {})
    tasks = [first.task for first, _ in draws(sampler(2, 1.0, (dataset.path, tmp_path / "three")), 600)]
    assert [tasks.count(task) for task in (*dataset.tasks, *"abc")] == pytest.approx([300, 100, 100, 100], abs=35)
