"""A function's key changes with all that decides its value, and with nothing else."""

import pytest

from unseen.pipeline.functions import function_key

CELL = """
import functools, math, types
import numpy as np
from statistics import mean as average

scale, table, words, shift = 2, np.zeros(3), {"a", "b"}, 0
helpers = types.ModuleType("helpers")
helpers.shift, helpers.other = lambda: 11, lambda: 0

@functools.cache
def helper(count):
    return helper(count - 1) if count else scale

class Weight:
    factor = 13

    def of(self):
        return 17 * self.factor

def make(offset, weight):
    def measure(experiment, power=5):
        return average([helper(2) + table[0] for _ in words]) ** power + offset + helpers.shift() + weight.of()

    return measure

measure = make(7, Weight())
"""


def key(cell):
    exec(cell, names := {"__name__": "__main__"})
    assert names["measure"](None) > 0
    return function_key(names["measure"])


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("make(7", "make(8", True),
        ("power=5", "power=6", True),
        ("else scale", "else 2 * scale", True),
        ("= 2, np", "= 3, np", True),
        ("np.zeros", "np.ones", True),
        ('"b"', '"c"', True),
        ("lambda: 11", "lambda: 12", True),
        ("factor = 13", "factor = 14", True),
        ("17 *", "18 *", True),
        ("import mean", "import median", True),
        ('"b"}, 0', '"b"}, 1', False),
        ("lambda: 0", "lambda: 1", False),
        ("import numpy as np", "\n\nimport numpy as np  # Moved down.", False),
    ],
)
def test_it_covers_the_closure_the_helpers_and_the_values_that_they_use(old, new, counts):
    assert old in CELL and (key(CELL.replace(old, new)) != key(CELL)) == counts
