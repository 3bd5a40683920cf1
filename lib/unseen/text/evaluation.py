"""`unseen.evaluate_text`: any agent on one text game, with transcripts."""

import contextlib
import functools
import os
from typing import Any

import pandas as pd

from unseen.config.custom import is_agent
from unseen.config.fields import Count, Natural
from unseen.config.loading import check_value
from unseen.config.seeds import derive_seed, generator
from unseen.envs.text_env import NamedGame, twc_games
from unseen.envs.text_game import TextGame, Turn
from unseen.errors import UnseenError, suggest
from unseen.pipeline.workspace import Workspace
from unseen.text.custom import CustomAgent
from unseen.text.inputs import current_workspace, perturbations_of
from unseen.text.perturbations import PERTURBATIONS
from unseen.text.play import SCRIPTS, Agent, Perturb, evaluate
from unseen.text.substitution import substitute

COLUMNS = ("agent", "game", "perturbation", "seed", "episode", "score", "max_score", "moves", "transcript")


def evaluate_text(
    agent: Any,
    game: str | os.PathLike[str],
    episodes: int = 5,
    perturbation: str | None = None,
    step_limit: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Play a text game, and give a row for each episode, with its score in points, its moves and its transcript.

    `agent` is `random`, `no_repeat`, a name in `twc.agents`, a FILE.py:CLASS, a class, or an instance. `game` is as for
    `envs.make`. `perturbation` is `paraphrase` or `substitution`. `step_limit` is the study's, unless it is given.
    On TextWorld Commonsense, a class that has a `train` first learns from the training games. An instance never does.
    """
    if not isinstance(game, str | os.PathLike):
        raise UnseenError(f"game should be a name such as 'zork1', or the path of a story, not {game!r}.")
    episodes, seed = check_value("episodes", Count, episodes), check_value("seed", Natural, seed)
    step_limit = check_value("step_limit", Count | None, step_limit)
    workspace = current_workspace()
    twc, perturb = workspace.params.twc, _perturb(workspace, perturbation)
    with contextlib.closing(NamedGame(os.fspath(game))) as named:
        name, player = _player(workspace, agent, seed)
        if isinstance(player, CustomAgent) and isinstance(agent, str | type) and named.difficulty:
            random = generator("custom text agent", seed)
            player.train(twc_games(named.difficulty, "train"), twc.episodes, twc.games.steps, random)
        steps = step_limit or (twc.games.steps if named.difficulty else workspace.params.jericho.episode_steps)
        rows = []
        for episode in range(episodes):
            played = _Recorded(named.with_seed(derive_seed("text episode", seed, episode)))
            (outcome,) = evaluate(player, [played], steps, seed, perturb, f"episode {episode}")
            condition = name, os.fspath(game), perturbation or "none", seed, episode
            rows.append((*condition, outcome.points, played.max_score, outcome.moves, played.transcript))
    return pd.DataFrame(rows, columns=list(COLUMNS))


def _player(workspace: Workspace, agent: Any, seed: int) -> tuple[str, Agent]:
    if not isinstance(agent, str):
        return (agent if isinstance(agent, type) else type(agent)).__name__, CustomAgent(agent, seed)
    if agent in SCRIPTS:
        return agent, SCRIPTS[agent]()
    listed = workspace.params.twc.agents
    if agent not in listed and not is_agent(agent):
        advice = suggest(agent, [*SCRIPTS, *listed])
        raise UnseenError(f"'{agent}' is neither the name of a text agent nor a FILE.py:CLASS. {advice}")
    return agent, CustomAgent(listed.get(agent, agent), seed)


def _perturb(workspace: Workspace, perturbation: str | None) -> Perturb | None:
    if perturbation in (None, "none"):
        return None
    if perturbation not in PERTURBATIONS:
        raise UnseenError(f"'{perturbation}' is not a perturbation. {suggest(str(perturbation), PERTURBATIONS)}")
    if perturbation == "substitution":
        return functools.partial(substitute, rate=workspace.params.twc.substitution)
    return perturbations_of(workspace).by(perturbation)


class _Recorded:
    """A game that keeps a transcript, in its own words, however the agent's text is perturbed."""

    def __init__(self, game: TextGame) -> None:
        self._game, self.max_score, self.transcript = game, game.max_score, ""

    @property
    def score(self) -> int:
        return self._game.score

    def reset(self) -> Turn:
        turn = self._game.reset()
        self.transcript = turn.observation
        return turn

    def step(self, command: str) -> Turn:
        turn = self._game.step(command)
        self.transcript += f"\n> {command}\n{turn.observation}"
        return turn
