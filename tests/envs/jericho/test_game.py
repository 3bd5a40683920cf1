import contextlib
import importlib
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from unseen.envs.jericho.game import Guard, JerichoGame, open_game
from unseen.envs.jericho.stock import Stock
from unseen.envs.twc.house import read_house
from unseen.envs.twc.simulator import Simulator
from unseen.errors import UnseenError


@pytest.fixture(scope="module")
def interpreter(story, tmp_path_factory):
    """Without its rules, so that valid actions are found by trials."""
    with open_game(Path(shutil.copy(story, tmp_path_factory.mktemp("alone")))) as opened:
        yield opened


@pytest.mark.slow
def test_the_valid_actions_win_the_game_as_soon_as_textworlds_own_do(interpreter, cache):
    def shortest_win(game):
        routes, seen = [()], set()
        for route in routes:
            turn = game.reset()
            for command in route:
                turn = game.step(command)
            if turn.done and turn.reward > 0:
                return len(route)
            if turn.commands not in seen:
                seen.add(turn.commands)
                routes += [(*route, command) for command in turn.commands]

    house = Simulator(read_house(cache / "stories/practice.json"))
    assert 0 < shortest_win(JerichoGame(interpreter, 0)) <= shortest_win(house)


def test_a_replay_ends_where_the_play_did(interpreter):
    game, commands = JerichoGame(interpreter, 0), []
    turn = game.reset()
    for _ in range(2):
        commands.append(turn.commands[0])
        turn = game.step(commands[-1])
    assert JerichoGame(interpreter, 0).reset(commands) == turn._replace(reward=0)


def test_a_hang_or_a_crash_costs_one_episode_and_is_counted(interpreter):
    game = JerichoGame(interpreter, 0)
    first = game.reset()
    jump_to_itself, at = b"\x8c\xff\xff", 0x100
    memory, (_, stack, frame, _, frames) = game.snapshot.memory, game.snapshot.registers
    game.snapshot = game.snapshot._replace(
        memory=memory[:at] + jump_to_itself + memory[at + 3 :], registers=(at + 1, stack, frame, 0x8C, frames)
    )
    assert (game.step("wait").done, game.crashes, game.reset()) == (True, 1, first)
    interpreter._guard._process.kill()
    assert (game.step("wait").done, game.crashes, game.reset()) == (True, 2, first)


def test_what_a_guarded_library_prints_stays_out_of_the_terminal(capfd):
    with contextlib.closing(Guard(importlib.import_module, "os")) as guard:
        assert guard.call("write", 1, b"halted") == 6
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "not a Z-machine"), (b"<html>", "not a Z-machine"), (None, "does not support")]
)
def test_a_file_that_is_no_known_story_is_named(story, tmp_path, content, message):
    (tmp_path / "mine.z8").write_bytes(story.read_bytes() if content is None else content)
    with pytest.raises(UnseenError, match=message), open_game(tmp_path / "mine.z8"):
        pass


def test_zork_offers_its_known_first_moves_and_scores(zork):
    with open_game(zork) as opened:
        game = JerichoGame(opened, 0)
        assert set(game.reset().commands) >= {"open mailbox", "north", "south", "west"}
        assert "take egg" in game.reset(["north", "north", "up"]).commands
        assert (game.step("take egg").reward, game.max_score) == (5, 350)


@pytest.mark.parametrize(
    ("before", "after", "command"),
    [(22, 23, "rezrov gate"), (85, 86, "turn nitfol for knob"), (56, 56, "open swamp with knob")],
    ids=["a spell just learned", "in a bed", "a room's own scenery"],
)
def test_an_effect_is_found_though_the_turn_before_is_in_the_cache(zork, before, after, command):
    story = zork.with_name("enchanter.z3")
    with contextlib.closing(Guard(Stock, story)) as stock, open_game(story) as opened:
        states = stock.call("walkthrough")
        offered = [opened.advance(states[step], []).turn.commands for step in (before, after)][1]
        wanted, idle, *reached = stock.call("reached", states[after], [command, "wait", *offered])
    assert wanted != idle and wanted in reached


@pytest.mark.slow
@pytest.mark.parametrize("name", ["practice", "zork1.z5", "pentari.z5"])
def test_valid_actions_do_not_depend_on_what_was_seen_before(interpreter, request, name):
    story = interpreter.story if name == "practice" else request.getfixturevalue("zork").with_name(name)
    random, seen = np.random.default_rng(0), []
    with open_game(story) as opened:
        turn = (game := JerichoGame(opened, 0)).reset()
        for _ in range(6 if name == "practice" else 60):
            seen.append((game.snapshot, turn.commands))
            turn = game.step(turn.commands[random.integers(len(turn.commands))])
            turn = game.reset() if turn.done else turn
    assert len({commands for _, commands in seen}) > 2
    with open_game(story) as fresh:
        assert [(each, fresh.advance(each, []).turn.commands) for each, _ in reversed(seen)] == seen[::-1]


def test_a_lever_is_offered_once_its_furnace_is_ready(zork):
    if not (story := zork.with_name("deephome.z5")).exists():
        pytest.skip("deephome.z5 is not in data/jericho")
    with contextlib.closing(Guard(Stock, story)) as stock, open_game(story) as opened:
        states = stock.call("walkthrough")
        *_, offered = (opened.advance(states[step], []).turn.commands for step in (29, 33))
        assert max(opened.advance(states[33], [each], True).turn.reward for each in offered) == 30


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [
        "tw-cooking --recipe 2 --take 2 --cook --cut --open --go 6",
        "tw-simple --rewards dense --goal brief",
        "tw-coin_collector --level 3",
        "tw-treasure_hunter --level 12",
        "custom --world-size 2 --nb-objects 4 --quest-length 3",
    ],
)
def test_each_command_of_a_tw_make_walkthrough_is_offered_and_wins(commands, tmp_path, kind):
    subprocess.run(["tw-make", *kind.split(), "--seed", "1", "--output", tmp_path / "tw-mine.z8"], check=True)
    walkthrough = json.loads((tmp_path / "tw-mine.json").read_text())["metadata"]["walkthrough"]
    with open_game(tmp_path / "tw-mine.z8") as interpreter:
        game, other = JerichoGame(interpreter, 0), JerichoGame(interpreter, 0)
        turn = game.reset()
        for number, command in enumerate(walkthrough):
            assert command in turn.commands
            assert other.reset(walkthrough[:number]).commands == turn.commands
            turn = game.step(command)
        assert turn.done and game.score == game.max_score > 0
