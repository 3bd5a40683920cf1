"""Training, storing and consulting a learned expert for one task."""

import functools
import math
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from unseen.config.schema import E3b, OnPolicy, Ppo
from unseen.config.seeds import derive_seed, generator
from unseen.config.workspace import Executor
from unseen.envs.minihack_env import Observation
from unseen.envs.procgen.games import is_procgen
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError
from unseen.files import atomic, has_key, read_manifest, write_json
from unseen.in_context.checkpoints import keep, resume
from unseen.in_context.demonstrations import make_navigation
from unseen.in_context.learned.e3b import Novelty
from unseen.in_context.learned.networks import ActorCritic, dungeon, impala, packed
from unseen.in_context.learned.ppo import ModelConfig
from unseen.in_context.procgen.expert import ExpertSpec
from unseen.pipeline.devices import device
from unseen.pipeline.jobs import Job, report_share
from unseen.pipeline.runs import run_jobs
from unseen.provenance import code_fingerprint, fingerprint

VERSION = 1
_SAVE_EVERY = 10.0  # Seconds.


def train_experts(
    levels: dict[str, range], settings: OnPolicy, folder: Path, executor: Executor
) -> dict[str, ExpertSpec]:
    """An expert for each task, on its levels. Those that are missing are trained."""
    jobs, teachers = [], {}
    for task, span in levels.items():
        out, key = folder / short_name(task), _key(task, span, settings)
        done = has_key(out / "config.json", "expert", VERSION, key)
        jobs.append(Job(functools.partial(_train, task, span, settings, out), done, needs="gpu"))
        teachers[task] = ExpertSpec(str(out), key)
    run_jobs("train experts", jobs, executor)
    return teachers


def new_learner(task: str, levels: range, settings: OnPolicy) -> ModelConfig:
    torch.manual_seed(derive_seed("expert", task))
    envs, random = [make_navigation(task, 0.0) for _ in range(settings.games)], generator("expert", task)
    novelty = Novelty(settings, device()) if isinstance(settings, E3b) else None
    return ModelConfig(_network(settings), envs, lambda: levels[random.integers(len(levels))], settings, novelty)


def _key(task: str, levels: range, settings: OnPolicy) -> str:
    return fingerprint(task, [levels.start, levels.stop], asdict(settings), code_fingerprint(__name__))


def _network(settings: OnPolicy) -> ActorCritic:
    if isinstance(settings, E3b):
        return dungeon(settings.glyph_width, settings.width)
    assert isinstance(settings, Ppo)
    return impala(settings.channels)


def _train(task: str, levels: range, settings: OnPolicy, out: Path) -> None:
    """A killed run goes on from its last kept update, with new episodes."""
    torch.set_num_threads(1)
    key, learner = _key(task, levels, settings), new_learner(task, levels, settings)
    state, spread, saved = out.with_name(f".{out.name}.{key}.resume"), learner.spread, time.monotonic()
    updates = math.ceil(settings.steps / settings.games / settings.horizon)
    curve: list[float | None] = []
    if kept := resume(state, learner.weights, [learner.optimizer]):
        curve, (spread.mean, spread.var, spread.count) = kept
    while len(curve) < updates:
        ended = learner.update()
        curve.append(float(np.mean(ended)) if ended else None)
        if time.monotonic() - saved > _SAVE_EVERY:
            progress = [curve, [float(spread.mean), float(spread.var), spread.count]]
            keep(state, learner.weights, [learner.optimizer], progress)
            saved = time.monotonic()
        report_share(len(curve) / updates)
    with atomic(out) as scratch:
        config = {"format": "unseen-expert", "version": VERSION, "key": key, "task": task, "returns": curve}
        write_json(scratch / "config.json", config | {"settings": asdict(settings)})
        (scratch / "model.safetensors").write_bytes(save(learner.network.cpu().state_dict()))
    state.unlink(missing_ok=True)


class Learned:
    """For one episode. It sees only what a model sees."""

    gave_up = False

    def __init__(self, teacher: ExpertSpec, random: np.random.Generator) -> None:
        self._network, self._random = _load(teacher), random

    def act(self, frame: np.ndarray) -> int:
        return self.advise({"frame": frame})

    @torch.inference_mode()
    def advise(self, observation: Observation) -> int:
        logits = self._network(torch.from_numpy(packed(observation))[None])[0][0].numpy()
        return int((logits + self._random.gumbel(size=len(logits))).argmax())


@functools.lru_cache(maxsize=1)
def _load(teacher: ExpertSpec) -> ActorCritic:
    torch.set_num_threads(1)
    folder = Path(teacher.folder)
    config = read_manifest(folder / "config.json", "expert", VERSION)
    network = _network((Ppo if is_procgen(config["task"]) else E3b)(**config["settings"]))
    try:
        network.load_state_dict(load_file(folder / "model.safetensors"))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UnseenError(f"{folder / 'model.safetensors'} is missing or damaged: {error}") from None
    return network.eval()
