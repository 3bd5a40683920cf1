import json

import numpy as np
import pytest

from unseen.envs.twc import simulator
from unseen.envs.twc.generator import items
from unseen.envs.twc.house import read_house
from unseen.envs.twc.interpreter import Interpreter, check_simulator
from unseen.envs.twc.simulator import Simulator
from unseen.errors import UnseenError


@pytest.mark.slow
def test_the_simulator_gives_textworlds_turns_in_our_games(write_game, cache):
    paths = [write_game("easy", 0), *(write_game("hard", number) for number in (0, 2))]
    assert any(door for path in paths for _, door in read_house(path).exits.values())
    for path in paths:
        check_simulator(path, cache, 300, np.random.default_rng(0))


@pytest.mark.parametrize(
    "pattern", ["easy/train/*rLVb*", "medium/valid/*9Z0R*", "hard/train/*oEEO*", "hard/test/*NPa7*"]
)
@pytest.mark.slow
def test_the_simulator_gives_textworlds_turns_in_the_benchmark(benchmark_games, cache, pattern):
    (path,) = benchmark_games.glob(pattern)
    check_simulator(path, cache, 300, np.random.default_rng(0))


def test_one_wrong_word_fails_the_comparison(write_game, cache, monkeypatch):
    monkeypatch.setattr(simulator, "listing", lambda house, things: "a thing")
    with pytest.raises(UnseenError, match=r"departs from TextWorld .*twc\.games\.engine: textworld"):
        check_simulator(write_game("easy", 0), cache, 300, np.random.default_rng(0))


def test_a_thing_scores_once_and_the_last_ends_the_game(benchmark_games, cache):
    (path,) = benchmark_games.glob("medium/valid/*9Z0R*")
    house = read_house(path)
    for game in (Simulator(house), Interpreter(path, cache)):
        turn, rewards = game.reset(), []
        for number, (thing, places) in enumerate(house.goals.items()):
            name, place = house.entities[thing].name, house.entities[min(places)].name
            for _ in range(2 if number == 0 else 1):
                for command in [each for each in turn.commands if each.startswith(f"take {name}")]:
                    turn = game.step(command)
                turn = game.step(next(each for each in turn.commands if f" {name} " in each and each.endswith(place)))
                rewards.append(turn.reward)
        assert rewards == [1, 0] + [1] * (len(house.goals) - 1)
        assert (turn.done, turn.commands) == (True, ())


@pytest.mark.parametrize(("difficulty", "sizes"), [("easy", {1, 2}), ("medium", {2, 3}), ("hard", {6, 7})])
def test_our_games_have_the_benchmarks_sizes_and_start_untidy(write_game, difficulty, sizes):
    houses = [read_house(write_game(difficulty, number, held_out=True)) for number in range(30)]
    assert {len(house.goals) for house in houses} == sizes
    for house in houses:
        assert all(places and house.things[thing] not in places for thing, places in house.goals.items())


def test_held_out_nouns_are_in_no_training_game():
    known, new = ({item.noun for item in items(held_out)} for held_out in (False, True))
    assert len(new) > 50
    assert not known & new


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: "[]",
        lambda text: "[" * 100_000,
        lambda text: json.dumps(json.loads(text) | {"quests": []}),
        lambda text: json.dumps(json.loads(text) | {"infos": []}),
    ],
)
def test_a_corrupt_game_is_named_with_the_fix(write_game, tmp_path, damage):
    path = tmp_path / "broken.json"
    path.write_text(damage(write_game("easy", 0).read_text()))
    with pytest.raises(UnseenError, match=r"broken\.json is corrupt .*unseen data twc"):
        read_house(path)
