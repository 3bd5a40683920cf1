"""Scores on Jericho that others published. Each took 800,000 steps, and is the mean of the last 100 episodes."""

import pandas as pd

DRRN, XTX = "DRRN (Hausknecht et al. 2020)", "XTX (Tuyls et al. 2022)"
PUBLISHED_STEPS = 800_000
PUBLISHED = pd.DataFrame(
    {
        DRRN: {"zork1": 32.6, "detective": 197.8, "pentari": 27.2, "inhumane": 0, "enchanter": 20},
        "DRRN (Yao et al. 2021)": {"zork1": 39.4, "detective": 290, "pentari": 26.5, "inhumane": 21.1},
        "Hash-DRRN (Yao et al. 2021)": {"zork1": 35.5, "detective": 290, "pentari": 51.9, "inhumane": 21.9},
        XTX: {"zork1": 103, "enchanter": 52},
    }
)
