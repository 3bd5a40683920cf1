"""Runs of `unseen`, of its two ablations, and of the controls."""

import functools
from dataclasses import asdict

from unseen.config.schema import HASH, TextUnseen
from unseen.config.seeds import generator
from unseen.config.workspace import Workspace
from unseen.text.batches import fill_in_batches
from unseen.text.layout import cache_path, located
from unseen.text.ours.agent import Unseen
from unseen.text.ours.experience import gather
from unseen.text.ours.sense import Sense, words_of
from unseen.text.play import CONTROLS
from unseen.text.runs import Result, Run, run_all
from unseen.text.twc.environment import TwcEnvironment
from unseen.text.twc.games import GameSet
from unseen.text.twc.layout import HELD_OUT, PERTURBATIONS, SPLITS, stage_path
from unseen.text.twc.perturbations import Rewording, paraphrase_all, reworded_phrases
from unseen.text.vectors import fixed, identity

_SCORED = (*SPLITS, HELD_OUT)


def play_all(workspace: Workspace) -> None:
    twc = workspace.params.twc
    source = located(workspace, twc.models[twc.unseen.encoder])
    _encode(workspace, source)
    # Without its language model it has Hash in its place, which still tells one verb from another.
    variants = {"unseen": (source, True), "unseen_no_lm": (HASH, True), "unseen_no_memory": (source, False)}
    runs = []
    for difficulty in twc.games.difficulties:
        reworded = ("valid", "test") if difficulty == twc.focus else ("test",)
        for seed in twc.seeds:
            environment = TwcEnvironment.of(workspace, difficulty, seed)
            runs += [Run(name, "fixed", environment, functools.partial(_control, name=name), {}) for name in CONTROLS]
            for name, (encoder, remembers) in variants.items():
                work = functools.partial(
                    _ours, source=encoder, settings=twc.unseen, remembers=remembers, reworded=reworded
                )
                settings = {"model": HASH if encoder == HASH else twc.models[twc.unseen.encoder]}
                terms = {"revision": identity(encoder), "agent": asdict(twc.unseen), "reworded": reworded}
                runs.append(Run(name, "fixed", environment, work, settings | terms))
    run_all(stage_path(workspace, "unseen"), runs, workspace.executor)


def _encode(workspace: Workspace, source: str) -> None:
    twc, game_set = workspace.params.twc, GameSet.of(workspace)
    opener = functools.partial(fixed, source, True, cache_path(workspace))
    encoder = opener()
    paraphrase_all(workspace)
    plain = {
        command
        for difficulty in twc.games.difficulties
        for split in _SCORED
        for command in game_set.phrases(difficulty, split, twc.agent.phrases)[0]
    }
    commands = plain | Rewording.of(workspace).variants(reworded_phrases(workspace)["commands"])
    words = {word for command in commands for word in words_of(command)[0]}
    fill_in_batches("encode words", [(opener, words, 1)], workspace.executor, size=200)
    phrases = Sense(encoder, plain).phrases(sorted(commands))
    fill_in_batches("encode things and places", [(opener, phrases, 1)], workspace.executor, size=200)


def _control(environment: TwcEnvironment, name: str) -> Result:
    return {"scores": [environment.score(CONTROLS[name](), split) for split in _SCORED]}


def _ours(
    environment: TwcEnvironment, source: str, settings: TextUnseen, remembers: bool, reworded: tuple[str, ...]
) -> Result:
    games, encoder = (
        environment.game_set.open(environment.difficulty, "train"),
        fixed(source, True, environment.game_set.cache),
    )
    experience = gather(games, settings.episodes, environment.steps, encoder, generator("unseen", environment.seed))
    agent = Unseen(experience, settings, remembers)
    scores = [environment.score(agent, split) for split in _SCORED]
    return {"scores": scores + [environment.score(agent, split, each) for split in reworded for each in PERTURBATIONS]}
