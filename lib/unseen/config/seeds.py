"""Independent random streams, each named by what it is for; and the levels that each seed plays."""

import hashlib

import numpy as np

# Level numbers are split once and for all, so that no setting can put a test level into training.
SPLIT_SIZE = 1_000_000
SPLITS = {
    name: range(index * SPLIT_SIZE, (index + 1) * SPLIT_SIZE)
    for index, name in enumerate(("train", "validation", "test"))
}
LEVELS_PER_SEED = 1000
MOST_LEVELS = SPLIT_SIZE  # That one command or call may play.
MOST_REPEATS = 10_000  # Likewise, the episodes or demonstrations of one level.


def seed_levels(split: str, seed: int) -> range:
    """Each seed has levels of its own, so an interval over seeds also covers the choice of levels."""
    return SPLITS[split][seed * LEVELS_PER_SEED :][:LEVELS_PER_SEED]


def derive_seed(*names: str | int) -> int:
    """A 63-bit seed that depends on `names` alone, and so is the same in every process."""
    digest = hashlib.blake2b("\0".join(map(str, names)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def generator(*names: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*names))
