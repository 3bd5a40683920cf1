"""Any Gymnasium environment with discrete actions: its task, and an encoder for each kind of observation."""
