from dataclasses import replace

import numpy as np
import pytest
import torch

from unseen.config.loading import load_params
from unseen.diagnostics.bench_text import plain_trainer
from unseen.envs.text_game import Turn
from unseen.envs.twc.interpreter import Interpreter
from unseen.pipeline.executor.settings import Compute
from unseen.pipeline.jobs import working
from unseen.text.drrn import Drrn, GruReader, Network
from unseen.text.encoders import Frozen, _frozen_encoder, hashed
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.hub import revision
from unseen.text.lexicon import Lexicon, State
from unseen.text.play import Random, View, mean_outcome, play
from unseen.text.training import ActorCritic, Replay, TemporalDifference, Trainer, Transition

GRUS = ("gru", "phrase_gru")


@pytest.fixture(scope="module")
def agent(root):
    torch.set_num_threads(1)
    return load_params(root / "params.yaml", "laptop").twc.agent


class Recorded:
    def __init__(self, game, log):
        self._game, self._log, self.max_score, self.reset = game, log, game.max_score, game.reset

    @property
    def score(self):
        return self._game.score

    def step(self, command):
        self._log.append((command, self._game.step(command)))
        return self._log[-1][1]


@pytest.mark.slow
def test_fast_training_gives_the_transitions_of_plain_textworld_and_a_plain_encoder(
    agent, write_game, open_games, cache, minilm
):
    settings, fast, plain = replace(agent, at_once=1, batch=4, phrases=2), [], []
    trainers = [
        Trainer(lambda: [Recorded(open_games("easy", [0])[0], fast)], settings, 0, Frozen(minilm, True, cache)),
        plain_trainer(lambda: [Recorded(Interpreter(write_game("easy", 0), cache), plain)], minilm, settings),
    ]
    for trainer in trainers:
        list(trainer.rounds(3, 20))
    assert len({command for command, _ in fast}) > 10
    assert fast == plain


@pytest.mark.parametrize(
    "change", [{}, {"algorithm": "actor_critic"}, *({"reader": each, "width": 32, "phrases": 2} for each in GRUS)]
)
def test_the_agent_learns_its_games(agent, open_games, cache, change):
    settings = replace(agent, learning_rate=2e-3, **change)
    trainer = Trainer(lambda: open_games("easy", [1, 6]), settings, 0, Frozen("hash", settings.reader == "mean", cache))
    *_, last = trainer.rounds(100, 25)
    chance = mean_outcome(play(Random(), open_games("easy", [1, 6] * 20), 25, np.random.default_rng(0)))
    assert mean_outcome(last)["score"] > chance["score"] + 0.5


def test_a_seed_repeats_its_run_and_another_does_not(agent, open_games, cache):
    def run(seed):
        trainer = Trainer(lambda: open_games("easy", [0]), agent, seed, Frozen("hash", True, cache))
        return list(trainer.rounds(12, 10)), trainer.agent.network.rating.weight.tolist()

    assert run(0) == run(0) != run(1)
    assert [len(outcomes) for outcomes in run(0)[0]] == [10, 2]


@pytest.fixture
def parts(open_games, cache):
    view = View(open_games("medium", [0])[0].reset())
    lexicon = Lexicon(Frozen("hash", True, cache), True, 2, [view])
    state = lexicon.state(view)
    return Network(lexicon, 8, memory=True), lexicon, state, state.only(len(state.commands))


def test_a_commands_rating_does_not_depend_on_its_batch(parts):
    network, lexicon, state, _ = parts
    ratings, _ = network(lexicon, [State(state.texts, *(each[[3, 1]] for each in state[1:])), state])
    torch.testing.assert_close(ratings[0, :2], ratings[1, [3, 1]])
    assert ratings[0, 2:].isneginf().all()


@pytest.mark.parametrize("ends", [False, True])
def test_the_td_target_is_the_reward_plus_the_discounted_best_rating(agent, parts, ends):
    network, lexicon, state, end = parts
    objective = TemporalDifference(network, lexicon, agent, 1)
    objective.record({0: Transition(state, 2, 0.5, end if ends else state)})
    ratings = network(lexicon, [state])[0][0].detach()
    error = ratings[2] - 0.5 - (0 if ends else agent.discount * ratings.max())
    assert objective.loss(np.random.default_rng(0)).item() == pytest.approx(error.item() ** 2 / 2, rel=1e-4)


def test_the_critics_returns_are_discounted_and_stop_at_the_end(agent, parts):
    network, lexicon, state, end = parts
    objective = ActorCritic(network, lexicon, replace(agent, horizon=2, discount=0.9), 2)
    assert not objective.record({0: Transition(state, 0, 0, state), 1: Transition(state, 1, 1, end)})
    assert objective.record({0: Transition(state, 2, 1, state)})
    last = 1 + 0.9 * network(lexicon, [state])[1].item()
    assert {each.choice: value for each, value in objective._batch} == pytest.approx({0: 0.9 * last, 1: 1, 2: last})


@pytest.mark.parametrize("by_phrase", [False, True])
def test_a_gru_reads_each_text_as_it_would_alone(by_phrase):
    torch.manual_seed(0)
    reader, tokens = GruReader(3, 4, by_phrase), {name: torch.randn(len(name), 3) for name in ("a", "bbb", "cc")}
    texts = [("a",), ("cc", "bbb", "a"), ("bbb",)]

    def alone(*phrases):
        return reader.gru(torch.cat([tokens[each] for each in phrases]))[1][0]

    expected = [sum(map(alone, text)) / len(text) if by_phrase else alone(*text) for text in texts]
    torch.testing.assert_close(reader(texts, tokens), torch.stack(expected))


def test_the_agent_remembers_what_it_tried_and_what_brought_a_command_up_for_one_episode(parts):
    network, lexicon, *_ = parts
    player = Drrn(network, lexicon, 0)
    player.choose = lambda views, ratings: [0]
    first = View(Turn("Hello.", "A hall.", "Nothing.", ("open box", "wait"), 0, False))
    second = View(Turn("You find a key.", "A hall.", "Nothing.", ("wait", "take key", "open box"), 0, False))
    hello, found = (lexicon.state(each).texts[0] for each in (first, second))
    player.start(np.random.default_rng(0))
    player.act({0: first})
    (state,) = player.read({0: second})
    assert (state.causes.tolist(), state.tried.tolist()) == ([hello, found, hello], [False, False, True])
    player.start(np.random.default_rng(0))
    (state,) = player.read({0: second})
    assert (set(state.causes), state.tried.any()) == ({found}, False)


class Signpost:
    """The same two commands are always on offer, and only the room tells which of them scores."""

    max_score = 1

    def __init__(self, way):
        self._way = way

    def reset(self):
        self.score = 0
        return Turn("You arrive.", f"A sign points {self._way}.", "Nothing.", ("left", "right"), 0, False)

    def step(self, command):
        self.score = int(command == self._way)
        return Turn("The end.", "", "", (), self.score, True)


@pytest.mark.parametrize(("blank", "least", "most"), [(False, 0.95, 1), (True, 0.25, 0.75)])
def test_the_agent_reads_the_state_and_a_blank_one_cannot(agent, blank, least, most):
    trainer = Trainer(lambda: [Signpost("left"), Signpost("right")], replace(agent, blank=blank), 0, hashed)
    *_, before, last = trainer.rounds(600, 1)
    assert least <= mean_outcome(before + last)["score"] <= most


def test_half_of_a_batch_is_from_each_games_best_episodes():
    def episode(mark, score):
        return [Transition(None, mark, score, None)]

    replay = Replay(10)
    replay.latest.extend(episode("latest", 0))
    replay.add_episodes([(0, episode("beaten", 1)), (0, episode("best", 2)), (1, episode("other", 1))])
    replay.add_episodes([(0, episode("worse", 1)), (2, episode("failed", 0))])
    marks = [each.choice for each in replay.sample(100, np.random.default_rng(0))]
    assert (marks.count("latest"), set(marks)) == (50, {"latest", "best", "other"})


@pytest.mark.slow
def test_fine_tuning_moves_the_encoder_the_anchor_holds_it_and_a_frozen_one_stays(agent, open_games, cache, minilm):
    pretrained, probe = Frozen(minilm, True, cache), ["take fork", "sofa", "You put the mop on the bench"]
    original = {
        name: each.clone() for name, each in _frozen_encoder(minilm, revision(minilm), False).model.named_parameters()
    }

    def tune(**cure):
        tuned = Tuned(minilm, True, Tuning(1e-4, 1, 24, 4, **cure))
        list(Trainer(lambda: open_games("easy", [0]), replace(agent, at_once=1), 0, pretrained, tuned).rounds(2, 12))
        weights = {name.replace(".base_layer", ""): each for name, each in tuned.encoder.model.named_parameters()}
        with torch.no_grad():
            moved = (torch.cat(tuned(probe)) - torch.cat(pretrained(probe))).norm()
        return moved, np.mean([not torch.equal(weights[name], each) for name, each in original.items()])

    with working(Compute(precision="float32")):  # So that a processor with bfloat16 gives the same distances.
        (full, changed), (lora, changed_by_lora), (anchored, _) = tune(), tune(lora_rank=4), tune(anchor=10.0)
    assert changed > 0.9
    assert (lora > 0, changed_by_lora) == (True, 0)
    assert 0 < anchored < full / 2
    assert all(
        torch.equal(original[name], each)
        for name, each in _frozen_encoder(minilm, revision(minilm), False).model.named_parameters()
    )


@pytest.mark.slow
@pytest.mark.parametrize(("continuous", "updates", "refreshes"), [(False, 5, 1), (True, 24, 5)])
def test_tuning_adds_no_update_of_the_network_and_a_control_turns_as_far(
    agent, open_games, cache, minilm, continuous, updates, refreshes
):
    def trained(*more, **named):
        games, pretrained = lambda: open_games("hard", [0]), Frozen(minilm, True, cache)
        trainer = Trainer(games, replace(agent, at_once=1, phrases=2), 0, pretrained, *more, **named)
        list(trainer.rounds(2, 12))
        return trainer

    tuned = trained(Tuned(minilm, True, Tuning(1e-4, 1, 5, 2, continuous=continuous)))
    assert (tuned.updates, tuned.encoder_updates, len(tuned.turns)) == (24, updates, refreshes)
    frozen, control = trained(), trained(rotations=tuned.turns[:1])
    before, after = (each.agent.lexicon.expect(["look"])["look"] for each in (frozen, control))
    assert torch.cosine_similarity(before, after).acos().item() == pytest.approx(tuned.turns[0][1], abs=1e-2)
    assert frozen.updates == control.updates == 24
