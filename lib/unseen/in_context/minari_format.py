"""Datasets to and from Minari, the Farama Foundation's format for offline reinforcement learning."""

import hashlib
import itertools
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from unseen.envs.procgen.games import is_procgen
from unseen.envs.tasks import action_count, check_task, make_navigation
from unseen.errors import UnseenError
from unseen.files import filling, require_vacant
from unseen.in_context.episodes import CHOICES, Episode, State, fields_of, state_of
from unseen.in_context.store import Dataset, merge_datasets, write_dataset

_SHARD = 100  # Episodes in memory at once.


def export_dataset(dataset: Dataset, out: Path) -> None:
    """Minari keeps the state after the last step, and we do not. So each episode is replayed in its game."""
    require_vacant(out)
    if not re.fullmatch(r"[\w-]+-v\d+", label := out.resolve().name):
        raise UnseenError(f"{out}: Minari names a dataset's folder with a version, such as maze-v0.")
    boxes = {
        name: gym.spaces.Box(np.iinfo(kind).min, np.iinfo(kind).max, shape, np.dtype(kind).type)
        for name, (kind, shape) in fields_of(dataset.tasks[0]).items()
        if name not in CHOICES
    }
    spaces = gym.spaces.Dict(**boxes), gym.spaces.Discrete(action_count(dataset.tasks[0]))  # type: ignore[arg-type]
    with filling(out) as scratch:
        scratch.mkdir()
        storage = MinariStorage.new(scratch.absolute() / "data", *spaces, jpeg_encoding=False)
        storage.update_episodes(_replayed(map(dataset.__getitem__, range(len(dataset)))))
        about = {"dataset_id": label, "minari_version": minari.__version__, "unseen_origin": dataset.origin}
        storage.update_metadata(about | {"algorithm_name": str(dataset.origin.get("expert", "unknown"))})


def import_dataset(source: Path, out: Path, task: str | None = None) -> Dataset:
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
                episodes = [_episode(steps, about, task) for steps, about in stored]
            except (OSError, KeyError, IndexError, TypeError, ValueError) as error:
                cause = error if isinstance(error, UnseenError) else f"it is damaged, or not of this game ({error!r})."
                raise UnseenError(f"cannot import {source}: {cause}") from None
            differing += sum(_differing(episodes))
            for each in episodes:
                digest.update(json.dumps([each.task, each.level, each.success, each.detours]).encode())
                digest.update(b"".join(array.tobytes() for array in each.steps.values()))
            shards.append(Path(scratch) / str(first))
            write_dataset(shards[-1], episodes, {})
        about = storage.metadata
        origin = {"expert": about.get("algorithm_name", "unknown"), "minari": about.get("dataset_id", "")}
        if differing:
            lossy = about.get("jpeg_encoding", True) and is_procgen(episodes[0].task)
            origin["inexact"] = f"{differing} of {storage.total_episodes} episodes differ from their replay. " + (
                "Minari stored their frames as JPEG, which is lossy. Record with jpeg_encoding=False."
                if lossy
                else "Check --task, and record sticky actions with record_infos=True."
            )
        merge_datasets(whole, shards, about.get("unseen_origin", {}) | origin | {"key": digest.hexdigest()})
    return Dataset(out)


def _differing(episodes: Iterable[Episode]) -> Iterator[bool]:
    for task, group in itertools.groupby(episodes, lambda episode: episode.task):
        with make_navigation(task, 0.0) as env:
            yield from (_replay(env, episode) is None for episode in group)


def _replayed(episodes: Iterable[Episode]) -> Iterator[EpisodeBuffer]:
    for task, group in itertools.groupby(episodes, lambda episode: episode.task):
        with make_navigation(task, 0.0) as env:
            for episode in group:
                yield _buffer(env, episode)


def _replay(env: gym.Env, episode: Episode) -> tuple[list[State], bool] | None:
    """The states, with the one after the last step, and whether the game ended. None if it differs from the record."""
    steps, states = episode.steps, [state_of(env.reset(seed=episode.level)[0])]
    terminated = truncated = False
    for number, action in enumerate(steps["executed"].tolist()):
        same = all(np.array_equal(each, steps[name][number]) for name, each in states[-1].items())
        if terminated or truncated or not same:
            return None
        observation, reward, terminated, truncated, _ = env.step(action)
        if np.float32(float(reward)) != steps["reward"][number]:
            return None
        states.append(state_of(observation))
    return states, terminated


def _buffer(env: gym.Env, episode: Episode) -> EpisodeBuffer:
    if (replayed := _replay(env, episode)) is None:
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


def _episode(stored: dict[str, Any], about: dict[str, Any], task: str | None) -> Episode:
    options, infos, actions = about.get("options", {}), stored["infos"] or {}, np.asarray(stored["actions"])
    if not (task := options.get("task", task)):
        raise UnseenError("it does not name its task. Give that with --task.")
    if about.get("seed") is None or not 0 <= about["seed"] < 2**63:
        raise UnseenError(f"episode {stored['id']} has no level. Record each with `reset(seed=level)`.")
    seen = stored["observations"] if isinstance(stored["observations"], dict) else {"frame": stored["observations"]}
    if "blstats" in seen:
        states = [state_of({name: each[step] for name, each in seen.items()}) for step in range(len(actions))]
        seen = {name: np.stack([state[name] for state in states]) for name in states[0]}
    moves = {"action": actions} | {
        name: infos[name][1:] if name in infos else actions for name in ("executed", "label")
    }
    if "executed_action" in infos:
        moves["executed"] = infos["executed_action"][-len(actions) :]
    if not all(np.isin(each, range(action_count(check_task(task)))).all() for each in moves.values()):
        raise UnseenError(f"episode {stored['id']} has an action that is not one of 0 to {action_count(task) - 1}.")
    found, steps = seen | moves | {"reward": stored["rewards"]}, {}
    for name, (kind, shape) in fields_of(task).items():
        steps[name] = np.asarray(found[name][: len(actions)], kind)
        if steps[name].shape != (len(actions), *shape):
            raise UnseenError(f"in episode {stored['id']}, {name} does not have the shape {shape} of {task}.")
    success = options.get("success", infos["success"][-1] if "success" in infos else steps["reward"][-1] > 0)
    return Episode(task, about["seed"], bool(success), steps, bool(options.get("detours", False)))
