"""A shown table as a CSV of numbers, and as LaTeX."""

import re

import pandas as pd

from unseen.analysis.tables import as_csv
from unseen.report.downloads import as_latex, write_downloads


def test_estimates_become_numbers_and_text_stays_text(tmp_path):
    shown = pd.DataFrame(
        {
            "agent": ["=1+1", "007", "-x"],
            "score": ["−0.900 [−1.000, 0.250]", "0.5 [no interval]", "not run"],
            "solved": ["98%", "7%", ""],
            "steps": ["800,000", "12", "0"],
            "each seed": ["108, 87", "3", ""],
        }
    )
    write_downloads(tmp_path / "t", as_csv(shown))
    assert (tmp_path / "t.csv").read_text().splitlines() == [
        'agent,score,"score, low","score, high","score, note",solved,steps,each seed',
        '\'=1+1,-0.9,-1.0,0.25,,0.98,800000,"108, 87"',
        "007,0.5,,,,0.07,12,3",
        "'-x,,,,not run,,0,",
    ]
    assert r"=1+1 & $-$0.900 {[}$-$1.000, 0.250] & 98\% & 800,000 & 108, 87 \\" in (tmp_path / "t.tex").read_text()


def test_latex_splits_a_table_that_no_page_would_hold_and_repeats_its_labels():
    cells = {f"task {column}": [f"{row:02} {column} 0.000 [0.000, 0.000]" for row in range(40)] for column in range(5)}
    text = as_latex(pd.DataFrame({"agent": [f"a{row}" for row in range(40)]} | cells))
    left, right = r"agent & task 0 & task 1 & task 2 \\", r"agent & task 3 & task 4 \\"
    assert re.findall("(?m)^agent.*", text) == [left, left, right, right]
    assert (text.count("0.000 {[}"), text.count("a39 & "), text.count(r"\resizebox")) == (200, 2, 4)
