"""Jobs that several ranks on this machine run together, one after another."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence

from unseen.pipeline.executor.bundles import packed
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job, Report, local_gpus

LIFELINE = "UNSEEN_LIFELINE"  # If it is set, a rank ends when its standard input does.


def local_ranks(executor: Executor) -> int:
    """Two ranks cannot share a GPU."""
    ranks, gpus = executor.compute.ranks, local_gpus(executor.compute)
    return min(ranks or gpus, gpus or ranks) or 1


def command(ranks: int | str) -> list[str]:
    return [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", "--max-restarts=0"]


def run(label: str, jobs: Sequence[Job], executor: Executor, report: Report) -> None:
    with packed(executor, [jobs]) as bundle, bundle.log(0).open("w") as log:
        line, env = (
            [*command(local_ranks(executor)), "--standalone", *bundle.arguments, "0"],
            os.environ | {LIFELINE: "1"},
        )
        with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=log, stderr=log, env=env) as launcher:
            while launcher.poll() is None:
                report(bundle.cost_done(0))
                time.sleep(0.2)
        if launcher.returncode:
            raise bundle.failure(label, 0, "a rank died, and the others were stopped")
