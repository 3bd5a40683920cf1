import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from unseen import sweep
from unseen.config.custom import paths_of
from unseen.config.loading import replace_settings
from unseen.errors import UnseenError
from unseen.pipeline.workspace import Workspace
from unseen.text.jericho.experiment import JerichoExperiment, find_games
from unseen.text.jericho.runs import learning_curve

HASH_BURSTS = {"encoder": "hash", "learning_rate": 1e-4, "bursts": 1, "updates": 1, "batch": 1}


def playing(smoke, folder, *games):
    return Workspace(folder, replace_settings(smoke, jericho={"games": games}))


def test_a_curve_reports_the_last_tenth_of_the_episodes_apart_from_the_best():
    game = SimpleNamespace(moves=3, crashes=1, max_score=350)

    def rounds():
        for number, game.score in enumerate([99, *range(1, 20)], 1):
            yield number / 20

    points = list(learning_curve(rounds(), [game]))
    assert len(points) == 10
    assert [points[-1][key] for key in ("score", "best", "steps", "last_episodes")] == [18.5, 99, 60, 2]


def test_a_game_may_be_given_by_path_and_a_misspelt_one_is_named(smoke, story, tmp_path):
    (tmp_path / "tw-Mine.z8").write_bytes(story.read_bytes())
    assert find_games(playing(smoke, tmp_path, "tw-Mine.z8")) == {"tw-mine": tmp_path / "tw-Mine.z8"}
    with pytest.raises(UnseenError, match="Did you mean 'zork1'"):
        find_games(playing(smoke, tmp_path, "zorc1"))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"step": 5}, "Did you mean 'steps'"),
        ({"width": 0}, "width"),
        ({"agent": "hsh"}, "Did you mean 'hash'"),
        ({"seed": -1}, "seed"),
        ({"agent": "hash", "finetuning": HASH_BURSTS}, "not a language model"),
    ],
)
def test_a_bad_setting_is_named(smoke, tmp_path, setting, message):
    base = JerichoExperiment(Workspace(tmp_path, smoke), {"zork1": None}, smoke.jericho, "zork1", 0)
    with pytest.raises(UnseenError, match=message):
        base.replace(**setting)


def test_only_a_textworld_story_depends_on_the_rules_beside_it(tmp_path):
    for name in ("tw-a.z8", "tw-a.json", "tw-b.z8", "c.z8", "c.json"):
        (tmp_path / name).touch()
    found = [[path.name for path in paths_of(f"{tmp_path}/{name}.z8")] for name in ("tw-a", "tw-b", "c")]
    assert found == [["tw-a.z8", "tw-a.json"], ["tw-b.z8"], ["c.z8"]]


@pytest.mark.slow
def test_each_value_of_a_swept_setting_gets_a_run_of_its_own(smoke, story, tmp_path):
    base = JerichoExperiment(Workspace(tmp_path, smoke), {"practice": story}, smoke.jericho, "practice", 0)
    ends = sweep(base.replace(steps=2), episode_steps=[1, 2]).query("share == 1")
    assert ends["steps"].tolist() == [2, 4]
    assert ends["run"].nunique() == 2


@pytest.mark.slow
@pytest.mark.parametrize(("fixture", "steps"), [("story", 12), ("zork", 200)])
def test_rows_are_equal_with_one_worker_or_two_and_an_empty_or_a_full_cache(smoke, request, tmp_path, fixture, steps):
    alone = Path(shutil.copy(request.getfixturevalue(fixture), tmp_path))  # With no rules, trials find its commands.

    def rows(folder, workers, seeds):
        shutil.rmtree(tmp_path / folder / "artifacts", ignore_errors=True)
        workspace = Workspace(tmp_path / folder, replace_settings(smoke, workers=workers))
        base = JerichoExperiment(workspace, {"mine": alone}, smoke.jericho, "mine", 0, "hash")
        return sweep(base.replace(steps=steps, episode_steps=steps // 4), seed=seeds).set_index("seed").loc[[0, 1]]

    empty = rows("one", 1, [0, 1])
    assert list(tmp_path.glob("one/.cache/valid_actions/*/*.sqlite"))
    for other in (rows("one", 1, [1, 0]), rows("two", 2, [1, 0]), rows("two", 2, [0, 1])):
        pd.testing.assert_frame_equal(other, empty)
