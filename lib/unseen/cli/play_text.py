"""`unseen evaluate-text`."""

from pathlib import Path

from unseen.analysis.tables import require_ours, write_csv
from unseen.files import require_writable
from unseen.text import evaluation


def evaluate_text(
    agent: str, game: str, episodes: int, perturbation: str | None, step_limit: int | None, seed: int, out: Path
) -> None:
    require_ours(out, evaluation.COLUMNS)
    require_writable(out.resolve().parent)
    table = evaluation.evaluate_text(agent, game, episodes, perturbation, step_limit, seed)
    write_csv(out.resolve(), table)
    print(table[["episode", "score", "max_score", "moves"]].to_string(index=False))
    print(f"A row for each episode, with its transcript, is in {out}.")
