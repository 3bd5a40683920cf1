"""Does a run of the in-context study in the test's own process."""

from unittest import mock

from unseen.in_context import training
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset, TrainingSet
from unseen.in_context.scheduling import collect_all
from unseen.in_context.training import TrainingRun
from unseen.pipeline.executor.settings import Executor


class AlwaysSaving(TrainingRun):
    """It saves its progress after every update, in whichever process it runs."""

    def write(self, out, key):
        with mock.patch.object(training, "_SAVE_EVERY", 0):
            super().write(out, key)


def collect(out, task, levels, episodes=2, detour_episodes=0, sticky=0.1):
    collect_all({out: Collection((task,), levels, episodes, detour_episodes, sticky)}, Executor(1))
    return Dataset(out)


def training_run(settings, dataset, agent="mine", seed=0, kind=TrainingRun, **fields):
    return kind(agent, settings, seed, TrainingSet((dataset.path,)), **fields)


def perform(run, out):
    run.job(out).run()
    return out


def is_done(run, out):
    return run.job(out).done
