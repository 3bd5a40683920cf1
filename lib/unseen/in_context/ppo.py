"""The paper's learned experts: proximal policy optimization (Schulman et al. 2017), and a trained agent's advice.

A game's subclass of `ExpertRun` gives the network, and perhaps a bonus for exploring.
"""

import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
import torch
from gymnasium.wrappers.utils import RunningMeanStd
from torch import Tensor, nn

from unseen.config.seeds import derive_seed, generator
from unseen.files import has_key, read_manifest
from unseen.in_context.episodes import State
from unseen.in_context.settings import OnPolicy
from unseen.in_context.task import Advisor, Task
from unseen.in_context.weights import load_progress, read_weights, save_progress, write_weights
from unseen.pipeline.devices import device
from unseen.pipeline.jobs import report_share
from unseen.pipeline.keys import Run

VERSION = 2  # Version 1 has no checksum.
_SAVE_EVERY = 10.0  # Seconds.
_CLIP, _VALUE, _NORM, _REWARD = 0.2, 0.5, 0.5, 10.0  # The policy's clip, the value's weight, and two more clips.


class ActorCritic(nn.Module):
    """Maps a batch of rows from `packed` to logits and values."""

    def __init__(self, body: nn.Module, width: int, actions: int) -> None:
        super().__init__()
        self.body, self.policy, self.value = body, nn.Linear(width, actions), nn.Linear(width, 1)
        nn.init.orthogonal_(self.policy.weight, 0.01)

    def forward(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        x = self.body(seen)
        return self.policy(x), self.value(x)[:, 0]


class Novelty(nn.Module):
    """A bonus for exploring, which has weights and a loss of its own."""

    def bonus(self, seen: Tensor, starts: Tensor) -> Tensor:
        """For each game's new state. `starts` marks those that begin an episode."""
        raise NotImplementedError

    def loss(self, seen: Tensor, after: Tensor, actions: Tensor, going: Tensor) -> Tensor:
        raise NotImplementedError


def packed(state: State) -> np.ndarray:
    """As one row."""
    return np.concatenate([each.ravel() for each in state.values()])


class PpoTrainer:
    """`network` maps observations to logits and values. `level` draws an episode's level. `novelty` adds a bonus."""

    def __init__(
        self,
        network: nn.Module,
        task: Task,
        level: Callable[[], int],
        settings: OnPolicy,
        novelty: Novelty | None = None,
    ) -> None:
        self.network, self._task, self._level, self._settings, self._novelty = network, task, level, settings, novelty
        self._envs = envs = [task.make(0.0) for _ in range(settings.games)]
        self._device = device()
        self.weights = nn.ModuleList([network] if novelty is None else [network, novelty]).to(self._device)
        self.optimizer = torch.optim.Adam(self.weights.parameters(), settings.learning_rate, eps=1e-5, fused=True)
        self._seen = self._tensor([packed(task.state(env.reset(seed=level())[0])) for env in envs])
        self._earned, self._discounted = np.zeros((2, len(envs)))
        self.spread = RunningMeanStd()  # Of the discounted return. Rewards are divided by it.
        self._bonus(np.zeros(len(envs)))

    def update(self) -> list[float]:
        """Play `horizon` steps of each game, and learn from them. Returns the returns of the episodes that ended."""
        ended: list[float] = []
        with torch.no_grad():
            played = [self._step(ended) for _ in range(self._settings.horizon)]
            seen, actions, chances, values, rewards, going = map(torch.stack, zip(*played, strict=True))
            last = self.network(self._seen)[1]
        gains = advantages(rewards, torch.cat([values, last[None]]), going, self._settings)
        states, games = torch.cat([seen.flatten(0, 1), self._seen]), len(self._envs)
        actions, going, *targets = (each.flatten() for each in (actions, going, chances, gains, gains + values))
        for _ in range(self._settings.epochs):
            for rows in torch.randperm(len(actions)).to(self._device).chunk(self._settings.minibatches):
                loss = self._loss(states[rows], actions[rows], *(each[rows] for each in targets))
                if self._novelty is not None:
                    loss = loss + self._novelty.loss(states[rows], states[rows + games], actions[rows], going[rows])
                self.optimizer.zero_grad()
                loss.backward()
                for part in self.weights:
                    nn.utils.clip_grad_norm_(part.parameters(), _NORM, foreach=True)
                self.optimizer.step()
        return ended

    def _tensor(self, values: Sequence[np.ndarray] | np.ndarray) -> Tensor:
        return torch.from_numpy(np.array(values)).to(self._device)

    @torch.no_grad()
    def _bonus(self, going: np.ndarray) -> np.ndarray | float:
        if self._novelty is None:
            return 0.0
        return self._novelty.bonus(self._seen, self._tensor(going == 0)).cpu().numpy()

    def _step(self, ended: list[float]) -> tuple[Tensor, ...]:
        logits, values = self.network(seen := self._seen)
        policy, after = torch.distributions.Categorical(logits=logits), []
        actions, (rewards, going) = policy.sample(), np.ones((2, len(self._envs)), np.float32)
        for place, (env, action) in enumerate(zip(self._envs, actions.tolist(), strict=True)):
            observation, reward, terminated, truncated, _ = env.step(action)
            rewards[place] = float(reward)
            if terminated or truncated:
                ended.append(float(self._earned[place] + rewards[place]))
                observation, going[place] = env.reset(seed=self._level())[0], 0
            after.append(packed(self._task.state(observation)))
        self._seen, self._earned = self._tensor(after), (self._earned + rewards) * going
        paid = rewards + self._bonus(going)
        self._discounted = self._settings.discount * self._discounted + paid
        self.spread.update(self._discounted)
        self._discounted *= going
        scaled = self._tensor((paid / np.sqrt(self.spread.var + 1e-8)).clip(-_REWARD, _REWARD).astype(np.float32))
        return seen, actions, policy.log_prob(actions), values, scaled, self._tensor(going)

    def _loss(self, seen: Tensor, actions: Tensor, chances: Tensor, gains: Tensor, returns: Tensor) -> Tensor:
        logits, values = self.network(seen)
        policy, gains = torch.distributions.Categorical(logits=logits), (gains - gains.mean()) / (gains.std() + 1e-8)
        ratio = (policy.log_prob(actions) - chances).exp()
        gained = torch.minimum(ratio * gains, ratio.clamp(1 - _CLIP, 1 + _CLIP) * gains)
        return (_VALUE * (values - returns).square() / 2 - gained - self._settings.entropy * policy.entropy()).mean()


def advantages(rewards: Tensor, values: Tensor, going: Tensor, settings: OnPolicy) -> Tensor:
    """Generalized advantage estimates, (steps, games). `values` has one step more; `going` is 0 at an end."""
    errors = rewards + settings.discount * going * values[1:] - values[:-1]
    for step in reversed(range(len(errors) - 1)):
        errors[step] += settings.discount * settings.trace * going[step] * errors[step + 1]
    return errors


@dataclass(frozen=True)
class ExpertRun(Run):
    """A killed run goes on from its last saved update, with new episodes."""

    task: Task
    levels: range
    settings: OnPolicy

    needs = "gpu"
    name: ClassVar[str]  # Of the method.

    def network(self) -> ActorCritic:
        raise NotImplementedError

    def novelty(self) -> Novelty | None:
        return None

    def trainer(self) -> PpoTrainer:
        torch.manual_seed(derive_seed("expert", self.task.name))
        rng, levels, novelty = generator("expert", self.task.name), self.levels, self.novelty()
        return PpoTrainer(self.network(), self.task, lambda: levels[rng.integers(len(levels))], self.settings, novelty)

    def write(self, out: Path, key: str) -> None:
        torch.set_num_threads(1)
        settings, trainer = self.settings, self.trainer()
        state, spread, saved = out.with_name(f".{out.name}.{key}.resume"), trainer.spread, time.monotonic()
        updates = math.ceil(settings.steps / settings.games / settings.horizon)
        curve: list[float | None] = []
        if kept := load_progress(state, trainer.weights, [trainer.optimizer]):
            curve, (spread.mean, spread.var, spread.count) = kept
        while len(curve) < updates:
            ended = trainer.update()
            curve.append(float(np.mean(ended)) if ended else None)
            if time.monotonic() - saved > _SAVE_EVERY:
                progress = [curve, [float(spread.mean), float(spread.var), spread.count]]
                save_progress(state, trainer.weights, [trainer.optimizer], progress)
                saved = time.monotonic()
            report_share(len(curve) / updates)
        config = {"format": "unseen-expert", "version": VERSION, "key": key, "task": self.task.name, "returns": curve}
        write_weights(out, trainer.network, config | {"settings": asdict(settings)})
        state.unlink(missing_ok=True)

    def is_stored(self, out: Path, key: str) -> bool:
        return has_key(out / "config.json", "expert", VERSION, key)


@dataclass(frozen=True)
class LearnedExpert:
    """What `run` stored in `folder`, as an `Expert`. It sees only what a model sees."""

    run: ExpertRun
    folder: Path

    @property
    def name(self) -> str:
        return self.run.name

    @property
    def payload(self) -> list[object]:
        return [type(self.run), self.folder / "model.safetensors"]

    def advisor(self, task: Task, env: gym.Env, rng: np.random.Generator) -> Advisor:
        config = read_manifest(self.folder / "config.json", "expert", VERSION)
        return _Sampling(_load(self, config.get("checksum")), task, rng)


class _Sampling(Advisor):
    def __init__(self, network: ActorCritic, task: Task, rng: np.random.Generator) -> None:
        self._network, self._task, self._rng = network, task, rng

    @torch.inference_mode()
    def act(self, observation: Any) -> int:
        logits = self._network(torch.from_numpy(packed(self._task.state(observation)))[None])[0][0].numpy()
        return int((logits + self._rng.gumbel(size=len(logits))).argmax())


@functools.lru_cache(maxsize=1)
def _load(expert: LearnedExpert, checksum: str | None) -> ActorCritic:
    torch.set_num_threads(1)
    network, config = expert.run.network(), read_manifest(expert.folder / "config.json", "expert", VERSION)
    network.load_state_dict(read_weights(expert.folder, config))
    return network.eval()
