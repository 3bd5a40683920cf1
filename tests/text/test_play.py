import numpy as np

from unseen.text.custom import TrainingGame
from unseen.text.play import NoRepeat, Random, evaluate, play


def test_a_commands_place_tells_nothing_and_the_game_gets_the_one_that_was_chosen(open_games):
    places, answers = [], {}

    def watch(views, choices, after):
        for place, choice in zip(views, choices, strict=True):
            places.append(views[place].commands.index("LOOK") / (len(views[place].commands) - 1))
            answers[views[place].commands[choice]] = after[place].observation

    play(NoRepeat(), open_games("medium", [0] * 300), 1, np.random.default_rng(0), str.upper, watch)
    assert np.histogram(places, 3, (0, 1))[0].min() > 70
    closing = {command: answer for command, answer in answers.items() if command.startswith("CLOSE")}
    assert closing and all(answer == f"YOU CLOSE THE {command[6:]}." for command, answer in closing.items())


def test_a_users_agent_trains_on_shuffled_commands_too(open_games):
    game = TrainingGame(open_games("medium", [0])[0], 2, 5, np.random.default_rng(0))
    first, second = game.reset().commands, game.reset().commands
    assert first != second and sorted(first) == sorted(second)
    assert game.step(second.index("look")).observation.startswith("-=")


def test_the_evaluator_draws_by_seed_and_split_alone_and_gives_points_and_shares(open_games):
    games = open_games("medium", range(8))
    plain = evaluate(Random(), games, 200, 0, split="test")
    assert [each.points for each in plain] == [
        round(each.score * game.max_score) for each, game in zip(plain, games, strict=True)
    ]
    assert max(each.points for each in plain) > 1
    assert evaluate(Random(), games, 200, 0, str.upper, "test") == plain
    assert plain not in (
        evaluate(Random(), games, 200, 1, split="test"),
        evaluate(Random(), games, 200, 0, split="valid"),
    )
