import pytest

from unseen.config.loading import replace_settings
from unseen.errors import UnseenError
from unseen.pipeline.runs import sweep
from unseen.pipeline.workspace import Workspace
from unseen.text.perturbations import Perturbations
from unseen.text.runs import read_results, write_run_list
from unseen.text.twc import agents
from unseen.text.twc.agents import AgentExperiment
from unseen.text.twc.experiment import DrrnExperiment
from unseen.text.twc.games import require_games, stage_path
from unseen.text.twc.results import search_table
from unseen.text.twc.search import with_best_settings


@pytest.fixture(scope="module")
def workspace(smoke, tmp_path_factory):
    """Its games are prepared for TextWorld, so no time goes on comparing the simulator with it."""
    folder, params = tmp_path_factory.mktemp("twc"), replace_settings(smoke, **{"twc.games.difficulties": ["easy"]})
    require_games(Workspace(folder, replace_settings(params, **{"twc.games.engine": "textworld"})))
    return Workspace(folder, params)


def test_a_sweep_trains_each_setting_once_and_lists_its_runs(workspace):
    base, folder = DrrnExperiment(workspace, "widths"), stage_path(workspace, "widths")
    runs = sweep(base, width=[4, 8])
    write_run_list(folder, runs["run"])
    stored = read_results(folder)
    assert [(each["agent"], each["settings"]["agent"]["width"]) for each in stored] == [
        ("hash_width4", 4),
        ("hash_width8", 8),
    ]
    assert runs.query("width == 4")["split"].tolist() == ["train", "train", "valid", "test"]
    assert all(job.done for _, jobs in base.replace(width=4).phases() for job in jobs.values())
    assert runs["key"].unique().tolist() == [each["key"] for each in stored]
    with pytest.raises(UnseenError, match="share the name 'mine'"):
        sweep(base.replace(name="mine"), width=[4, 8])


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (DrrnExperiment, {"widht": 4}, "Did you mean 'width'"),
        (DrrnExperiment, {"width": 0}, "width"),
        (DrrnExperiment, {"encoder": "robert"}, "Did you mean 'roberta'"),
        (DrrnExperiment, {"difficulty": "hard"}, r"not in twc\.games\.difficulties"),
        (DrrnExperiment, {"anchor": 1.0}, "needs finetuned=True"),
        (DrrnExperiment, {"finetuned": True}, "not a language model"),
        (DrrnExperiment, {"continuous": True}, "needs finetuned=True"),
        (DrrnExperiment, {"name": "../up"}, "names a folder"),
        (DrrnExperiment, {"training_episodes": 2}, "more than at_once"),
        (DrrnExperiment, {"rotated_as": "minilm"}, "an experiment with finetuned=True"),
        (DrrnExperiment, {"perturbed": "yes"}, "perturbed"),
        (AgentExperiment, {"encoder": "robert"}, "Did you mean 'roberta'"),
        (AgentExperiment, {"patience": 2}, "patience"),
        (AgentExperiment, {"agent": "randum"}, "Did you mean 'random'"),
        (AgentExperiment, {"agent": "random", "memory": False}, "a setting of `unseen`"),
    ],
)
def test_a_bad_setting_is_refused(workspace, kind, settings, message):
    with pytest.raises(UnseenError, match=message):
        kind(workspace, "bad").replace(**settings)


def test_sampled_games_are_played_at_the_focus_even_if_its_stored_games_are_left_out(workspace):
    params = replace_settings(workspace.params, **{"twc.focus": "medium"})
    runs = sweep(AgentExperiment(Workspace(workspace.root, params), "focus", sampled=True), agent=["random"])
    assert set(runs["run"]) == {"random-fixed/medium-sampled/seed-0"}


def test_a_users_agent_is_scored_like_ours_and_rerun_when_its_neighbour_changes(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(agents, "paraphrase_jobs", lambda workspace: {})
    monkeypatch.setattr(Perturbations, "by", lambda self, name: str.upper)
    (tmp_path / "drawing.py").write_text("def draw(commands, rng):\n    return rng.integers(len(commands))\n")
    (tmp_path / "mine.py").write_text(
        "from drawing import draw\n"
        "class Mine:\n    def act(self, turn, rng):\n        return draw(turn.commands, rng)\n"
    )
    params = replace_settings(
        workspace.params, **{"twc.agents": {"mine": f"{tmp_path}/mine.py:Mine"}, "twc.games.steps": 200}
    )
    base = AgentExperiment(Workspace(workspace.root, params), "agents")
    runs = sweep(base, agent=["random", "mine"])
    moves = runs.query("perturbation == 'none'").pivot_table("moves", "split", "agent")
    assert moves["mine"].tolist() == moves["random"].tolist()
    assert moves["mine"].min() < 200
    assert set(runs.query("agent == 'mine'")["perturbation"]) == {"none", "paraphrase", "substitution"}
    (tmp_path / "drawing.py").write_text(
        "def draw(commands, rng):\n    return [each.lower() for each in commands].index('look')\n"
    )
    assert set(sweep(base, agent=["mine"])["moves"]) == {200}


def test_the_search_plays_only_its_own_games_and_takes_the_best_settings(workspace):
    changes = {"twc.search.factors": [1e-6, 3], "twc.sampled": {"games": 6, "episodes": 60, "at_once": 3}}
    changes |= {"twc.agent.batch": 64, "twc.evaluation_episodes": 10, "twc.search.temperatures": [50, 0.05]}
    searching = Workspace(workspace.root, replace_settings(workspace.params, **changes))
    arms, runs = with_best_settings(DrrnExperiment(searching, "search"), {"mine": {"encoder": "hash"}})
    assert arms == {
        "mine": {"name": "mine", "encoder": "hash", "learning_rate": 3e-3, "discount": 0.5, "temperature": 0.05}
    }
    tried = [("1e-09", 0.05), (0.003, 0.05), (0.003, 50)]
    assert runs == [
        f"mine_rate{rate}_discount0.5_temperature{heat}-fixed/easy-sampled/seed-100" for rate, heat in tried
    ]
    write_run_list(stage_path(searching, "search"), runs)
    slow, fast, hot = search_table(read_results(stage_path(searching, "search")))["score"]
    assert max(slow, hot) < fast
