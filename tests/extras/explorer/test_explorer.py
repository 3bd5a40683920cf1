import numpy as np
import pytest

from unseen import sweep
from unseen.envs.jericho.game import JerichoGame, open_game
from unseen.envs.text_game import Turn
from unseen.extras.explorer.agent import Exploration, ReturningGame
from unseen.extras.explorer.archive import Archive, Route, room_of
from unseen.extras.explorer.knowledge import CommandStatistics, Map, Repertoire
from unseen.extras.explorer.run import reseeded_score
from unseen.pipeline.workspace import Workspace
from unseen.text.jericho.experiment import JerichoExperiment
from unseen.text.runs import read_result


def turn(room, reward=0, done=False, inventory="Nothing."):
    return Turn("", f"{room}.", inventory, ("north", "wait"), reward, done)


def test_the_archive_keeps_the_route_with_the_higher_score_and_then_the_shorter():
    archive, hall = Archive(), turn("Hall")
    progress = [
        archive.add(hall, Route(route, score)) for route, score in ((("a", "b"), 0), (("c",), 0), (("d", "e", "f"), 5))
    ]
    assert (progress, archive.routes[room_of(hall)].commands) == ([1, 0, 1], ("d", "e", "f"))


def test_returns_narrow_to_the_best_score():
    archive, random = Archive(), np.random.default_rng(0)
    archive.add(turn("Hall"), Route(("poor",), 10))
    archive.add(turn("Vault"), Route(("rich",), 20))
    assert [{archive.choose(breadth, random).commands for _ in range(50)} for breadth in (0, 10)] == [
        {("rich",)},
        {("rich",), ("poor",)},
    ]


def test_a_command_that_killed_is_avoided_in_that_room_alone():
    statistics, cliff = CommandStatistics(), turn("Cliff")
    statistics.add(cliff, "north", turn("", -10, True), 0)
    assert statistics.safety(room_of(cliff), "north") < 0.01
    assert statistics.safety(room_of(turn("Hall")), "north") == 1


def test_episodes_too_short_to_win_do_so_by_replaying_only_their_own_commands(story, cache):
    random, sent = np.random.default_rng(0), {()}
    with open_game(story) as interpreter:
        game = JerichoGame(interpreter, 0, moves_only=True)
        returning = ReturningGame(game, exploration := Exploration(0.3, random))
        for _ in range(300):
            seen = returning.reset()
            assert returning.route.commands in sent
            bonuses = returning.bonuses()
            returning.step(max(seen.commands, key=lambda command: bonuses[command] + random.gumbel()))
            sent.add(returning.route.commands)
            if game.score == game.max_score:
                break
    assert (game.score, game.moves > 1) == (game.max_score, True)
    assert all(route.commands in sent for route in exploration.archive.routes.values())


def test_the_map_knows_the_shortest_way_and_where_points_were_scored():
    known = Map()
    for start, command, end in ("AnB", "BeC", "CsD", "AwC"):
        known.add(turn(start), command, turn(end, reward=5 * (end == "D")))
    assert known.ways_from(room_of(turn("A")))[room_of(turn("D"))] == ("w", "s")
    assert list(known.ways_from(room_of(turn("D")))) == [room_of(turn("D"))]
    assert known.rewards == {(room_of(turn("C")), "s"): 5}


def test_valid_actions_are_asked_for_only_when_something_reads_anew():
    repertoire, asked = Repertoire(), []

    def offered(inventory, *valid):
        return repertoire.complete(turn("Hall", inventory=inventory), lambda: asked.append(inventory) or valid).commands

    assert offered("A lamp.", "north", "light lamp", "jump") == ("jump", "light lamp", "north", "wait")
    assert offered("A sword.", "drop sword") == ("drop sword", "jump", "north", "wait")
    assert offered("A sword. A lamp.") == ("drop sword", "jump", "light lamp", "north", "wait")
    assert asked == ["A lamp.", "A sword."]


def test_each_setting_decides_its_run_but_the_number_of_seeds(smoke, tmp_path):
    (story := tmp_path / "mine.z5").write_text("a story")
    base = JerichoExperiment(Workspace(tmp_path, smoke), {"mine": story}, smoke.jericho, "mine", 0, "unseen_no_network")
    names = "steps", "total_steps", "episode_steps", "breadth", "trust", "other_seeds"
    keys = {name: base.replace(unseen={name: 77}).key for name in names}
    assert [name for name in names if keys[name] == base.key] == ["other_seeds"]


@pytest.mark.slow
def test_it_repeats_its_run_whatever_the_cache_holds_and_keeps_to_its_budget(smoke, story, tmp_path):
    def route(folder, seeds):
        base = JerichoExperiment(Workspace(folder, smoke), {"practice": story}, smoke.jericho, "practice", 0)
        rows = sweep(base.replace(agent="unseen", unseen={"steps": 1000, "total_steps": 60}), seed=seeds)
        assert 30 < rows["steps"].max() <= 60
        return read_result(folder / "artifacts/jericho" / rows["run"].iloc[-1])["route"], rows["score"].tolist()[-10:]

    assert route(tmp_path / "empty", [0]) == route(tmp_path / "used", [1, 0])


def test_a_route_through_a_fight_does_not_survive_reseeding(zork):
    safe = [
        "north",
        "east",
        "open window",
        "west",
        "west",
        "take all",
        "move rug",
        "open trap door",
        "light lamp",
        "down",
    ]
    fight = [*safe, "north", "kill troll with sword", "kill troll with sword", "east"]
    with open_game(zork) as interpreter:
        assert JerichoGame(interpreter, 0, moves_only=True).reset().commands == ("north", "south", "wait", "west")
        assert reseeded_score(interpreter, safe, 0) == 35
        assert 25 < reseeded_score(interpreter, fight, 0) < 40
