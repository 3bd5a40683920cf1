"""The paper's text agent, trained in a moment on tidying games of our own."""

import json
import tempfile
from pathlib import Path

from unseen.config.seeds import generator
from unseen.config.workspace import Workspace
from unseen.envs.twc.catalogue import items
from unseen.envs.twc.generator import generate_game
from unseen.envs.twc.house import House, read_house
from unseen.envs.twc.simulator import Simulator
from unseen.errors import UnseenError, suggest
from unseen.pipeline.progress import Progress
from unseen.text.drrn import Drrn
from unseen.text.finetuning import Tuned
from unseen.text.layout import cache_path, located
from unseen.text.training import Trainer
from unseen.text.vectors import fixed


def source_of(workspace: Workspace, encoder: str) -> str:
    if encoder not in (models := workspace.params.twc.models):
        raise UnseenError(f"'{encoder}' is not in twc.models. {suggest(encoder, models)}")
    return located(workspace, models[encoder])


def house(workspace: Workspace, number: int, new_objects: bool) -> House:
    game = generate_game(workspace.params.twc.focus, items(new_objects), generator("explore", number, int(new_objects)))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "game.json").write_text(json.dumps(game))
        return read_house(path)


def trained_agent(workspace: Workspace, encoder: str, tuned: Tuned | None = None) -> Drrn:
    twc = workspace.params.twc
    houses = [house(workspace, number, False) for number in range(twc.games.per_split)]
    pretrained = fixed(source_of(workspace, encoder), twc.agent.reader == "mean", cache_path(workspace))
    trainer = Trainer(lambda: [Simulator(each) for each in houses], twc.agent, twc.seeds[0], pretrained, tuned)
    progress = Progress("train", twc.episodes)
    for number, _ in enumerate(trainer.rounds(twc.episodes, twc.games.steps), 1):
        progress.update(min(number * twc.agent.at_once, twc.episodes))
    progress.finish()
    return trainer.agent
