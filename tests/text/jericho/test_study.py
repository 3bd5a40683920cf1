from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from unseen.report.jericho import drift_plots, plots
from unseen.report.jericho.results import Results

from unseen.cli.init import init
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.report.site import build_site
from unseen.text.jericho import learners, results, shifts, transfer
from unseen.text.jericho.agents import follow
from unseen.text.jericho.environment import find_stories
from unseen.text.twc.games import prepare_games


def playing(smoke, folder, *games):
    twc = replace(smoke.twc, games=replace(smoke.twc.games, engine="textworld"))
    return Workspace(folder, replace(smoke, twc=twc, jericho=replace(smoke.jericho, games=games)))


def test_a_curve_reports_the_last_tenth_of_the_episodes_apart_from_the_best():
    game = SimpleNamespace(moves=3, crashes=1, max_score=350)

    def rounds():
        for number, game.score in enumerate([99, *range(1, 20)], 1):
            yield number / 20

    points = list(follow(rounds(), [game]))
    assert len(points) == 10
    assert [points[-1][key] for key in ("score", "best", "steps", "last_episodes")] == [18.5, 99, 60, 2]


def test_ranks_count_from_the_nearest_word():
    vectors, at = np.random.default_rng(0).normal(size=(len(shifts.PROBED_WORDS), 40)), shifts.PROBED_WORDS.index
    vectors[at("egg")], vectors[at("kitchen")] = 2 * vectors[at("chicken")], -vectors[at("bloody axe")]
    ranks = shifts.full_ranks(vectors)
    assert (ranks["full_rank_egg_chicken"], ranks["full_rank_bloody_axe_kitchen"]) == (1, len(vectors) - 1)


def test_a_story_may_be_given_by_path_and_a_misspelt_one_is_named(smoke, story, tmp_path):
    (tmp_path / "tw-Mine.z8").write_bytes(story.read_bytes())
    assert find_stories(playing(smoke, tmp_path, "tw-Mine.z8")) == {"tw-mine": tmp_path / "tw-Mine.z8"}
    with pytest.raises(UnseenError, match="Did you mean 'zork1'"):
        find_stories(playing(smoke, tmp_path, "zorc1"))


def test_without_the_stories_the_claims_are_not_run_and_say_how_to_mend_it(smoke, tmp_path, offline):
    init(tmp_path, "smoke")
    workspace = playing(smoke, tmp_path, "zork1", "detective")
    prepare_games(workspace)
    for step in (learners.play_at_random, learners.train_all, transfer.transfer_all):
        step(workspace)
    for step in (results.tabulate_scores, results.tabulate_transfer, results.tabulate_degeneration):
        step(workspace)
    for plot in (plots.plot_first_game, plots.plot_other_games, drift_plots.plot_tsne, drift_plots.plot_ranks):
        assert "Not run" in plot(workspace, Results(workspace)).get_suptitle()
    assert "unseen data jericho" in build_site(workspace).read_text()
    claims = pd.read_csv(tmp_path / "reports/claims.csv", index_col="id").loc[["B1", "B4", "B5", "B7"]]
    assert set(claims["verdict"]) == {"not run"}
    assert claims["reason"].str.contains("unseen data jericho").all()
