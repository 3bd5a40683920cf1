"""The headline experiment, claim A1: train on one task, then learn another from one demonstration."""
