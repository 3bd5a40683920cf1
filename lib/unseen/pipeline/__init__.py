"""Running many runs: their keys, sweeps, worker processes, torchrun and Slurm."""
