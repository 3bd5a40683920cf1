"""Progress as plain, throttled lines, which read well in a terminal, a log and a notebook."""

import re
import time


class Progress:
    def __init__(self, label: str, total: float, done: float = 0, every: float = 10.0) -> None:
        """`done` is work finished by an earlier run, which says nothing about the present speed."""
        self._label, self._total, self._resumed, self._every = label, total, done, every
        self._start = self._printed = time.monotonic()
        if done < total:
            print(f"{label}: {f'resuming at {done / total:.0%}' if done else 'starting'}", flush=True)

    def update(self, done: float) -> None:
        now = time.monotonic()
        if now - self._printed < self._every or not self._resumed < done < self._total:
            return
        self._printed = now
        left = (now - self._start) * (self._total - done) / (done - self._resumed)
        print(f"{self._label}: {done / self._total:.0%}, about {duration(left)} left", flush=True)

    def finish(self) -> None:
        if self._resumed >= self._total:
            print(f"{self._label}: up to date", flush=True)
        else:
            print(f"{self._label}: done in {duration(time.monotonic() - self._start)}", flush=True)


def tells_of_reuse(printed: str) -> bool:
    """Whether any of these lines says that work was found done."""
    return bool(re.search(r": (resuming at \d+%|up to date)$", printed, re.MULTILINE))


def without_progress(printed: str) -> str:
    """The other lines."""
    return re.sub(r"(?m)^.*: (starting|resuming at \d+%|\d+%, about .* left|up to date|done in .*)\n", "", printed)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 3 * 24 * 60:
        return f"{round(minutes / 24 / 60):,} days"
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
