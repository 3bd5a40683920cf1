import numpy as np

from unseen.envs.jericho.game import JerichoGame, open_game
from unseen.envs.text_game import Turn
from unseen.text.exploration import Archive, CommandStatistics, Explorer, ReturningGame, room_of


def turn(room, reward=0, done=False, inventory="Nothing."):
    return Turn("", f"{room}.", inventory, ("north", "wait"), reward, done)


def test_the_archive_keeps_the_route_with_the_higher_score_and_then_the_shorter():
    archive, hall = Archive(), turn("Hall")
    progress = [
        archive.add(hall, route, score) for route, score in ((("a", "b"), 0), (("c",), 0), (("d", "e", "f"), 5))
    ]
    assert (progress, archive.routes[room_of(hall)].commands) == ([1, 0, 1], ("d", "e", "f"))


def test_returns_narrow_to_the_best_score():
    archive, random = Archive(), np.random.default_rng(0)
    archive.add(turn("Hall"), ("poor",), 10)
    archive.add(turn("Vault"), ("rich",), 20)
    assert [{archive.choose(breadth, random) for _ in range(50)} for breadth in (0, 10)] == [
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
    with open_game(story, cache) as interpreter:
        game = JerichoGame(interpreter, 0)
        returning = ReturningGame(game, explorer := Explorer(0.3, random))
        for _ in range(300):
            seen = returning.reset()
            assert returning._commands in sent
            returning.step(seen.commands[np.argmax(returning.bonuses() + random.gumbel(size=len(seen.commands)))])
            sent.add(returning._commands)
            if game.score == game.max_score:
                break
    assert (game.score, game.moves > 1) == (game.max_score, True)
    assert all(route.commands in sent for route in explorer.archive.routes.values())
