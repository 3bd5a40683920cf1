"""The paper's learned experts: their networks, their training, and their advice.

Both use proximal policy optimization (Schulman et al. 2017). For MiniHack it adds E3B's bonus (Henaff et al. 2022):
how far a state lies outside the ellipse around its episode's earlier states.
"""

import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from gymnasium.wrappers.utils import RunningMeanStd
from torch import Tensor, nn
from torch.nn import functional

from unseen.config.seeds import derive_seed, generator
from unseen.envs.minihack_env import Observation
from unseen.envs.procgen.games import ACTIONS, FRAME, is_procgen
from unseen.envs.tasks import make_navigation, short_name
from unseen.files import atomic, has_key, read_manifest
from unseen.in_context.checkpoints import keep, read_weights, resume, write_weights
from unseen.in_context.episodes import CROP, MESSAGE, MOVES, STATE, state_of
from unseen.in_context.expert import ExpertSpec
from unseen.in_context.models.encoders import StateEncoder
from unseen.in_context.settings import E3b, OnPolicy, Ppo
from unseen.pipeline.devices import device
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job, report_share
from unseen.pipeline.keys import run_key

VERSION = 2  # Version 1 has no checksum.
_SAVE_EVERY = 10.0  # Seconds.
_WIDTH = 256  # Of IMPALA's last layer.
_CLIP, _VALUE, _NORM, _REWARD = 0.2, 0.5, 0.5, 10.0  # The policy's clip, the value's weight, and two more clips.


class ActorCritic(nn.Module):
    """Maps a batch of observations, as one array, to logits and values."""

    def __init__(self, body: nn.Module, width: int, actions: int) -> None:
        super().__init__()
        self.body, self.policy, self.value = body, nn.Linear(width, actions), nn.Linear(width, 1)
        nn.init.orthogonal_(self.policy.weight, 0.01)

    def forward(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        x = self.body(seen)
        return self.policy(x), self.value(x)[:, 0]


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class _Frames(nn.Sequential):
    def forward(self, frames: Tensor) -> Tensor:
        return super().forward(frames.permute(0, 3, 1, 2) / 255)


class PackedEncoder(nn.Module):
    """The NetHack embedding network, on rows from `packed`."""

    def __init__(self, glyph_width: int, width: int) -> None:
        super().__init__()
        self.encoder = StateEncoder(glyph_width, width)

    def forward(self, rows: Tensor) -> Tensor:
        glyphs, status, message = rows.split([CROP**2, *STATE["status"][1], MESSAGE], dim=1)
        return self.encoder(glyphs.unflatten(1, (CROP, CROP)), status, message.byte())


def packed(observation: Observation) -> np.ndarray:
    """What a model reads of a step, as one array."""
    state = state_of(observation)
    return state["frame"] if "frame" in state else np.concatenate([state[name].ravel() for name in STATE])


def impala(channels: Sequence[int]) -> ActorCritic:
    """Espeholt et al. (2018), for pixels."""
    layers: list[nn.Module] = []
    for before, width in zip((FRAME[2], *channels), channels, strict=False):
        layers += [nn.Conv2d(before, width, 3, padding=1), nn.MaxPool2d(3, 2, 1)]
        for _ in range(2):
            first, second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
            layers.append(_Residual(nn.ReLU(), first, nn.ReLU(), second))
    size = channels[-1] * (FRAME[0] >> len(channels)) ** 2
    return ActorCritic(_Frames(*layers, nn.ReLU(), nn.Flatten(), nn.Linear(size, _WIDTH), nn.ReLU()), _WIDTH, ACTIONS)


def nethack_network(glyph_width: int, width: int) -> ActorCritic:
    body = nn.Sequential(PackedEncoder(glyph_width, width), nn.Linear(width, width), nn.ReLU())
    return ActorCritic(body, width, len(MOVES))


class Ellipses:
    """For each game, the inverse of `ridge` I + the sum of f fᵀ over its episode's features f."""

    def __init__(self, games: int, width: int, ridge: float, device: torch.device | None = None) -> None:
        self._empty = torch.eye(width, device=device) / ridge
        self._inverses = self._empty.repeat(games, 1, 1)

    def add(self, features: Tensor, starts: Tensor) -> Tensor:
        """fᵀ C⁻¹ f for each game, and then C takes f in, by Sherman and Morrison's formula. `starts` empty it first."""
        inverses = torch.where(starts[:, None, None], self._empty, self._inverses)
        turned = (inverses @ features[..., None])[..., 0]
        distances = (turned * features).sum(1)
        self._inverses = inverses - turned[..., None] * turned[:, None] / (1 + distances[:, None, None])
        return distances


class Novelty(nn.Module):
    """Its features learn to name the action between two states, and so keep only what the player can change."""

    def __init__(self, settings: E3b, device: torch.device) -> None:
        super().__init__()
        width, self._weight = settings.width, settings.bonus
        self.features = PackedEncoder(settings.glyph_width, width)
        self.inverse = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, len(MOVES)))
        self._ellipses = Ellipses(settings.games, width, settings.ridge, device)
        self._most = 1 / settings.ridge

    def bonus(self, seen: Tensor, starts: Tensor) -> Tensor:
        """Features have length 1, so a state like none before earns the whole weight. A first state earns nothing."""
        distances = self._ellipses.add(functional.normalize(self.features(seen)), starts)
        return self._weight * distances / self._most * ~starts

    def loss(self, seen: Tensor, after: Tensor, actions: Tensor, going: Tensor) -> Tensor:
        guessed = self.inverse(torch.cat([self.features(seen), self.features(after)], dim=1))
        return (functional.cross_entropy(guessed, actions, reduction="none") * going).mean()


class PpoTrainer:
    """`network` maps observations to logits and values. `level` draws an episode's level. `novelty` adds a bonus."""

    def __init__(
        self,
        network: nn.Module,
        envs: Sequence[gym.Env],
        level: Callable[[], int],
        settings: OnPolicy,
        novelty: Novelty | None = None,
    ) -> None:
        self.network, self._envs, self._level, self._settings, self._novelty = network, envs, level, settings, novelty
        self._device = device()
        self.weights = nn.ModuleList([network] if novelty is None else [network, novelty]).to(self._device)
        self.optimizer = torch.optim.Adam(self.weights.parameters(), settings.learning_rate, eps=1e-5, fused=True)
        self._seen = self._tensor([packed(env.reset(seed=level())[0]) for env in envs])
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
            after.append(packed(observation))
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
class _ExpertRun:
    task: str
    levels: tuple[int, int]  # From the first up to, but without, the second.
    settings: OnPolicy


def train_experts(
    levels: dict[str, range], settings: OnPolicy, folder: Path, executor: Executor
) -> dict[str, ExpertSpec]:
    """An expert for each task, on its levels. Those that are missing are trained."""
    jobs, experts = [], {}
    for task, span in levels.items():
        run = _ExpertRun(task, (span.start, span.stop), settings)
        out, key = folder / short_name(task), run_key(run)
        done = has_key(out / "config.json", "expert", VERSION, key)
        jobs.append(Job(functools.partial(_train, run, out), done, needs="gpu"))
        experts[task] = ExpertSpec(str(out), key)
    run_jobs("train experts", jobs, executor)
    return experts


def new_trainer(task: str, levels: range, settings: OnPolicy) -> PpoTrainer:
    torch.manual_seed(derive_seed("expert", task))
    envs, rng = [make_navigation(task, 0.0) for _ in range(settings.games)], generator("expert", task)
    novelty = Novelty(settings, device()) if isinstance(settings, E3b) else None
    return PpoTrainer(_network(settings), envs, lambda: levels[rng.integers(len(levels))], settings, novelty)


def _network(settings: OnPolicy) -> ActorCritic:
    if isinstance(settings, E3b):
        return nethack_network(settings.glyph_width, settings.width)
    assert isinstance(settings, Ppo)
    return impala(settings.channels)


def _train(run: _ExpertRun, out: Path) -> None:
    """A killed run goes on from its last kept update, with new episodes."""
    torch.set_num_threads(1)
    task, settings, key = run.task, run.settings, run_key(run)
    trainer = new_trainer(task, range(*run.levels), settings)
    state, spread, saved = out.with_name(f".{out.name}.{key}.resume"), trainer.spread, time.monotonic()
    updates = math.ceil(settings.steps / settings.games / settings.horizon)
    curve: list[float | None] = []
    if kept := resume(state, trainer.weights, [trainer.optimizer]):
        curve, (spread.mean, spread.var, spread.count) = kept
    while len(curve) < updates:
        ended = trainer.update()
        curve.append(float(np.mean(ended)) if ended else None)
        if time.monotonic() - saved > _SAVE_EVERY:
            progress = [curve, [float(spread.mean), float(spread.var), spread.count]]
            keep(state, trainer.weights, [trainer.optimizer], progress)
            saved = time.monotonic()
        report_share(len(curve) / updates)
    with atomic(out) as scratch:
        config = {"format": "unseen-expert", "version": VERSION, "key": key, "task": task, "returns": curve}
        write_weights(scratch, trainer.network, config | {"settings": asdict(settings)})
    state.unlink(missing_ok=True)


class Learned:
    """For one episode. It sees only what a model sees."""

    gave_up = False

    def __init__(self, expert: ExpertSpec, rng: np.random.Generator) -> None:
        self._network, self._rng = _load(expert), rng

    @torch.inference_mode()
    def act(self, observation: Observation) -> int:
        logits = self._network(torch.from_numpy(packed(observation))[None])[0][0].numpy()
        return int((logits + self._rng.gumbel(size=len(logits))).argmax())


@functools.lru_cache(maxsize=1)
def _load(expert: ExpertSpec) -> ActorCritic:
    torch.set_num_threads(1)
    folder = Path(expert.folder)
    config = read_manifest(folder / "config.json", "expert", VERSION, task=str, settings=dict)
    network = _network((Ppo if is_procgen(config["task"]) else E3b)(**config["settings"]))
    network.load_state_dict(read_weights(folder, config))
    return network.eval()
