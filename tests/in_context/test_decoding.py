import dataclasses

import numpy as np
import pytest
import torch

from unseen.errors import UnseenError
from unseen.in_context.agents import Context
from unseen.in_context.checkpoints import build_model
from unseen.in_context.decoding import DecodingAgent
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.states import state_of
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.play import score
from unseen.in_context.steps import Steps


class Checked(DecodingAgent):
    def logits(self, observations, rewards):
        self.last = super().logits(observations, rewards)
        return self.last


def test_cached_batched_play_agrees_with_full_decoding_of_each_episode_alone(model, dataset):
    check_play(model, dataset)


@pytest.mark.parametrize("recurrent", [True, False])
def test_a_users_network_plays_as_it_trains_with_a_state_or_without(root, smoke, dataset, tmp_path, recurrent):
    source = (root / "custom/gru_model.py").read_text()
    (tmp_path / "mine.py").write_text(
        source if recurrent else source.replace("outputs, state.transpose(0, 1)", "outputs")
    )
    settings = dataclasses.replace(smoke.headline.transformer if recurrent else smoke.headline.paper, memory=12)
    check_play(build_model(settings, f"{tmp_path}/mine.py:GruModel").requires_grad_(False), dataset)


def check_play(model, dataset):
    """Contexts differ in length, one is empty, one episode ends early, and the memory overflows twice."""
    contexts = [[dataset[0]], [], [dataset[3], dataset[4]], [dataset[6]]]
    agent, task, memory = Checked(model), MiniHackTask(dataset[0].task), model.settings.memory
    envs, rewards = [task.make(0.0) for _ in contexts], {}
    agent.start([Context(task, each, np.random.default_rng(0), env) for each, env in zip(contexts, envs, strict=True)])
    running = {place: env.reset(seed=max(place - 1, 0))[0] for place, env in enumerate(envs)}
    played, oldest = {place: [] for place in running}, 0
    for step in range(2 * memory):
        if step == 5:
            del running[0]
        if step - oldest == memory:
            oldest += memory // 2
        for row, (place, action) in enumerate(zip(list(running), agent.act(running, rewards), strict=True)):
            played[place].append(state_of(running[place]) | {"action": action, "label": 0, "reward": 0})
            steps = Steps.of_sequences(
                [[*contexts[place], Episode.of_rows(task.name, 0, False, played[place][oldest:])]]
            )
            if oldest:
                steps.previous[0, oldest - step - 1] = played[place][oldest - 1]["action"]
                steps.earned[0, oldest - step - 1] = int(np.sign(played[place][oldest - 1]["reward"]))
            torch.testing.assert_close(agent.last[row], model(steps)[0, -1], atol=1e-4, rtol=0)
            running[place], reward, *_ = envs[place].step(action)
            rewards[place] = played[place][-1]["reward"] = reward
    assert oldest == memory


def test_a_demonstration_that_outgrows_the_context_is_refused(model, dataset, monkeypatch):
    context = Context(MiniHackTask(dataset.tasks[0]), [dataset[0], dataset[1]], np.random.default_rng(0), None)
    exact = (len(dataset[0]) + len(dataset[1]) + model.settings.memory) * model.tokens_per_step
    monkeypatch.setattr(model, "settings", dataclasses.replace(model.settings, context=exact))
    DecodingAgent(model).start([context])
    monkeypatch.setattr(model, "settings", dataclasses.replace(model.settings, context=exact - 1))
    with pytest.raises(UnseenError, match=r"2-shot context of level 0 .* Use fewer shots"):
        DecodingAgent(model).start([context])


def test_episodes_are_the_same_when_memory_holds_only_one_at_a_time(model, dataset, monkeypatch):
    task, shown = MiniHackTask(dataset.tasks[0]), {dataset[number].level: [dataset[number]] for number in (0, 3, 6)}
    agent = DecodingAgent(model)
    together = score(agent, task, shown, 1, 0.1, 0, 5)
    monkeypatch.setattr("unseen.in_context.decoding.CACHE_BYTES", 1)
    assert score(agent, task, shown, 1, 0.1, 0, 5) == together
    assert agent.most_at_once(0) == 1
