"""Tables 3 (`valid`) and 4 (`test`) of Gruppi et al. (2024). These numbers are theirs."""

from unseen.config.schema import DIFFICULTIES

# agent -> on easy, medium and hard: the score, its deviation, and the moves
_Table = dict[str, tuple[tuple[float, float, int], ...]]
PUBLISHED: dict[str, _Table] = {
    "valid": {
        "DRRN": ((0.88, 0.04, 24), (0.60, 0.02, 44), (0.30, 0.02, 50)),
        "TPC": ((0.89, 0.06, 21), (0.62, 0.03, 43), (0.32, 0.04, 48)),
        "KG-A2C": ((0.86, 0.06, 22), (0.62, 0.03, 42), (0.32, 0.00, 48)),
        "BiKE": ((0.94, 0.00, 18), (0.64, 0.02, 39), (0.34, 0.00, 47)),
        "BiKE + CBR": ((0.95, 0.04, 16), (0.67, 0.03, 35), (0.42, 0.04, 45)),
        "hash": ((0.31, 0.07, 43), (0.58, 0.06, 43), (0.22, 0.03, 50)),
        "simple": ((0.83, 0.08, 26), (0.58, 0.08, 43), (0.35, 0.05, 49)),
        "albert": ((0.96, 0.02, 10), (0.66, 0.05, 38), (0.41, 0.05, 49)),
        "mpnet": ((0.85, 0.04, 19), (0.66, 0.06, 38), (0.36, 0.04, 49)),
        "roberta": ((0.94, 0.03, 12), (0.70, 0.05, 38), (0.40, 0.04, 49)),
        "xlnet": ((1.00, 0.00, 6), (0.65, 0.08, 36), (0.37, 0.07, 48)),
    },
    "test": {
        "DRRN": ((0.78, 0.02, 30), (0.55, 0.01, 46), (0.20, 0.02, 50)),
        "TPC": ((0.78, 0.07, 28), (0.58, 0.01, 45), (0.19, 0.03, 50)),
        "KG-A2C": ((0.80, 0.07, 28), (0.59, 0.01, 43), (0.21, 0.00, 50)),
        "BiKE": ((0.83, 0.01, 26), (0.61, 0.01, 41), (0.23, 0.02, 50)),
        "BiKE + CBR": ((0.93, 0.03, 17), (0.67, 0.03, 35), (0.40, 0.03, 46)),
        "simple": ((0.50, 0.12, 39), (0.43, 0.07, 43), (0.26, 0.04, 50)),
        "hash": ((0.19, 0.06, 44), (0.15, 0.03, 50), (0.09, 0.02, 50)),
        "albert": ((0.64, 0.05, 33), (0.65, 0.05, 38), (0.16, 0.02, 50)),
        "mpnet": ((0.85, 0.05, 23), (0.58, 0.06, 42), (0.14, 0.02, 50)),
        "roberta": ((0.90, 0.04, 19), (0.53, 0.06, 44), (0.19, 0.03, 50)),
        "xlnet": ((0.64, 0.05, 30), (0.42, 0.07, 47), (0.17, 0.03, 50)),
    },
}
EARLIER = ("DRRN", "TPC", "KG-A2C", "BiKE", "BiKE + CBR")  # Agents of earlier papers, which we do not run.
BEST = "BiKE + CBR"  # The best with a knowledge graph, and the best of all on `test`.
LANGUAGE_MODELS = ("albert", "mpnet", "roberta", "xlnet")
ENCODERS = ("hash", "simple", *LANGUAGE_MODELS)


def published(agent: str, split: str, difficulty: str) -> tuple[float, float, int]:
    return PUBLISHED[split][agent][DIFFICULTIES.index(difficulty)]
