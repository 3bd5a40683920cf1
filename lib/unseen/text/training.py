"""Training the paper's agent, by temporal differences or by actor-critic, with a frozen or a fine-tuned encoder."""

import copy
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import clip_grad_norm_

from unseen.config.seeds import derive_seed, generator
from unseen.envs.text_game import TextGame
from unseen.errors import UnseenError
from unseen.text import drift
from unseen.text.drrn import Drrn, Network
from unseen.text.encoders import Encoder, frozen, unload
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.hub import Model
from unseen.text.lexicon import Lexicon, State
from unseen.text.play import Outcome, View, Views, play
from unseen.text.runs import Result, TextRun
from unseen.text.settings import TextAgent


class Transition(NamedTuple):
    state: State
    choice: int
    reward: float
    after: State  # With no commands if the game is over. The step limit does not end the game.


Step = dict[int, Transition]  # By the game's place in the batch.


class Replay:
    """The latest transitions, and those of each game's best episodes. A batch is half of each."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.latest: deque[Transition] = deque(maxlen=size)
        self.best: list[Transition] = []
        self._records: dict[int, tuple[float, list[Transition]]] = {}

    def add_episodes(self, episodes: Sequence[tuple[int, list[Transition]]]) -> None:
        for game, episode in episodes:
            score, (record, kept) = sum(each.reward for each in episode), self._records.get(game, (0.0, []))
            if score > 0 and score >= record:
                self._records[game] = score, (kept + episode if score == record else episode)
        share = max(self._size // max(len(self._records), 1), 1)
        self._records = {game: (record, kept[-share:]) for game, (record, kept) in self._records.items()}
        self.best = [each for _, kept in self._records.values() for each in kept]

    def sample(self, count: int, random: np.random.Generator) -> list[Transition]:
        halves: list[tuple[Sequence[Transition], int]] = [(self.latest, count - count // 2)]
        halves.append((self.best or self.latest, count // 2))
        return [pool[index] for pool, size in halves for index in random.integers(len(pool), size=size).tolist()]


class TemporalDifference:
    def __init__(self, network: Network, lexicon: Lexicon, settings: TextAgent, games: int) -> None:
        self._network, self._lexicon, self._settings, self._games = network, lexicon, settings, games
        self._target, self._updates = copy.deepcopy(network), 0
        self._replay = Replay(settings.replay)
        self._episodes: dict[int, list[Transition]] = defaultdict(list)

    def record(self, step: Step) -> bool:
        """Whether an update is due."""
        self._replay.latest.extend(step.values())
        for place, transition in step.items():
            self._episodes[place].append(transition)
        return True

    def end_episodes(self) -> bool:
        self._replay.add_episodes([(place % self._games, episode) for place, episode in self._episodes.items()])
        self._episodes.clear()
        return False

    def loss(self, random: np.random.Generator, live_batch: int = 0) -> Tensor:
        """With a `live_batch`, the loss has that many transitions, and reaches the encoder."""
        if not live_batch:
            if self._updates % self._settings.target_every == 0:
                self._target.load_state_dict(self._network.state_dict())
            self._updates += 1
        batch = self._replay.sample(live_batch or self._settings.batch, random)
        targets = torch.tensor([float(each.reward) for each in batch], device=self._lexicon.device)
        if going := [row for row, each in enumerate(batch) if len(each.after.commands)]:
            with torch.no_grad():
                ratings, _ = self._target(self._lexicon, [batch[row].after for row in going])
            targets[going] += self._settings.discount * ratings.amax(1)
        taken = [each.state.only(each.choice) for each in batch]
        live = random if live_batch else None
        return functional.huber_loss(self._network(self._lexicon, taken, live)[0][:, 0], targets)


class ActorCritic:
    """Ratings are the policy's logits. An update is due every `horizon` steps, on returns over those steps."""

    def __init__(self, network: Network, lexicon: Lexicon, settings: TextAgent, games: int) -> None:
        self._network, self._lexicon, self._settings = network, lexicon, settings
        self._steps: list[Step] = []
        self._batch: list[tuple[Transition, float]] = []

    def record(self, step: Step) -> bool:
        self._steps.append(step)
        return len(self._steps) == self._settings.horizon and self.end_episodes()

    def end_episodes(self) -> bool:
        if not self._steps:
            return False
        returns: dict[int, float] = defaultdict(float)
        if going := {place: each.after for place, each in self._steps[-1].items() if len(each.after.commands)}:
            with torch.no_grad():
                returns.update(zip(going, self._network(self._lexicon, list(going.values()))[1].tolist(), strict=True))
        self._batch = []
        while self._steps:
            for place, each in self._steps.pop().items():
                returns[place] = each.reward + self._settings.discount * returns[place]
                self._batch.append((each, returns[place]))
        return True

    def loss(self, random: np.random.Generator, live_batch: int = 0) -> Tensor:
        batch = [self._batch[row] for row in random.permutation(len(self._batch))[: live_batch or None]]
        live = random if live_batch else None
        logits, values = self._network(self._lexicon, [each.state for each, _ in batch], live)
        policy = torch.distributions.Categorical(logits=logits, validate_args=False)
        advantages = values.new_tensor([returned for _, returned in batch]) - values
        chosen = policy.log_prob(torch.tensor([each.choice for each, _ in batch], device=logits.device))
        bonus = self._settings.entropy * policy.entropy()
        return (advantages.square() / 2 - advantages.detach() * chosen - bonus).mean()


OBJECTIVES: dict[str, type[TemporalDifference | ActorCritic]] = {"td": TemporalDifference, "actor_critic": ActorCritic}


class Trainer:
    """An episode is one play of every game. A round is `at_once` episodes, stepped together."""

    def __init__(
        self,
        open_games: Callable[[], Sequence[TextGame]],
        settings: TextAgent,
        seed: int,
        pretrained: Encoder,
        tuned: Tuned | None = None,
        phrases: Iterable[str] = (),
        rotations: Iterable[tuple[int, float]] = (),
    ) -> None:
        """`phrases` are those that the games are known to show, to be encoded together.

        `rotations` are the `turns` of another run, which this one's inputs repeat with no change of meaning.
        """
        self._rotations, self._planes = deque(rotations), generator("rotations", seed)
        self._settings, self._pretrained, self.tuned = settings, pretrained, tuned
        self._copies = [open_games() for _ in range(settings.at_once)]
        self._random = generator("text training", seed)
        first = [View(game.reset()) for game in self._copies[0]]
        lexicon = Lexicon(pretrained, settings.pooled, settings.phrases, first, settings.blank)
        lexicon.expect(phrases)
        torch.manual_seed(derive_seed("text network", seed))
        network = Network(lexicon, settings.width, settings.memory, settings.reader == "phrase_gru")
        self.agent = Drrn(network, lexicon, settings.temperature if settings.algorithm == "td" else 1.0)
        self._objective = OBJECTIVES[settings.algorithm](network, lexicon, settings, len(first))
        self._optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
        self._batches = generator("encoder batches", seed)  # So that a frozen and a tuned run share all other draws.
        self._bursts = tuned.tuning.bursts if tuned and not tuned.tuning.continuous else 0
        self.probes: list[dict[str, float]] = []  # When `probe` was called.
        self.probe_vectors: list[np.ndarray] = []
        self.steps = 0  # Commands sent, over all games.
        self.updates = 0  # Of the network. Fine-tuning adds none.
        self.encoder_updates = 0
        self.turns: list[tuple[int, float]] = []  # After how many updates fine-tuning turned the inputs, and how far.

    def rounds(self, episodes: int, steps: int) -> Iterator[list[Outcome]]:
        count, bursts = math.ceil(episodes / self._settings.at_once), self._bursts
        # The first round fills the buffer, and at least one follows each burst, for the network to catch up.
        before_round = [1 + burst * (count - 1) // bursts for burst in range(bursts)]
        for number in range(count):
            for _ in range(before_round.count(number)):
                self._tune()
            outcomes = self._round(self._copies[: episodes - number * self._settings.at_once], steps)
            if number == count - 1 and self.tuned and self.encoder_updates % self.tuned.tuning.updates:
                self._refresh(self.tuned)
            yield outcomes

    def until(self, budget: int, steps: int) -> Iterator[float]:
        """Rounds until `budget` commands are sent, for games too large to survey. Yields the share spent."""
        due = [budget * burst / (self._bursts + 1) for burst in range(1, self._bursts + 1)]
        while due or self.steps < budget:
            while due and due[0] <= self.steps:
                del due[0]
                self._tune()
            self._round(self._copies, steps)
            yield self.steps / budget if not due else min(self.steps / budget, 0.99)

    def probe(self, phrases: Sequence[str], **when: float) -> None:
        """Record the encoder's present vector of each phrase, to measure drift by."""
        is_unchanged = bool(self.probes) and self.probes[-1]["updates_so_far"] == self.encoder_updates
        self.probes.append(when | {"updates_so_far": self.encoder_updates})
        if is_unchanged:
            self.probe_vectors.append(self.probe_vectors[-1])
        elif self.tuned:
            self.probe_vectors.append(self.tuned.probe(phrases))
        else:
            self.probe_vectors.append(np.array([each.mean(0).numpy() for each in self._pretrained(phrases)]))

    def _round(self, copies: Sequence[Sequence[TextGame]], steps: int) -> list[Outcome]:
        outcomes = play(self.agent, [game for each in copies for game in each], steps, self._random, watch=self._learn)
        if self._objective.end_episodes():
            self._update(self._objective.loss(self._random))
        return outcomes

    def _learn(self, views: Views, choices: list[int], after: Views) -> None:
        states, next_states = self.agent.read(views), self.agent.read(after)
        rewards = [view.reward for view in after.values()]
        self.steps += len(views)
        if self._objective.record(
            dict(zip(views, map(Transition, states, choices, rewards, next_states), strict=True))
        ):
            self._update(self._objective.loss(self._random))

    def _tune(self) -> None:
        assert self.tuned is not None
        for _ in range(self.tuned.tuning.updates):
            self._update_encoder(self.tuned)

    def _update_encoder(self, tuned: Tuned) -> None:
        """Until the next refresh, play and the targets use the inputs from before."""
        lexicon = self.agent.lexicon
        if self.encoder_updates % tuned.tuning.updates == 0:
            lexicon.expect(lexicon.phrases)
            lexicon.encoder = tuned
            if not tuned.tuning.is_regularized:
                unload()
        loss = self._finite(self._objective.loss(self._batches, tuned.tuning.batch))
        tuned.update(loss + tuned.penalty(self._pretrained, lexicon.pretrained_spread), self._settings.clip)
        self.encoder_updates += 1
        if self.encoder_updates % tuned.tuning.updates == 0:
            self._refresh(tuned)

    def _refresh(self, tuned: Tuned) -> None:
        self.turns.append((self.updates, self.agent.lexicon.refresh(tuned)))

    def _update(self, loss: Tensor) -> None:
        self._optimizer.zero_grad()
        self._finite(loss).backward()
        clip_grad_norm_(self._optimizer.param_groups[0]["params"], self._settings.clip, foreach=True)
        self._optimizer.step()
        self.updates += 1
        if self.tuned and self.tuned.tuning.continuous:
            self._update_encoder(self.tuned)
        while self._rotations and self._rotations[0][0] <= self.updates:
            self.agent.lexicon.rotate(self._rotations.popleft()[1], self._planes)

    def _finite(self, loss: Tensor) -> Tensor:
        if not loss.isfinite():
            raise UnseenError(f"training diverged after {self.steps} steps. Lower its learning_rate in params.yaml.")
        return loss


@dataclass(frozen=True, kw_only=True)
class TrainingRun(TextRun):
    """A run of the paper's agent. Each study adds how long it trains, and what it then plays."""

    model: Model
    agent: TextAgent
    tuning: Tuning | None = None
    words: Sequence[str] = ()  # Those whose vectors it stores as training goes on. A fine-tuned run has some.
    probe: str = ""  # The phrase that stands for a word.
    kept: bool = False  # The fine-tuned encoder is stored too.

    def start(
        self,
        open_games: Callable[[], Sequence[TextGame]],
        phrases: Iterable[str] = (),
        rotations: Iterable[tuple[int, float]] = (),
    ) -> Trainer:
        source, pooled = self.model.source, self.agent.pooled
        torch.manual_seed(self.seed)  # LoRA's adapters start at random.
        pretrained = frozen(source, pooled, self.games.cache, self.precision)
        tuned = Tuned(source, pooled, self.tuning) if self.tuning else None
        return Trainer(open_games, self.agent, self.seed, pretrained, tuned, phrases, rotations)

    def probe_words(self, trainer: Trainer, **when: float) -> None:
        if self.words:
            trainer.probe(drift.in_context(self.words, self.probe), **when)

    def finish(self, trainer: Trainer) -> Result:
        """End training, and give what it recorded."""
        result: Result = {"probes": trainer.probes, "turns": trainer.turns, "encoder_updates": trainer.encoder_updates}
        if self.words:
            result["words"] = trainer.probe_vectors
        if trainer.tuned:
            trainer.tuned.finish()
            if np.array_equal(trainer.probe_vectors[0], trainer.probe_vectors[-1]):
                raise UnseenError(
                    f"fine-tuning left {self.model.name} as it was. Raise its learning rate in params.yaml."
                )
            if self.kept:
                result["encoder"] = trainer.tuned.encoder
        return result
