"""Where jobs run: in worker processes, as the ranks of torchrun, or on Slurm. No run imports it."""
