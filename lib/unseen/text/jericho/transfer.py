"""Does an encoder that a story has tuned still serve in TextWorld Commonsense?"""

import functools

from unseen.config.workspace import Workspace
from unseen.text.batches import fill_in_batches
from unseen.text.jericho.environment import stage_path
from unseen.text.layout import cache_path, located
from unseen.text.runs import Result, read_results, run_all
from unseen.text.twc.learners import focus_phrases, plain_run
from unseen.text.vectors import fixed


def probed_results(workspace: Workspace) -> list[Result]:
    """The runs whose fine-tuned encoder was kept."""
    return [each for each in read_results(stage_path(workspace, "train")) if (each["path"] / "encoder").is_dir()]


def transfer_all(workspace: Workspace) -> None:
    """Each seed trains a new agent twice: on the pretrained encoder, and on its own tuned one, now fixed."""
    params, runs, sources = workspace.params, [], set()
    for result in probed_results(workspace):
        pretrained, tuned = located(workspace, result["settings"]["model"]), str(result["path"] / "encoder")
        for tuning, source in (("fixed", pretrained), ("finetuned", tuned)):
            runs.append(plain_run(workspace, result["agent"], tuning, source, result["seed"]))
            sources.add(source)
    pooled, phrases = params.twc.agent.reader == "mean", focus_phrases(workspace)
    work = [(functools.partial(fixed, each, pooled, cache_path(workspace)), phrases, 1.0) for each in sorted(sources)]
    fill_in_batches("encode", work, workspace.executor, size=1000)
    run_all(stage_path(workspace, "transfer"), runs, workspace.executor)
