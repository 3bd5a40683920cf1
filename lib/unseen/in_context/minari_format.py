"""Datasets to and from Minari, the Farama Foundation's format for offline reinforcement learning."""

import functools
import hashlib
import itertools
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from unseen.errors import UnseenError
from unseen.files import filling, require_vacant
from unseen.in_context.dataset import Dataset, merge_datasets, write_dataset
from unseen.in_context.episodes import CHOICES, Episode, State
from unseen.in_context.task import Task

_SHARD = 100  # Episodes in memory at once.

Lookup = Callable[[str], Task]  # From a task's name.
Replay = tuple[list[State], bool]  # The states, with the one after the last step, and whether the game ended.


def export_dataset(dataset: Dataset, out: Path, task_named: Lookup) -> None:
    """Minari keeps the state after the last step, and we do not. So each episode is replayed in its game."""
    require_vacant(out)
    if not re.fullmatch(r"[\w-]+-v\d+", label := out.resolve().name):
        raise UnseenError(f"{out}: Minari names a dataset's folder with a version, such as maze-v0.")
    boxes = {
        name: gym.spaces.Box(np.iinfo(kind).min, np.iinfo(kind).max, shape, np.dtype(kind).type)
        for name, (kind, shape) in dataset.fields.items()
    }
    spaces = gym.spaces.Dict(list(boxes.items())), _action_space(task_named(dataset.tasks[0]))
    with filling(out) as scratch:
        scratch.mkdir()
        storage = MinariStorage.new(scratch.absolute() / "data", *spaces, jpeg_encoding=False)
        storage.update_episodes(_buffer(*each) for each in _replayed(dataset, task_named))
        about = {"dataset_id": label, "minari_version": minari.__version__, "unseen_origin": dataset.origin}
        storage.update_metadata(about | {"algorithm_name": str(dataset.origin.get("expert", "unknown"))})


def import_dataset(source: Path, out: Path, task_named: Lookup, task: str | None = None) -> Dataset:
    """One of our exports, or what Minari's collector recorded on `envs.make(task)`, reset with each level's number.

    Each episode is replayed. If some differ from the game, the dataset's origin says how under `inexact`.
    """
    require_vacant(out)
    storage, digest, differing = _open(source), hashlib.blake2b(digest_size=8), 0
    out.parent.mkdir(parents=True, exist_ok=True)
    with (
        filling(out) as whole,
        tempfile.TemporaryDirectory(".tmp", ".shards.", whole.parent) as scratch,
    ):
        shards = []
        for first in range(0, storage.total_episodes, _SHARD):
            numbers = range(first, min(first + _SHARD, storage.total_episodes))
            try:
                stored = zip(storage.get_episodes(numbers), storage.get_episode_metadata(numbers), strict=True)
                episodes = [_episode(steps, about, task_named, task) for steps, about in stored]
            except (OSError, KeyError, IndexError, TypeError, ValueError) as error:
                cause = error if isinstance(error, UnseenError) else f"it is damaged, or not of this game ({error!r})."
                raise UnseenError(f"cannot import {source}: {cause}") from None
            differing += sum(replay is None for _, replay in _replayed(episodes, task_named))
            for each in episodes:
                digest.update(json.dumps([each.task, each.level, each.success, each.detours]).encode())
                digest.update(b"".join(array.tobytes() for array in each.steps.values()))
            shards.append(Path(scratch) / str(first))
            write_dataset(shards[-1], episodes, {})
        about = storage.metadata
        origin = {"expert": about.get("algorithm_name", "unknown"), "minari": about.get("dataset_id", "")}
        if differing:
            lossy = about.get("jpeg_encoding", True) and any(each.ndim == 4 for each in episodes[0].steps.values())
            origin["inexact"] = f"{differing} of {storage.total_episodes} episodes differ from their replay. " + (
                "Minari stored their frames as JPEG, which is lossy. Record with jpeg_encoding=False."
                if lossy
                else "Check --task, and record sticky actions with record_infos=True."
            )
        merge_datasets(whole, shards, about.get("unseen_origin", {}) | origin | {"key": digest.hexdigest()})
    return Dataset(out)


def _replayed(episodes: Iterable[Episode], task_named: Lookup) -> Iterator[tuple[Episode, Replay | None]]:
    for name, group in itertools.groupby(episodes, lambda episode: episode.task):
        with (task := task_named(name)).make(0.0) as env:
            yield from ((episode, _replay(task, env, episode)) for episode in group)


@functools.cache
def _action_space(task: Task) -> Any:
    with task.make(0.0) as env:
        return env.action_space


def _replay(task: Task, env: gym.Env, episode: Episode) -> Replay | None:
    """None if the game differs from the record."""
    steps, states = episode.steps, [task.state(env.reset(seed=episode.level)[0])]
    terminated = truncated = False
    for number, action in enumerate(steps["executed"].tolist()):
        same = all(np.array_equal(each, steps[name][number]) for name, each in states[-1].items())
        if terminated or truncated or not same:
            return None
        observation, reward, terminated, truncated, _ = env.step(action)
        if np.float32(float(reward)) != steps["reward"][number]:
            return None
        states.append(task.state(observation))
    return states, terminated


def _buffer(episode: Episode, replayed: Replay | None) -> EpisodeBuffer:
    if replayed is None:
        raise UnseenError(f"an episode of level {episode.level} of {episode.task} no longer replays as stored.")
    steps, (states, terminated) = episode.steps, replayed
    going = [False] * (len(episode) - 1)
    return EpisodeBuffer(
        seed=episode.level,
        options={"task": episode.task, "success": episode.success, "detours": episode.detours},
        observations={name: np.stack([state[name] for state in states]) for name in states[0]},
        actions=steps["action"].tolist(),
        rewards=steps["reward"].tolist(),
        terminations=[*going, bool(terminated)],
        truncations=[*going, not terminated],
        infos={name: np.array([-1, *steps[name].tolist()]) for name in ("executed", "label")},  # The first is reset's.
    )


def _open(source: Path) -> MinariStorage:
    folder = (source / "data" if (source / "data").is_dir() else source).absolute()
    try:
        about = MinariStorage.read_raw_metadata(folder)
        # Without them Minari would build the environment that the file names, which runs code.
        if not {"observation_space", "action_space"} <= set(about):
            raise ValueError("its metadata has no spaces")
        if not about["total_episodes"]:
            raise ValueError("it has no episodes")
        return MinariStorage.read(folder)
    except (ValueError, KeyError, TypeError, AssertionError, ImportError, RecursionError) as error:
        raise UnseenError(f"{source} is not a Minari dataset that can be read here: {error}.") from None


def _episode(stored: dict[str, Any], about: dict[str, Any], task_named: Lookup, given: str | None) -> Episode:
    options, infos, actions = about.get("options", {}), stored["infos"] or {}, np.asarray(stored["actions"])
    if not (named := options.get("task", given)):
        raise UnseenError("it does not name its task. Give that with --task.")
    if about.get("seed") is None or not 0 <= about["seed"] < 2**63:
        raise UnseenError(f"episode {stored['id']} has no level. Record each with `reset(seed=level)`.")
    task, seen = task_named(named), stored["observations"]
    if not (isinstance(seen, dict) and seen.keys() == task.fields.keys()):  # They are observations, and not states.
        rows = (
            seen
            if isinstance(seen, np.ndarray)
            else (dict(zip(seen, row, strict=True)) for row in zip(*seen.values(), strict=True))
        )
        states = list(map(task.state, itertools.islice(rows, len(actions))))
        seen = {name: np.stack([state[name] for state in states]) for name in task.fields}
    moves = {"action": actions} | {
        name: infos[name][1:] if name in infos else actions for name in ("executed", "label")
    }
    if "executed_action" in infos:
        moves["executed"] = infos["executed_action"][-len(actions) :]
    count = _action_space(task).n
    if not all(np.isin(each, range(count)).all() for each in moves.values()):
        raise UnseenError(f"episode {stored['id']} has an action that is not one of 0 to {count - 1}.")
    found, steps = seen | moves | {"reward": stored["rewards"]}, {}
    for name, (kind, shape) in {**task.fields, **{name: (kind, ()) for name, kind in CHOICES.items()}}.items():
        steps[name] = np.asarray(found[name][: len(actions)], kind)
        if steps[name].shape != (len(actions), *shape):
            raise UnseenError(f"in episode {stored['id']}, {name} does not have the shape {shape} of {named}.")
    success = options.get("success", infos["success"][-1] if "success" in infos else steps["reward"][-1] > 0)
    return Episode(task.name, about["seed"], bool(success), steps, bool(options.get("detours", False)))
