"""Jobs packed in a folder, for processes that are not our children. Their news comes back through it."""

import contextlib
import hashlib
import pickle
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from unseen.errors import UnseenError
from unseen.files import write_text
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job

Shards = Sequence[Sequence[Job]]  # Each goes to one torchrun, or to one task of a Slurm array.


@dataclass(frozen=True)
class JobBundle:
    folder: Path
    digest: str  # It travels on the command line, so nothing is unpickled but the bytes that were packed.

    @property
    def arguments(self) -> list[str]:
        """What Python or torchrun needs to run it, but for the shard's number."""
        return ["-m", "unseen.pipeline.executor.worker", str(self.folder), self.digest]

    def open(self) -> tuple[Executor, Shards]:
        packed = (self.folder / "jobs").read_bytes()
        if hashlib.sha256(packed).hexdigest() != self.digest:
            raise UnseenError(f"{self.folder / 'jobs'} has changed since it was written, so it was not opened.")
        return pickle.loads(packed)

    def tell(self, name: str, news: object = "") -> None:
        write_text(self.folder / name, str(news))

    def hear(self, name: str) -> str | None:
        try:
            return (self.folder / name).read_text(encoding="utf-8")
        except FileNotFoundError:
            return None

    def cost_done(self, shard: int) -> float:
        return float(self.hear(f"{shard}.cost") or 0)

    def log(self, shard: int | str) -> Path:
        return self.folder / f"{shard}.log"

    def failure(self, label: str, shard: int, what: str) -> UnseenError:
        """The job's own message, if it left one."""
        advice = f"{label}: {what}. Its log is {self.log(shard)}. Run again to resume."
        return UnseenError(self.hear(f"{shard}.error") or advice)


@contextlib.contextmanager
def packed(executor: Executor, shards: Shards) -> Iterator[JobBundle]:
    """After a failure the folder stays, for its logs."""
    if executor.folder:
        executor.folder.mkdir(parents=True, exist_ok=True)
    folder, content = Path(tempfile.mkdtemp(prefix="jobs-", dir=executor.folder)), pickle.dumps((executor, shards))
    (folder / "jobs").write_bytes(content)
    yield JobBundle(folder, hashlib.sha256(content).hexdigest())
    shutil.rmtree(folder, ignore_errors=True)
