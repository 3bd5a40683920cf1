import pytest

from unseen.envs.twc.benchmark import OBJECTS
from unseen.envs.twc.catalogue import Catalogue
from unseen.envs.twc.house import parse_house


@pytest.fixture
def benchmarks(benchmark_games, tmp_path):
    if not any(benchmark_games.rglob("twc_objects.json")):
        pytest.skip("needs the benchmark's objects, in a folder below UNSEEN_TWC")
    OBJECTS.import_folder(benchmark_games, tmp_path)
    return Catalogue.read(tmp_path)


def goals(catalogue, split, seed):
    houses = map(parse_house, catalogue.games("medium", split, seed, 30))
    return [
        (house.entities[thing].name, {house.entities[place].name for place in places})
        for house in houses
        for thing, places in house.goals.items()
    ]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_seed_has_its_own_games_and_holds_out_whole_nouns(seed):
    catalogue = Catalogue.ours()
    train, valid, test = (
        {name.split()[-1] for name, _ in goals(catalogue, split, seed)} for split in ("train", "valid", "test")
    )
    assert train & valid and test and not (train | valid) & test
    assert goals(catalogue, "test", seed) == goals(catalogue, "test", seed) != goals(catalogue, "test", seed + 1)


def test_the_benchmarks_objects_belong_where_its_authors_say(benchmarks):
    places = {item.noun: item.places for item in benchmarks.objects}
    assert (places["lettuce"], places["cushion"], len(benchmarks.rooms)) == ({"fridge"}, {"sofa", "armchair"}, 8)
    assert sum(name.endswith("skirt") for name in places) == 3  # Clean, dirty and wet.
    assert all(found and found <= places[name] for name, found in goals(benchmarks, "train", 0))
