"""The paper's learned experts: proximal policy optimization (Schulman et al. 2017), and a trained agent's advice.

A game's subclass of `ExpertRun` gives the network, and perhaps a bonus for exploring.
"""

import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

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
_CLIP = 0.2  # Of the policy's ratio, and of the change in a value.
_VALUE, _NORM, _REWARD = 0.5, 0.5, 10.0  # The value loss's weight, and the clips of a gradient and of a scaled reward.


class ActorCritic(nn.Module):
    """Maps rows from `packed` to logits and values. With `lstm`, it remembers its episode."""

    def __init__(self, body: nn.Module, width: int, actions: int, lstm: bool = False) -> None:
        super().__init__()
        self.body, self.policy, self.value = body, nn.Linear(width, actions), nn.Linear(width, 1)
        self.lstm, self.memory_width = nn.LSTMCell(width, width) if lstm else None, 2 * width * lstm
        nn.init.orthogonal_(self.policy.weight, 0.01)

    def forward(self, seen: Tensor, memory: Tensor, going: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits and values for `seen`, (steps, games, row), and the memory after it, (games, memory_width).

        `going`, (steps, games), is 0 where an episode ends with that step.
        """
        x = self.body(seen.flatten(0, 1)).unflatten(0, going.shape)
        if self.lstm:
            outputs = []
            for features, goes_on in zip(x, going[..., None], strict=True):
                output, cell = self.lstm(features, memory.chunk(2, dim=1))
                memory = torch.cat([output, cell], dim=1) * goes_on
                outputs.append(output)
            x = torch.stack(outputs)
        return self.policy(x), self.value(x)[..., 0], memory

    def step(self, seen: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The same for one step of each game."""
        logits, values, memory = self(seen[None], memory, memory.new_ones(1, len(seen)))
        return logits[0], values[0], memory


class Novelty(nn.Module):
    """A bonus for exploring, which has weights and a loss of its own."""

    def with_bonus(self, rewards: Tensor, seen: Tensor, starts: Tensor) -> Tensor:
        """The rewards of the step that led to each game's new state. `starts` marks those that begin an episode."""
        raise NotImplementedError

    def loss(self, seen: Tensor, actions: Tensor, going: Tensor) -> Tensor:
        """Each is (steps, games, ...), and `seen` has one step more."""
        raise NotImplementedError


class Rollout(NamedTuple):
    """Each is (steps, games, ...)."""

    seen: Tensor
    memory: Tensor  # Before the step.
    actions: Tensor
    chances: Tensor  # Of the actions, as logarithms.
    values: Tensor
    rewards: Tensor
    going: Tensor


def packed(state: State) -> np.ndarray:
    """As one row."""
    return np.concatenate([each.ravel() for each in state.values()])


class PpoTrainer:
    """`level` draws an episode's level, and `novelty` adds a bonus."""

    def __init__(
        self,
        network: ActorCritic,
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
        self._memory = torch.zeros(len(envs), network.memory_width, device=self._device)
        self._earned, self._discounted = np.zeros((2, len(envs)))
        self.spread = RunningMeanStd()  # Of the discounted return. Rewards are divided by it.
        self._paid(*np.zeros((2, len(envs)), np.float32))  # The first states count as seen.

    def update(self) -> list[tuple[float, bool]]:
        """Play `horizon` steps of each game, and learn from them. Returns each ended episode's return and success."""
        settings, ended = self._settings, list[tuple[float, bool]]()
        with torch.no_grad():
            played = Rollout(*map(torch.stack, zip(*(self._step(ended) for _ in range(settings.horizon)), strict=True)))
            last = self.network.step(self._seen, self._memory)[1]
        gains = advantages(played.rewards, torch.cat([played.values, last[None]]), played.going, settings)
        states = torch.cat([played.seen, self._seen[None]])
        span = settings.horizon if self.network.lstm else 1  # A minibatch is made of runs of so many steps.
        for _ in range(settings.epochs):
            for runs in torch.randperm(gains.numel() // span).to(self._device).chunk(settings.minibatches):
                games = runs % settings.games
                steps = runs // settings.games * span + torch.arange(span + 1, device=self._device)[:, None]
                batch = Rollout(*(each[steps[:-1], games] for each in played))
                loss = self._loss(batch, gains[steps[:-1], games])
                if self._novelty is not None:
                    loss = loss + self._novelty.loss(states[steps, games], batch.actions, batch.going)
                self.optimizer.zero_grad()
                loss.backward()
                for part in self.weights:
                    nn.utils.clip_grad_norm_(part.parameters(), _NORM, foreach=True)
                self.optimizer.step()
        return ended

    def _tensor(self, values: Sequence[np.ndarray] | np.ndarray) -> Tensor:
        return torch.from_numpy(np.array(values)).to(self._device)

    @torch.no_grad()
    def _paid(self, rewards: np.ndarray, going: np.ndarray) -> np.ndarray:
        if self._novelty is None:
            return rewards
        return self._novelty.with_bonus(self._tensor(rewards), self._seen, self._tensor(going == 0)).cpu().numpy()

    def _step(self, ended: list[tuple[float, bool]]) -> Rollout:
        seen, before = self._seen, self._memory
        logits, values, memory = self.network.step(seen, before)
        policy, after = torch.distributions.Categorical(logits=logits), []
        actions, (rewards, going) = policy.sample(), np.ones((2, len(self._envs)), np.float32)
        for place, (env, action) in enumerate(zip(self._envs, actions.tolist(), strict=True)):
            observation, reward, terminated, truncated, info = env.step(action)
            rewards[place] = float(reward)
            if terminated or truncated:
                ended.append((float(self._earned[place] + rewards[place]), bool(info["success"])))
                observation, going[place] = env.reset(seed=self._level())[0], 0
            after.append(packed(self._task.state(observation)))
        self._seen, self._earned = self._tensor(after), (self._earned + rewards) * going
        self._memory, paid = memory * self._tensor(going)[:, None], self._paid(rewards, going)
        self._discounted = self._settings.discount * self._discounted + paid
        self.spread.update(self._discounted)
        self._discounted *= going
        scaled = self._tensor((paid / np.sqrt(self.spread.var + 1e-8)).clip(-_REWARD, _REWARD).astype(np.float32))
        return Rollout(seen, before, actions, policy.log_prob(actions), values, scaled, self._tensor(going))

    def _loss(self, batch: Rollout, gains: Tensor) -> Tensor:
        logits, values, _ = self.network(batch.seen, batch.memory[0], batch.going)
        error = value_loss(values, batch.values, batch.values + gains)
        policy, gains = torch.distributions.Categorical(logits=logits), (gains - gains.mean()) / (gains.std() + 1e-8)
        ratio = (policy.log_prob(batch.actions) - batch.chances).exp()
        gained = torch.minimum(ratio * gains, ratio.clamp(1 - _CLIP, 1 + _CLIP) * gains)
        return (_VALUE * error - gained - self._settings.entropy * policy.entropy()).mean()


def value_loss(values: Tensor, before: Tensor, returns: Tensor) -> Tensor:
    """Clipped, as in Cobbe et al. (2020): a value gains nothing by moving far from what it was `before`."""
    clipped = before + (values - before).clamp(-_CLIP, _CLIP)
    return torch.maximum((values - returns).square(), (clipped - returns).square()) / 2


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
    seed: int = 0

    needs = "gpu"
    name: ClassVar[str]  # Of the method.

    def network(self) -> ActorCritic:
        raise NotImplementedError

    def novelty(self) -> Novelty | None:
        return None

    def trainer(self) -> PpoTrainer:
        torch.manual_seed(derive_seed("expert", self.task.name, self.seed))
        rng, levels, novelty = generator("expert", self.task.name, self.seed), self.levels, self.novelty()
        return PpoTrainer(self.network(), self.task, lambda: levels[rng.integers(len(levels))], self.settings, novelty)

    def write(self, out: Path, key: str) -> None:
        torch.set_num_threads(1)
        settings, trainer = self.settings, self.trainer()
        state, spread, saved = out.with_name(f".{out.name}.{key}.resume"), trainer.spread, time.monotonic()
        updates = math.ceil(settings.steps / settings.games / settings.horizon)
        curve: list[list[float]] = []  # For each update: the episodes that ended, their returns and their successes.
        if kept := load_progress(state, trainer.weights, [trainer.optimizer]):
            curve, (spread.mean, spread.var, spread.count) = kept
        while len(curve) < updates:
            ended = trainer.update()
            curve.append([len(ended), sum(earned for earned, _ in ended), sum(won for _, won in ended)])
            if time.monotonic() - saved > _SAVE_EVERY:
                progress = [curve, [float(spread.mean), float(spread.var), spread.count]]
                save_progress(state, trainer.weights, [trainer.optimizer], progress)
                saved = time.monotonic()
            report_share(len(curve) / updates)
        config = {"format": "unseen-expert", "version": VERSION, "key": key, "task": self.task.name}
        config["returns"] = [earned / count if count else None for count, earned, _ in curve]
        config["episodes"], _, config["successes"] = zip(*curve, strict=True)
        write_weights(out, trainer.network, config | {"settings": asdict(settings)})
        state.unlink(missing_ok=True)

    def is_stored(self, out: Path, key: str) -> bool:
        return has_key(out / "config.json", "expert", VERSION, key)


def success_curve(folder: Path, points: int) -> list[dict[str, float]]:
    """Of a stored expert's training: at each point, the share of the episodes since the last that succeeded."""
    config = read_manifest(folder / "config.json", "expert", VERSION, episodes=list[int], successes=list[int])
    ended, won = np.array(config["episodes"]), np.array(config["successes"])
    each = config["settings"]["games"] * config["settings"]["horizon"]
    spans = np.array_split(np.arange(len(ended)), min(points, len(ended)))
    return [{"steps": (span[-1] + 1) * each, "success": won[span].sum() / max(ended[span].sum(), 1)} for span in spans]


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
        self._memory = torch.zeros(1, network.memory_width)

    @torch.inference_mode()
    def act(self, observation: Any) -> int:
        seen = torch.from_numpy(packed(self._task.state(observation)))[None]
        (logits,), _, self._memory = self._network.step(seen, self._memory)
        return int((logits.numpy() + self._rng.gumbel(size=len(logits))).argmax())


@functools.lru_cache(maxsize=1)
def _load(expert: LearnedExpert, checksum: str | None) -> ActorCritic:
    torch.set_num_threads(1)
    network, config = expert.run.network(), read_manifest(expert.folder / "config.json", "expert", VERSION)
    network.load_state_dict(read_weights(expert.folder, config))
    return network.eval()
