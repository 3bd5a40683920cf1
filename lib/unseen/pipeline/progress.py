"""Progress as plain, throttled lines, which read well in a terminal, a log and a notebook."""

import os
import sys
import time
from pathlib import Path

# The environment variable by which a stage names a file that is to exist if any of its work was found done.
REUSED = "UNSEEN_REUSED"


class Progress:
    def __init__(self, label: str, total: float, done: float = 0, every: float = 10.0) -> None:
        """`done` is work finished by an earlier run, which says nothing about the present speed."""
        self._label, self._total, self._resumed, self._every = label, total, done, every
        self._start = self._printed = time.monotonic()
        self._done = done
        self._first: tuple[float, float] | None = None  # The time of the first progress, and how much was done then.
        if done and REUSED in os.environ:
            Path(os.environ[REUSED]).touch()
        if done < total:
            self._print(f"resuming at {done / total:.0%}" if done else "starting")

    def update(self, done: float) -> None:
        """The speed is measured from the first progress on. Before that, workers start and games are built."""
        if not self._done < done < self._total:
            return
        now, self._done = time.monotonic(), done
        if self._first is None:
            self._first, self._printed = (now, done), now
            return
        if now - self._printed < self._every:
            return
        self._printed, (since, first) = now, self._first
        left = (now - since) * (self._total - done) / (done - first)
        self._print(f"{done / self._total:.0%}, about {duration(left)} left")

    def finish(self) -> None:
        took = duration(time.monotonic() - self._start)
        self._print("up to date" if self._resumed >= self._total else f"done in {took}")

    def _print(self, state: str) -> None:
        """A stage shows standard error in the terminal, and leaves it out of the stored notebook."""
        print(f"{self._label}: {state}", file=sys.stderr if REUSED in os.environ else sys.stdout, flush=True)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 3 * 24 * 60:
        return f"{round(minutes / 24 / 60):,} days"
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
