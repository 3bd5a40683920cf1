"""Where jobs run: in worker processes, as the ranks of DDP, or on Slurm. No run imports it."""
