from dataclasses import replace

import numpy as np
import pytest

from unseen.config.loading import replace_settings
from unseen.envs.twc.benchmark import BENCHMARK
from unseen.envs.twc.house import read_house
from unseen.errors import UnseenError
from unseen.pipeline.workspace import Workspace
from unseen.text.play import Random, play
from unseen.text.twc.agents import AgentExperiment
from unseen.text.twc.experiment import DrrnExperiment
from unseen.text.twc.games import prepare_games, require_games


@pytest.fixture
def workspace(smoke, tmp_path):
    """It wants the benchmark. TextWorld plays, so no time goes on comparing the simulator with it."""
    games = replace(smoke.twc.games, source="benchmark", engine="textworld", per_split=5)
    twc = replace(smoke.twc, games=games)
    return Workspace(tmp_path, replace(smoke, twc=twc))


def nouns(game_set, split):
    houses = [read_house(path) for difficulty in ("easy", "medium") for path in game_set.paths(difficulty, split)]
    return len(houses), {house.entities[thing].name.split()[-1] for house in houses for thing in house.things}


def test_without_the_benchmark_the_games_are_ours_and_say_so(workspace, offline, capsys):
    game_set = prepare_games(workspace)
    assert game_set.source == "generated"
    assert "games of our own" in capsys.readouterr().out
    assert prepare_games(workspace).key == game_set.key


def test_the_number_of_held_out_games_is_in_the_key_only_of_those_who_play_them(workspace, offline):
    def runs(count):
        params = replace_settings(workspace.params, **{"twc.unseen.generated_games": count})
        require_games(changed := replace(workspace, params=params))
        return DrrnExperiment(changed, "runs").run, AgentExperiment(changed, "runs", agent="random").run

    (drrn, script), (same_drrn, other_script) = runs(4), runs(5)
    assert drrn.key == same_drrn.key and script.key != other_script.key
    assert [
        len(run.games.game_set.held_out("easy", run.games.held_out).houses("easy", "held_out"))
        for run in (script, other_script)
    ] == [2, 3]


def test_an_agent_that_plays_no_perturbed_text_needs_no_paraphraser(root, workspace, offline):
    params = replace_settings(workspace.params, **{"twc.paraphrase.model": "./absent"})
    require_games(changed := replace(workspace, params=params))
    base = AgentExperiment(changed, "runs", agent=f"{root}/custom/word_overlap.py:WordOverlap")
    assert [label for label, _ in base.replace(perturbed=False).phases()] == ["play"]
    with pytest.raises(UnseenError, match="absent"):
        list(base.phases())


def test_held_out_games_share_no_noun_with_training_and_a_corrupt_game_loses_nothing(
    workspace, benchmark_games, offline
):
    BENCHMARK.import_folder(benchmark_games, workspace.root / "data/twc")
    game_set = prepare_games(workspace)
    assert game_set.sampled("easy", 0, 1).source == "generated"  # Its objects could not be downloaded.
    (trained, known), (held_out, new) = nouns(game_set, "train"), nouns(game_set.held_out("easy", 41), "held_out")
    assert (game_set.source, trained, held_out, known & new) == ("benchmark", 10, 41, set())
    broken = next(workspace.root.glob("data/twc/easy/test/*.json"))
    broken.write_text("{}")
    with pytest.raises(UnseenError, match=f"{broken.name} is corrupt"):
        prepare_games(workspace)
    assert len(game_set.paths("easy", "test")) == 5


def test_the_survey_knows_nearly_every_phrase_that_play_shows(workspace, benchmark_games, offline):
    BENCHMARK.import_folder(benchmark_games, workspace.root / "data/twc")
    game_set, shown = replace(prepare_games(workspace), engine="simulator"), set()

    def watch(views, choices, after):
        for view in after.values():
            shown.update(view.commands, *view.texts(2))

    for seed in range(20):
        play(Random(), game_set.open("medium", "train"), 50, np.random.default_rng(seed), watch=watch)
    assert len(shown) > 400
    assert len(shown.difference(*game_set.phrases("medium", "train", 2))) <= 2
