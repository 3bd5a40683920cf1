import numpy as np
import pytest

from unseen.errors import UnseenError
from unseen.in_context.sampler import Sampler
from unseen.in_context.dataset import Mixture, write_dataset


def draws(sampler, count):
    rng = np.random.default_rng(0)
    return [sampler.draw(rng) for _ in range(count)]


@pytest.mark.parametrize("burstiness", [0.0, 0.6, 1.0])
@pytest.mark.parametrize("episodes", [2, 5])
def test_levels_repeat_at_the_stated_rate(dataset, burstiness, episodes):
    sequences = draws(Sampler(Mixture([dataset.path]), episodes, burstiness, 10_000), 2000)
    bursty = [len({episode.level for episode in sequence}) < episodes for sequence in sequences]
    assert abs(np.mean(bursty) - burstiness) <= 3.5 * np.sqrt(burstiness * (1 - burstiness) / 2000)
    for sequence in sequences:
        assert len({episode.steps["action"].ctypes.data for episode in sequence}) == episodes
        assert not any(episode.detours for episode in sequence)


@pytest.mark.parametrize(("query_last", "expected"), [(False, 0.5), (True, 1.0)])
def test_the_pair_is_shuffled_unless_the_query_must_be_last(dataset, query_last, expected):
    sequences = draws(Sampler(Mixture([dataset.path]), 4, 1.0, 10_000, query_last=query_last), 1000)
    shown = [last.level in [episode.level for episode in earlier] for *earlier, last in sequences]
    assert np.mean(shown) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("burstiness", "levels"), [(1.0, 1), (0.0, 3)])
def test_the_papers_main_sequences_hold_one_level(dataset, burstiness, levels):
    for sequence in draws(Sampler(Mixture([dataset.path]), 3, burstiness, 10_000, layout="one_level"), 100):
        assert (len(sequence), len({episode.level for episode in sequence})) == (3, levels)
        assert len({episode.steps["action"].ctypes.data for episode in sequence}) > 1


def test_a_random_length_is_uniform(dataset):
    sampler = Sampler(Mixture([dataset.path], levels=1), 3, 1.0, 10_000, layout="one_level", random_length=True)
    assert np.bincount([len(each) for each in draws(sampler, 900)]) == pytest.approx([0, 300, 300, 300], abs=45)


def test_a_sequence_holds_one_task(dataset, tmp_path):
    episodes = [dataset[i] for i in range(30)]
    renamed = [type(e)("other", e.level, e.success, e.steps, e.detours) for e in episodes]
    write_dataset(tmp_path / "two", episodes + renamed, {})
    sequences = draws(Sampler(Mixture([tmp_path / "two"]), 3, 0.5, 10_000), 100)
    assert {frozenset(e.task for e in s) for s in sequences} == {frozenset([e.task]) for e in (episodes[0], renamed[0])}


def test_a_long_sequence_is_redrawn_and_counted_never_cut(dataset):
    sampler = Sampler(Mixture([dataset.path]), 2, 1.0, max_steps=70)
    for sequence in draws(sampler, 50):
        assert sum(map(len, sequence)) <= 70
        assert all(episode.steps["reward"][-1] > 0.9 for episode in sequence)
    assert sampler.redrawn > 0
    with pytest.raises(UnseenError, match="do not fit in a context of 10 steps"):
        draws(Sampler(Mixture([dataset.path]), 2, 1.0, max_steps=10), 1)


def test_a_mixture_takes_the_first_solved_levels_of_each_dataset(dataset, tmp_path):
    episodes = [dataset[i] for i in range(len(dataset)) if dataset[i].level in (5, 9, 11)]
    write_dataset(tmp_path / "other", [type(e)("other", e.level, e.success, e.steps) for e in episodes], {})
    mixture = Mixture([dataset.path, tmp_path / "other"], levels=2)
    sequences = draws(Sampler(mixture, 2, 0.5, 10_000), 100)
    seen = {(episode.task, episode.level) for sequence in sequences for episode in sequence}
    assert seen == {(dataset.tasks[0], 0), (dataset.tasks[0], 1), ("other", 5), ("other", 9)}
    assert all(first.task == last.task for first, last in sequences)
    assert mixture.origin["key"] != Mixture([dataset.path, tmp_path / "other"], levels=3).origin["key"]


@pytest.mark.parametrize(("burstiness", "replayed"), [(1.0, 0.4), (0.0, 0.0)])
def test_detours_and_replays_come_at_their_rates_and_add_no_burstiness(dataset, burstiness, replayed):
    sampler = Sampler(Mixture([dataset.path]), 2, burstiness, 10_000, last_detours=0.5, replays=0.4)
    pairs = draws(sampler, 1500)
    assert all((first.level == last.level) == bool(burstiness) for first, last in pairs)
    replays, others = ([last for first, last in pairs if first.detours == kind] for kind in (True, False))
    assert len(replays) / 1500 == pytest.approx(replayed, abs=0.04)
    assert np.mean([last.detours for last in others]) == pytest.approx(0.5, abs=0.05)
    assert all(last.detours and (last.steps["label"] == last.steps["action"]).all() for last in replays)
    assert any((last.steps["label"] != last.steps["action"]).any() for last in others)
