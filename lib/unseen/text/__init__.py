"""Text games: encoders, the agents that read through them, rewording, and measures of drift."""

import warnings

# In a notebook, the hub's progress bars ask for a widget that we do not use.
warnings.filterwarnings("ignore", "IProgress not found")
