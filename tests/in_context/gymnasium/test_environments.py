"""Real Gymnasium environments, through the public functions and the commands."""

import itertools
import json
import shutil
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from minigrid.wrappers import ImgObsWrapper, RGBImgPartialObsWrapper

import unseen
from unseen.cli.main import main
from unseen.errors import UnseenError
from unseen.in_context.dataset import Dataset

TINY = {"width": 16, "batch": 2, "steps": 2}
ROOM, LAKE = "MiniGrid-Empty-Random-5x5-v0", "test/Lake-v0"
WALKER = f"{Path(__file__).parents[3]}/custom/minigrid_expert.py:shortest_path"


def balance(observation, env):
    return int(observation @ [0.1, 0.3, 3, 1] > 0)


def cross(observation, env):
    """Down, down, right, down, right, right."""
    return {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}.get(int(env.unwrapped.s), 3)


def stick_at_17(observation, env):
    return int(env.unwrapped._get_obs()[0] < 17)


class Reporting(gym.Wrapper):
    """The lake pays as ever, but says that only an even level is a success."""

    def step(self, action):
        *result, info = self.env.step(action)
        return *result, info | {"is_success": result[1] > 0 and self.np_random_seed % 2 == 0}


def seen_as(name, space, change):
    return gym.wrappers.TransformObservation(gym.make(name), change, space)


WRAPPED = {
    LAKE: lambda: gym.make("FrozenLake-v1", is_slippery=False),
    "test/Reporting-v0": lambda: Reporting(gym.make(LAKE)),
    "test/Shifted-v0": lambda: gym.wrappers.TransformAction(
        gym.make(LAKE), lambda action: action + 1, gym.spaces.Discrete(4, start=-1)
    ),
    "test/Cards-v0": lambda: seen_as("Blackjack-v1", gym.spaces.MultiDiscrete([32, 11, 2]), np.array),
    "test/Pixels-v0": lambda: ImgObsWrapper(RGBImgPartialObsWrapper(gym.make(f"minigrid:{ROOM}"), tile_size=4)),
    "test/Words-v0": lambda: seen_as(LAKE, gym.spaces.Text(2), str),
    "test/Nested-v0": lambda: seen_as(
        LAKE,
        gym.spaces.Dict(reward=gym.spaces.Discrete(16, start=1), at=gym.spaces.Dict(wet=gym.spaces.MultiBinary(1))),
        lambda cell: {"reward": cell + 1, "at": {"wet": np.array([cell > 7], np.int8)}},
    ),
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "store"))
    for name, entry_point in WRAPPED.items():
        monkeypatch.setitem(gym.registry, name, gym.envs.registration.EnvSpec(name, entry_point))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("task", ["CartPole-v1", "Taxi-v3", ROOM])
def test_make_gives_the_environment_itself_with_a_seed_for_a_level(task):
    with unseen.envs.make(task, 0.1) as env, gym.make(task) as plain:
        (observation, info), expected = env.reset(seed=7), plain.reset(seed=7)[0]
        np.testing.assert_equal([observation, env.step(1)[:4]], [expected, plain.step(1)[:4]])
        assert (info["level"], info["success"]) == (7, False)
        check_env(env, skip_render_check=True)


@pytest.mark.parametrize(
    ("task", "expert", "kinds"),
    [
        ("CartPole-v1", lambda observation, env: 0, {"observation": "numbers"}),
        (LAKE, cross, {"observation": "symbols"}),
        ("test/Cards-v0", stick_at_17, {"observation": "symbols"}),
        ("Blackjack-v1", stick_at_17, dict.fromkeys(("observation_0", "observation_1", "observation_2"), "symbols")),
        pytest.param("test/Pixels-v0", WALKER, {"observation": "image"}, marks=pytest.mark.slow),
        (ROOM, WALKER, {"direction": "symbols", "image": "symbols"}),
        ("test/Nested-v0", cross, {"at_wet": "symbols", "observation_reward": "symbols"}),
    ],
    ids=["Box", "Discrete", "MultiDiscrete", "Tuple", "image", "Dict", "nested"],
)
def test_each_kind_of_observation_is_collected_trained_on_saved_and_played(task, expert, kinds):
    model = unseen.train(unseen.collect(task, range(3), "data", expert, detour_episodes=1), **TINY)
    assert {part.name: part.kind for part in model.settings.parts} == kinds

    def play(agent):
        return unseen.evaluate(agent, task, [1], episodes=1, sticky=0.0, expert=expert, step_limit=12)

    pd.testing.assert_frame_equal(play(model), play(model.save("model")))
    for lookup in ("hashmap", "nearest"):
        pd.testing.assert_frame_equal(play(lookup).drop(columns="agent"), play("expert").drop(columns="agent"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "expert", "column", "least"),
    [("CartPole-v1", balance, "return", 55), (LAKE, cross, "success", 0.9), ("test/Pixels-v0", WALKER, "success", 0.9)],
    ids=["numbers", "symbols", "image"],
)
def test_each_default_encoder_lets_a_model_learn_to_play(task, expert, column, least, monkeypatch):
    monkeypatch.setattr(gym.spec("CartPole-v1"), "max_episode_steps", 60)
    data = unseen.collect(task, range(20), "data", expert, detour_episodes=1)
    model = unseen.train(data, "paper", layers=1, width=32, batch=4, steps=80, learning_rate=6e-3, temperature=0.0)
    scores = [
        unseen.evaluate(agent, task, range(100, 110), 0, 1, 0.0, step_limit=60 if column == "return" else 10)[column]
        for agent in (model, "random")
    ]
    assert scores[0].mean() >= least > 2 * scores[1].mean()


@pytest.mark.parametrize(
    ("task", "expert", "limit", "successes"),
    [
        ("test/Reporting-v0", cross, None, [1, 0]),
        (LAKE, cross, None, [1, 1]),
        ("test/Shifted-v0", cross, None, [1, 1]),
        ("CartPole-v1", balance, 475, [1, 1]),
        ("CartPole-v1", balance, 474, [0, 0]),
        ("MountainCar-v0", lambda observation, env: 1, 5, [0, 0]),
    ],
)
def test_success_is_what_info_says_or_else_what_the_return_does(task, expert, limit, successes):
    table = unseen.evaluate("expert", task, range(2), 0, 1, 0.0, expert=expert, step_limit=limit)
    assert table["success"].tolist() == successes


def test_a_task_with_only_costs_keeps_its_episodes():
    def round_the_cliff(cell, env):
        return 0 if cell == 36 else 2 if cell == 35 else 1

    table = unseen.evaluate("hashmap", "CliffWalking-v1", [0], 1, 1, 0.0, expert=round_the_cliff)
    assert table[["return", "success", "steps"]].to_numpy().tolist() == [[-13, 0, 13]]


def test_a_level_that_the_expert_cannot_solve_is_skipped_and_counted(capsys):
    data = unseen.collect("test/Reporting-v0", [0, 1, 2, 6], Path("data"), cross, 1, 0, 0.0)
    assert Dataset(data).index["level"].tolist() == [0, 2, 6]
    assert "Skipped 1 of 4 levels" in capsys.readouterr().out
    for source in ({"expert": cross}, {"dataset": data}):
        table = unseen.evaluate("hashmap", "test/Reporting-v0", range(4), [0, 1], 1, 0.0, **source)
        assert (table["level"].tolist(), table.attrs["skipped_levels"]) == ([0, 2, 0, 2], 2)
        assert "skipped 2 of 4 levels, for want of demonstrations: 1, 3." in capsys.readouterr().err
    with pytest.raises(UnseenError, match="solved level 1 of test/Reporting-v0 0 times"):
        unseen.evaluate("hashmap", "test/Reporting-v0", [1], expert=cross)


def test_a_detour_keeps_the_experts_advice_as_its_label():
    data = Dataset(unseen.collect(ROOM, range(8), "data", WALKER, 1, 1, 0.0))
    assert {(each.detours, bool((each.steps["action"] != each.steps["label"]).any())) for each in data} >= {
        (False, False),
        (True, True),
    }
    assert set(data.arrays["label"].tolist()) == {0, 1, 2} < set(data.arrays["action"].tolist())


def test_collecting_again_keeps_the_same_episodes_and_refuses_others():
    first = Dataset(unseen.collect(LAKE, range(2), "data", lambda seen, env: cross(seen, env), sticky=0.0)).manifest
    unseen.collect(LAKE, range(2), "data", lambda seen, env: cross(seen, env), sticky=0.0)
    with pytest.raises(UnseenError, match="holds a dataset with other episodes"):
        unseen.collect(LAKE, range(2), "data", lambda seen, env: {9: 2, 10: 1}.get(seen, cross(seen, env)), sticky=0.0)
    with pytest.raises(UnseenError, match="solved no episode"):
        unseen.collect(LAKE, range(1), "none", lambda seen, env: 1)
    assert Dataset("data").verify().manifest == first and list(Path().iterdir()) == [Path("data")]


def test_an_id_that_is_registered_anew_is_played_anew():
    def steps(row):
        gym.registry[LAKE].entry_point = lambda: gym.make("FrozenLake-v1", desc=[row], is_slippery=False)
        return unseen.evaluate("hashmap", LAKE, [0], 1, 1, 0.0, expert=lambda seen, env: 2)["steps"].item()

    assert [steps("SFFG"), steps("SFGF")] == [3, 2]


@pytest.mark.parametrize(
    ("tasks", "expert", "message"),
    [
        ("Pendulum-v1", cross, "Pendulum-v1 has continuous actions, Box("),
        ("test/Words-v0", cross, "`observation` (Text) of test/Words-v0 cannot be read. A state needs"),
        ("CartPol-v1", cross, "Did you mean 'CartPole-v1'?"),
        ("no_such_module:Task-v0", cross, "Gymnasium cannot make no_such_module:Task-v0"),
        (LAKE, None, "has no expert of its own"),
        (LAKE, lambda seen: 0, "should take two arguments"),
        (LAKE, lambda seen, env: 4, "from 0 to 3, not 4"),
        ([LAKE, "CartPole-v1"], cross, "one dataset cannot hold both"),
        ([], cross, "tasks should list one or more"),
    ],
)
def test_what_cannot_be_collected_is_named_and_nothing_is_left(tasks, expert, message):
    with pytest.raises(UnseenError) as raised:
        unseen.collect(tasks, range(2), "data", expert)
    assert message in str(raised.value) and not list(Path().iterdir())


def test_a_field_that_is_left_out_is_named_and_so_is_a_value_that_a_model_does_not_know(capsys):
    unseen.evaluate("random", ROOM, [0], step_limit=1)
    assert f"`mission` (MissionSpace) of {ROOM} cannot be read" in capsys.readouterr().err
    model = unseen.train(unseen.collect(LAKE, range(2), "data", cross), steps=0)
    with pytest.raises(UnseenError, match="`observation` holds 36, and this model knows only its values from 0 to 15"):
        unseen.evaluate(model, "CliffWalking-v1", [0], shots=0)


def recorded_by_minari(task, name, seeds, act, **arguments):
    """With Gymnasium and Minari alone. Minari's `DataCollector` fills the same buffers, but it needs JAX."""
    buffers = []
    with gym.make(task, **arguments) as env:
        for seed in seeds:
            seen, rows = [env.reset(seed=seed)[0]], []
            while not (rows and any(rows[-1][2:])):
                observation, *outcome, _ = env.step(action := act(seen[-1], env))
                seen.append(observation)
                rows.append([action, *outcome])
            parts = tuple(map(list, zip(*seen, strict=True))) if isinstance(seen[0], tuple) else seen
            buffers.append(
                minari.data_collector.EpisodeBuffer(None, seed, None, parts, *map(list, zip(*rows, strict=True)))
            )
        minari.create_dataset_from_buffers(name, buffers, env)
    return Path("store", name), buffers


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.slow
def test_a_minari_dataset_is_trained_on_and_gives_demonstrations(capsys):
    seeds = [0, 1, 2, 2**64 - 5]
    folder, buffers = recorded_by_minari("Blackjack-v1", "cards/expert-v0", seeds, stick_at_17)
    assert unseen.train(folder, **TINY).actions == 2
    assert "has one episode of each level" in capsys.readouterr().err
    table = unseen.evaluate("hashmap", "Blackjack-v1", range(3), 1, 1, 0.0, dataset=str(folder))
    assert table["return"].tolist() == [sum(each.rewards) for each in buffers[:3] if any(each.rewards)]
    assert main(["import", str(folder), "--out", "cards"]) == 0
    assert [(each.seed, each.success) for each in Dataset("cards")] == [
        (each.seed, sum(each.rewards) > 0) for each in buffers
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minaris_own_spaces_are_enough_to_train_but_another_version_demonstrates_nothing():
    arguments = {"desc": ["SF" + "F" * 17 + "G"], "is_slippery": False}
    folder, _ = recorded_by_minari("FrozenLake-v1", "row-v0", [0, 1], lambda seen, env: 2, **arguments)
    assert unseen.train(folder, **TINY).settings.parts[0].symbols == 20
    with pytest.raises(UnseenError, match="is not of this task: 2 of 2 episodes differ"):
        unseen.evaluate("hashmap", LAKE, [0], dataset=folder)


@pytest.mark.parametrize(("task", "expert"), [("CartPole-v1", lambda seen, env: 0), (f"minigrid:{ROOM}", WALKER)])
@pytest.mark.slow
def test_an_export_into_a_namespace_is_listed_by_minari_and_comes_back_unchanged(task, expert):
    ours = Dataset(unseen.collect(task, range(2), "data", expert))
    assert main(["export", "data", "--out", "store/lab/ours/walks-v0"]) == 0
    assert list(minari.list_local_datasets()) == [minari.load_dataset("lab/ours/walks-v0").id] == ["lab/ours/walks-v0"]
    assert minari.namespace.list_local_namespaces() == ["lab", "lab/ours"]
    assert main(["import", "store/lab/ours/walks-v0", "--out", "back"]) == 0
    assert Dataset("back").manifest["checksums"] == ours.manifest["checksums"]


def test_a_stored_name_imports_no_module(tmp_path, monkeypatch):
    (tmp_path / "my_tasks.py").write_text("open('imported', 'w').close()\n")
    monkeypatch.syspath_prepend(tmp_path)
    manifest = unseen.collect(LAKE, range(1), "data", cross) / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"tasks": [f"my_tasks:{LAKE}"]}))
    assert main(["export", "data", "--out", "lake-v0"]) == 0 and not Path("imported").exists()


@pytest.mark.slow
def test_the_commands_give_what_the_functions_give(root, capsys):
    shutil.copy(root / "custom/minigrid_expert.py", "mine.py")
    shutil.copy(root / "custom/gru_model.py", "gru.py")
    playing, own = f"--task {ROOM} --expert mine.py:shortest_path --episodes 2", "gru.py:GruModel"
    changes = list(itertools.chain(*(["--set", f"{key}={value}"] for key, value in (TINY | {"model": own}).items())))
    assert main(f"collect {playing} --levels 0:3 --detour-episodes 2 --out data".split()) == 0
    assert main(["train", "data", "--seed", "1", "--out", "model", *changes]) == 0
    assert main(f"evaluate --agent model --model {own} {playing} --levels 5:7 --step-limit 9 --out a.csv".split()) == 0
    model = unseen.train(unseen.collect(ROOM, range(3), "data", WALKER), seed=1, model=own, **TINY)
    assert Path("model/model.safetensors").read_bytes() == (model.save("again") / "model.safetensors").read_bytes()
    table = unseen.evaluate(model, ROOM, [5, 6], episodes=2, expert=WALKER, step_limit=9)
    pd.testing.assert_frame_equal(pd.read_csv("a.csv"), table, atol=1e-4)
    for change, said in (("steps", "as in steps=500"), ("step=5", "Did you mean 'steps'?"), ("slopes=[1", "slopes")):
        assert main(["train", "data", "--set", change, "--out", "other"]) == 1 and said in capsys.readouterr().err
