"""Running many runs: their keys, sweeps, and the executor."""
