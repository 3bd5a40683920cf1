"""`unseen export` and `unseen import`."""

from pathlib import Path

from unseen.in_context import minari_format
from unseen.in_context.dataset import Dataset
from unseen.registry import task_named


def to_minari(source: Path, out: Path, task: str | None = None) -> None:
    if task:
        task_named(task)  # Its module registers it.
    minari_format.export_dataset(dataset := Dataset(source).verify(), out, task_named)
    print(f"{len(dataset)} episodes are in {out}, in Minari's format.")


def from_minari(source: Path, task: str | None, out: Path) -> None:
    dataset = minari_format.import_dataset(source, out, task_named, task)
    print(f"{len(dataset)} episodes are in {out}.")
    if inexact := dataset.origin.get("inexact"):
        print(f"The import is not exact: {inexact}")
