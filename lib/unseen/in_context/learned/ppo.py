"""Proximal policy optimization (Schulman et al. 2017), for learned experts."""

from collections.abc import Callable, Sequence

import gymnasium as gym
import numpy as np
import torch
from gymnasium.wrappers.utils import RunningMeanStd
from torch import Tensor, nn

from unseen.config.schema import OnPolicy
from unseen.in_context.learned.e3b import Novelty
from unseen.in_context.learned.networks import packed
from unseen.pipeline.devices import device

_CLIP, _VALUE, _NORM, _REWARD = 0.2, 0.5, 0.5, 10.0  # The policy's clip, the value's weight, and two more clips.


class ModelConfig:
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
