"""Independent random streams, each named by what it is for."""

import hashlib

import numpy as np


def derive_seed(*names: str | int) -> int:
    """A 63-bit seed that depends on `names` alone, and so is the same in every process."""
    digest = hashlib.blake2b("\0".join(map(str, names)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def generator(*names: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*names))
