import dataclasses

import numpy as np
import pytest
import torch

from unseen.envs.tasks import make_navigation
from unseen.errors import UnseenError
from unseen.in_context.agents import Context
from unseen.in_context.checkpoints import build_model
from unseen.in_context.decoding import ModelAgent
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.states import state_of
from unseen.in_context.steps import Steps
from unseen.in_context.rollouts import Trial, play


class Checked(ModelAgent):
    def logits(self, observations):
        self.last = super().logits(observations)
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
    agent, task, memory = Checked(model), dataset[0].task, model.settings.memory
    agent.start([Context(context, np.random.default_rng(0)) for context in contexts])
    envs = [make_navigation(task, 0.0) for _ in contexts]
    running = {place: env.reset(seed=max(place - 1, 0))[0] for place, env in enumerate(envs)}
    played, oldest = {place: [] for place in running}, 0
    for step in range(2 * memory):
        if step == 5:
            del running[0]
        if step - oldest == memory:
            oldest += memory // 2
        for row, (place, action) in enumerate(zip(list(running), agent.act(running), strict=True)):
            played[place].append(state_of(running[place]) | {"action": action, "label": 0, "reward": 0})
            kept = {name: np.array([each[name] for each in played[place][oldest:]]) for name in played[place][0]}
            steps = Steps.of_sequences([[*contexts[place], Episode(task, 0, False, kept)]])
            if oldest:
                steps.previous[0, oldest - step - 1] = played[place][oldest - 1]["action"]
                steps.earned[0, oldest - step - 1] = int(np.sign(played[place][oldest - 1]["reward"]))
            torch.testing.assert_close(agent.last[row], model(steps)[0, -1], atol=1e-4, rtol=0)
            running[place], reward, *_ = envs[place].step(action)
            running[place]["reward"] = played[place][-1]["reward"] = reward
    assert oldest == memory


def test_a_demonstration_that_outgrows_the_context_is_refused(model, dataset, monkeypatch):
    context = Context([dataset[0], dataset[1]], np.random.default_rng(0))
    exact = (len(dataset[0]) + len(dataset[1]) + model.settings.memory) * model.tokens_per_step
    monkeypatch.setattr(model, "settings", dataclasses.replace(model.settings, context=exact))
    ModelAgent(model).start([context])
    monkeypatch.setattr(model, "settings", dataclasses.replace(model.settings, context=exact - 1))
    with pytest.raises(UnseenError, match=r"2-shot context of level 0 .* Use fewer shots"):
        ModelAgent(model).start([context])


def test_episodes_are_the_same_when_memory_holds_only_one_at_a_time(model, dataset, monkeypatch):
    trials = [Trial(dataset[number].level, 0, [dataset[number]]) for number in (0, 3, 6)]
    agent = ModelAgent(model)
    together = play(agent, dataset.tasks[0], trials, 0.1, 0, 5)
    monkeypatch.setattr("unseen.in_context.decoding.CACHE_BYTES", 1)
    assert play(agent, dataset.tasks[0], trials, 0.1, 0, 5) == together
    assert len(agent._rngs) == 1
