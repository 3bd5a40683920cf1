"""Changes each key of params.yaml in a finished workspace, and finds the first run whose key that changes."""

import contextlib
import dataclasses
import functools
import re
import shutil
from typing import get_args

from matplotlib import pyplot

from unseen.config.loading import replace_settings
from unseen.errors import UnseenError
from unseen.extras.route_follower.settings import Component
from unseen.notebook import Study
from unseen.pipeline import keys
from unseen.pipeline.executor import pool
from unseen.pipeline.graph import Graph
from unseen.pipeline.notebooks import code_cells, fill_parameters, read_notebook
from unseen.pipeline.parameters import look_up, plain
from unseen.pipeline.plans import params_read
from unseen.pipeline.workspace import MODE, Workspace
from unseen.text.jericho import experiment as stories

# Each key that changes no run, by its start, and why.
NO_RUN = {
    "profile": "it chooses the other values, and labels the tables",
    "workers": "where the work runs",
    "compute.": "where the work runs",
    "headline.dataset": "it is copied over the collected dataset, whose content is in every key",
    "procgen.paper.actions": "every game has 15, so no other value is valid",
    "procgen.transformer.actions": "likewise",
    "minihack.ablations.custom": "only a user's notebook reads it",
    "twc.games.compared_steps": "it sets a check of the simulator, which stores nothing",
    "jericho.tsne_seeds": "only its notebook's analysis reads it",
    "twc.finetuning.once_seeds": "it takes the first few seeds, and the tested workspace has one",
    "jericho.also_seeds": "likewise",
}
# What must be set for a key to be read at all.
ONLY_WITH = {
    "e3b.": {"headline.data.expert": "e3b"},
    "headline.paper.": {"headline.also_trained": ["paper"]},
    "headline.unseen.": {"headline.also_trained": ["unseen"]},
    "rules.unseen.": {"rules.also_trained": ["unseen"]},
    "procgen.experts.ppo.": {"procgen.experts.kind": "ppo"},
    "twc.finetuning.once_": {
        "twc.finetuning.encoders": [],
        "twc.finetuning.once": ["minilm"],
        "twc.finetuning.regularizers": {},
    },
    "twc.sampled.at_once": {"twc.sampled.episodes": 4},
    "minihack.ablations.episodes_per_sequence": {"minihack.ablations.dataset_size": [6, 8]},
    "headline.paper.slopes": {"headline.paper.positions": "alibi"},
    "minihack.paper.slopes": {"minihack.paper.positions": "alibi"},
    "scaling.paper.burstiness": {"scaling.paper.episodes_per_sequence": 2},
    "scaling.paper.one_level": {"scaling.paper.episodes_per_sequence": 2},
    "scaling.paper.slopes": {"scaling.paper.positions": "alibi"},
    "procgen.paper.recoloured_frames": {"procgen.paper.encoder": "projection"},
    "procgen.transformer.encoder": {"procgen.transformer.recoloured_frames": 0.0},
    "procgen.paper.slopes": {"procgen.paper.positions": "alibi"},
}
_WORDS = [
    *("validation", "e3b", "ppo", "paper", "alibi", "learned", "linear", "nethack", "last_episode", "every_episode"),
    *("actor_critic", "gru", "textworld", "benchmark", "medium", "hard", "albert", "simple", "mine", "a {word} {text}"),
    *("projection", "convolutions", "unseen"),
    *("practice2", "MiniHack-Room-Random-5x5-v0", "procgen-ninja", *get_args(Component)),
]
_COMPUTES = re.compile(
    r"\b(sweep|swept|run_\w+|train_runs|train_all|evaluate_all|collect_\w+|survey|game_experts|reword\w*)\("
)


class Found(BaseException):
    """A run that is not stored. Nothing may catch it."""


def leaves(settings, prefix=""):
    for field in dataclasses.fields(settings):
        held = getattr(settings, field.name)
        yield from leaves(held, f"{prefix}{field.name}.") if dataclasses.is_dataclass(held) else [prefix + field.name]


def others(value):
    """Values like this one, of which the schema takes some."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1, 2 * value, value - 1]
    if isinstance(value, float):
        return [0.7 * value or 0.25]
    if isinstance(value, list) and value:
        return [[*value[:-1], each] for each in others(value[-1])] + [[*value, each] for each in others(value[-1])]
    if isinstance(value, list):
        return [[each] for each in (0.5, *_WORDS)]
    return [each for each in _WORDS if each != value]


def _remember(patch, module, name, key):
    """Saves time, on a function that every key would call again."""
    function, answers = getattr(module, name), {}

    def remembered(value):
        if key(value) not in answers:
            answers[key(value)] = value, function(value)
        return dict(answers[key(value)][1])

    patch.setattr(module, name, remembered)


def unheeded(folder, sections, patch, given):
    """The keys of these sections after whose change no stage both runs again, and asks for runs with other keys.

    `given` has the new value of each key for which `others` knows none.
    """
    folder = shutil.copytree(folder, folder.with_name("copy"), symlinks=True)  # Notebooks write as they go.
    patch.chdir(folder)
    patch.setenv(MODE, "stage")
    finished, original = Workspace.open(), keys.run_key
    stored, asked = {}, set()  # Run keys: of each notebook with the finished params, and of the one that is running.
    notebooks = {
        path: read_notebook(path)
        for path in Graph(folder).notebooks.values()
        if (finished.reports / "costs" / path.parent.name / f"{path.stem}.json").exists()
    }

    def refuse(label, *arguments):
        raise Found(label)

    def checked(*values):
        key = original(*values)
        if len(stored) == len(notebooks) and not any(key in each for each in stored.values()):
            raise Found(key)
        asked.add(key)
        return key

    def first_new(params, path):
        workspace = Workspace(folder, params)
        patch.setattr(Workspace, "open", classmethod(lambda cls: workspace))
        fill_parameters(notebooks[path], workspace)
        sources = [re.sub(r"(?m)^%.*", "", cell.source) for cell in code_cells(notebooks[path])]
        last = max((number for number, each in enumerate(sources) if _COMPUTES.search(each)), default=-1)
        namespace = {"In": sources[:1], "__name__": "__main__"}
        asked.clear()
        try:
            for source in sources[: last + 1]:
                exec(source, namespace)
        except Found as found:
            return str(found)
        finally:
            pyplot.close("all")
        return "fewer runs" if stored.setdefault(path, set(asked)) != asked else None

    for method in ("figure", "show", "say", "save_table", "animation"):
        patch.setattr(Study, method, lambda *arguments, **options: None)
    patch.setattr(pool, "run", refuse)
    _remember(patch, stories, "find_games", lambda workspace: workspace.params.jericho.games)
    patch.setattr(keys, "code_of", functools.cache(keys.code_of))  # No file is edited here.
    patch.setattr(keys, "run_key", checked)
    for _ in range(2):  # The first pass records the stored keys, and the second checks that they are stable.
        assert [first_new(finished.params, path) for path in notebooks] == [None] * len(notebooks)

    missed = {}
    for key in leaves(finished.params):
        if key.startswith(tuple(NO_RUN)) or not key.startswith(sections):
            continue
        context = {name: each[name] for start, each in ONLY_WITH.items() if key.startswith(start) for name in each}
        before = replace_settings(finished.params, **context)
        for value in [given[key]] if key in given else others(plain(look_up(before, key))):
            with contextlib.suppress(UnseenError):
                after = replace_settings(before, **{key: value})
                read = [
                    [params_read(Workspace(folder, each), path, notebook) for each in (before, after)]
                    for path, notebook in notebooks.items()
                ]
                stale = [path for path, (old, new) in zip(notebooks, read, strict=True) if old != new]
                if all(first_new(after, path) in (None, context and first_new(before, path)) for path in stale):
                    missed[key] = "no run changes"
                break
        else:
            missed[key] = "no other value is valid"
    stored.clear()  # A module that a notebook first imported keeps `checked`, which must refuse nothing from now on.
    return missed
