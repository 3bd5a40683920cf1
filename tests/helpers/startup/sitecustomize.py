"""Every Python that a test starts runs this. Collecting garbage less often saves a fifth of a short command's time."""

import gc

gc.set_threshold(50_000, 20, 100)
