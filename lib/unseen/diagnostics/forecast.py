"""The doctor's estimate of a profile's time, memory and disk on this machine."""

import shutil
from dataclasses import replace

import pandas as pd
import psutil
import torch

from unseen.diagnostics import forecast_in_context as in_context
from unseen.diagnostics import forecast_text as text
from unseen.pipeline.costs import Need, machine
from unseen.pipeline.devices import device
from unseen.pipeline.executor import pool
from unseen.pipeline.jobs import available_cores, local_gpus, working
from unseen.pipeline.progress import duration
from unseen.pipeline.workspace import Workspace

_PARTS = in_context.headline, in_context.minihack, in_context.procgen, in_context.rules, text.twc, text.jericho
_PROCESS = 0.6e9  # Bytes of a worker with PyTorch and a game, before any model.


def forecast(workspace: Workspace) -> None:
    executor, gpus = workspace.executor, local_gpus(workspace.params.compute)
    where = machine() + (f", and {gpus} × {torch.cuda.get_device_name()}" if gpus else ", with no GPU")
    print(f"\nTiming a little of the {workspace.params.profile} profile's work on {where}.", flush=True)
    torch.set_num_threads(1)
    with working(replace(executor.compute, compile=False)):
        needs = [_shared(need, workspace) for part in _PARTS for need in part(workspace)]
        room = torch.cuda.get_device_properties(device()).total_memory if gpus else psutil.virtual_memory().total
    memory, disk = max(need.memory for need in needs), sum(need.disk for need in needs)
    total = Need("all", "", "cpu", sum(need.seconds for need in needs), memory, disk)
    rows = [(n.part, n.work, duration(n.seconds), _size(n.memory), _size(n.disk)) for n in (*needs, total)]
    columns = ["part", "work", "time", "memory of a GPU" if gpus else "memory", "disk"]
    print(pd.DataFrame(rows, columns=columns).to_string(index=False))
    print("These are estimates, which can be off by a factor of three. They suppose that every core or GPU is busy.")
    if executor.uses_slurm:
        print("The work will go to Slurm. For its nodes' rates, run this on one of them, with srun.")
    for what, wanted, there in (("memory", memory, room), ("disk", disk, shutil.disk_usage(workspace.root).free)):
        if wanted > there:
            print(f"Warning: it needs about {_size(wanted)} of {what}, and there is {_size(there)}.")


def _shared(need: Need, workspace: Workspace) -> Need:
    """What one process needs becomes what the machine needs, or each of its GPUs."""
    workers, gpus = pool.size(workspace.executor, need.needs), local_gpus(workspace.params.compute)
    if gpus and need.needs != "cpu":
        return need._replace(seconds=need.seconds / gpus, memory=need.memory * max(workers // gpus, 1))
    memory = 0 if gpus else workers * (need.memory + _PROCESS)
    return need._replace(seconds=need.seconds / min(workers, available_cores()), memory=memory)


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB"
