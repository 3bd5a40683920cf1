"""Datasets to and from Minari, the Farama Foundation's format for offline reinforcement learning."""

import functools
import hashlib
import itertools
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import NAMESPACE_REGEX, create_namespace, list_local_namespaces

from unseen.envs.tasks import without_module
from unseen.errors import UnseenError
from unseen.files import filling, require_vacant
from unseen.in_context.dataset import Dataset, merge_datasets, write_dataset
from unseen.in_context.demonstrations import Replay, replayed
from unseen.in_context.episodes import CHOICES, Episode
from unseen.in_context.task import Task, spaces_of

_SHARD = 100  # Episodes in memory at once.

Lookup = Callable[[str], Task]  # From a task's name.


def export_dataset(dataset: Dataset, out: Path, task_named: Lookup) -> None:
    """Minari keeps the state after the last step, and we do not. So each episode is replayed in its game."""
    require_vacant(out)
    namespace, label = _id_of(out)
    task_named = _stored_tasks(task_named)
    boxes = {name: _box(np.dtype(kind), shape) for name, (kind, shape) in dataset.fields.items()}
    actions = max((_action_space(task_named(name)) for name in dataset.tasks), key=lambda space: space.n)
    spaces = gym.spaces.Dict(list(boxes.items())), actions
    with filling(out) as scratch:
        scratch.mkdir()
        storage = MinariStorage.new(scratch.absolute() / "data", *spaces, jpeg_encoding=False)
        storage.update_episodes(_buffer(*each) for each in _replayed(dataset, task_named))
        about = {"dataset_id": label, "minari_version": minari.__version__, "unseen_origin": dataset.origin}
        storage.update_metadata(about | {"algorithm_name": str(dataset.origin.get("expert", "unknown"))})
    if namespace and namespace not in list_local_namespaces():
        create_namespace(namespace)


def _id_of(out: Path) -> tuple[str, str]:
    """The namespace and the whole id. In Minari's own store, the id is the path below it."""
    store, folder = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser(), out.resolve()
    if not re.fullmatch(r"[\w-]+-v\d+", folder.name):
        raise UnseenError(f"{out}: Minari names a dataset's folder with a version, such as maze-v0.")
    label = folder.relative_to(store.resolve()).as_posix() if store.resolve() in folder.parents else folder.name
    if (namespace := label.rpartition("/")[0]) and not NAMESPACE_REGEX.fullmatch(namespace):
        raise UnseenError(f"{out}: a namespace of Minari has two or more letters, digits, - or _, not '{namespace}'.")
    return namespace, label


def _box(kind: np.dtype, shape: tuple[int, ...]) -> gym.spaces.Box:
    if kind.kind in "iu":
        return gym.spaces.Box(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind.type)
    low, high = (-np.inf, np.inf) if kind.kind == "f" else (0, 1)
    return gym.spaces.Box(low, high, shape, kind.type)


def _stored_tasks(task_named: Lookup) -> Lookup:
    """Each is looked up once, and without the module that a file may name."""
    return functools.cache(lambda name: task_named(without_module(name)))


def import_dataset(source: Path, out: Path, task_named: Lookup, task: str | None = None) -> Dataset:
    """One of our exports, or what Minari's collector recorded on a task's environment, reset with each level's number.

    Each episode is replayed. If some differ from the game, the dataset's origin says how under `inexact`.
    The task is the one that an export names, or else `task`, or else the id that Minari recorded.
    """
    require_vacant(out)
    storage, digest, differing = _open(source), hashlib.blake2b(digest_size=8), 0
    if task and task != without_module(task):
        task_named(task)  # Its module registers it.
    task, task_named, names = task or _recorded_id(storage), _stored_tasks(task_named), dict[str, None]()
    first_action = int(getattr(storage.action_space, "start", 0))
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
                episodes = [_episode(steps, about, task_named, task, first_action) for steps, about in stored]
            except (OSError, KeyError, IndexError, TypeError, ValueError) as error:
                cause = error if isinstance(error, UnseenError) else f"it is damaged, or not of this game ({error!r})."
                raise UnseenError(f"cannot import {source}: {cause}") from None
            for place, (each, replay) in enumerate(_replayed(list(episodes), task_named)):
                episodes[place] = each = replace(each, success=replay.success) if replay else each
                differing, names[each.task] = differing + (not replay and task_named(each.task).is_playable), None
                digest.update(json.dumps([each.task, each.level, each.success, each.detours]).encode())
                digest.update(b"".join(array.tobytes() for array in each.steps.values()))
            shards.append(Path(scratch) / str(first))
            write_dataset(shards[-1], episodes, {})
        about = storage.metadata
        origin = {"expert": about.get("algorithm_name", "unknown"), "minari": about.get("dataset_id", "")}
        origin |= spaces_of(map(task_named, names))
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
        if not (task := task_named(name)).is_playable:
            yield from ((episode, None) for episode in group)
            continue
        with task.make(0.0) as env:
            yield from ((episode, replayed(task, env, episode)) for episode in group)


@functools.lru_cache(maxsize=64)
def _action_space(task: Task) -> Any:
    with task.make(0.0) as env:
        return env.action_space


def _buffer(episode: Episode, replay: Replay | None) -> EpisodeBuffer:
    if replay is None:
        raise UnseenError(f"an episode of level {episode.level} of {episode.task} no longer replays as stored.")
    steps, (states, terminated, _) = episode.steps, replay
    going = [False] * (len(episode) - 1)
    return EpisodeBuffer(
        seed=episode.seed,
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


def recorded_environment(source: Path) -> tuple[str | None, gym.Space, gym.Space]:
    """Its id, and its spaces of observations and of actions. One of our exports has no id."""
    storage = _open(source)
    return _recorded_id(storage), storage.observation_space, storage.action_space


def _recorded_id(storage: MinariStorage) -> str | None:
    """Of the environment that Minari recorded. Only its id is read, and never the entry point that the file names."""
    try:
        return str(json.loads(storage.metadata["env_spec"])["id"])
    except (KeyError, TypeError, ValueError):
        return None


def _at(observations: Any, time: int) -> Any:
    """One observation. Minari keeps an array, or a list, for each part of a Dict or a Tuple."""
    if isinstance(observations, dict):
        return {key: _at(each, time) for key, each in observations.items()}
    return tuple(_at(each, time) for each in observations) if isinstance(observations, tuple) else observations[time]


def _episode(
    stored: dict[str, Any], about: dict[str, Any], task_named: Lookup, given: str | None, first_action: int
) -> Episode:
    options, infos, actions = about.get("options", {}), stored["infos"] or {}, np.asarray(stored["actions"])
    actions = actions - first_action
    if not (named := options.get("task", given)):
        raise UnseenError("it does not name its task. Give that with --task.")
    task, seen, seed = task_named(named), stored["observations"], about.get("seed")
    seed = stored["id"] if seed is None and not task.is_playable else seed
    if seed is None or not 0 <= int(seed) <= task.largest_level:
        raise UnseenError(f"episode {stored['id']} has no level. Record each with `reset(seed=level)`.")
    if not (isinstance(seen, dict) and seen.keys() == task.fields.keys()):  # They are observations, and not states.
        states = [task.state(_at(seen, time)) for time in range(len(actions))]
        seen = {name: np.stack([state[name] for state in states]) for name in task.fields}
    moves = {"action": actions} | {
        name: infos[name][1:] if name in infos else actions for name in ("executed", "label")
    }
    if "executed_action" in infos:
        moves["executed"] = infos["executed_action"][-len(actions) :]
    count = _action_space(task).n if task.is_playable else task.moves
    if not all(np.isin(each, range(count)).all() for each in moves.values()):
        raise UnseenError(f"episode {stored['id']} has an action that is not one of 0 to {count - 1}.")
    found, steps = seen | moves | {"reward": stored["rewards"]}, {}
    for name, (kind, shape) in {**task.fields, **{name: (kind, ()) for name, kind in CHOICES.items()}}.items():
        steps[name] = np.asarray(found[name][: len(actions)], kind)
        if steps[name].shape != (len(actions), *shape):
            raise UnseenError(f"in episode {stored['id']}, {name} does not have the shape {shape} of {named}.")
    success = options.get("success", infos["success"][-1] if "success" in infos else steps["reward"][-1] > 0)
    level = int(np.uint64(seed).astype(np.int64))
    return Episode(task.name, level, bool(success), steps, bool(options.get("detours", False)))
