import pandas as pd
import pytest

import unseen
from unseen.analysis.claims import Claim, gather, gather_parts
from unseen.analysis.stats import Estimate
from unseen.analysis.tables import as_csv, read_table, write_table
from unseen.errors import UnseenError
from unseen.report.downloads import as_latex


def test_a_committed_table_is_loaded_by_name(root, monkeypatch):
    monkeypatch.chdir(root / "notebooks")
    assert len(unseen.load_table("claims")) == 18
    assert {"agent", "seed", "profile", "return"} <= set(unseen.load_table("headline"))
    with pytest.raises(UnseenError, match="Did you mean 'headline'"):
        unseen.load_table("headlin")


def test_a_row_keeps_its_profile_and_its_text_stays_text(tmp_path):
    write_table(
        tmp_path / "a.csv", pd.DataFrame({"profile": ["smoke", None], "game": ["=1+1", "a"], "x": -1}), "laptop"
    )
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "'=1+1,-1,smoke,1"
    assert read_table(tmp_path / "a.csv").to_numpy().tolist() == [["=1+1", -1, "smoke"], ["a", -1, "laptop"]]


def test_every_number_and_text_reads_back_as_it_was_written(tmp_path):
    texts = ["-= Kitchen =-", "'-quoted", "''+", "'plain", " @home", "\tindented", "a - b", None]
    numbers = [1e-5, 1 / 3, 0.1 + 0.2, -2.5e-300, 0.35000000000000003, 1e17, 123456.7890123, None]
    table = pd.DataFrame({"original": texts, "value": numbers, "profile": "laptop"})
    write_table(tmp_path / "a.csv", table, "laptop")
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.csv"), table, check_exact=True)
    assert not pd.read_csv(tmp_path / "a.csv")["original"].str.match(r"\s*[-=+@]|\t").any()


def test_downloads_keep_text_as_text():
    table = pd.DataFrame({"a_b": ["=1+1", r"[50% & \x]"], "c": [-0.5, None]})
    assert as_csv(table) == "a_b,c\n'=1+1,-0.5\n[50% & \\x],\n"
    assert as_latex(table).splitlines()[2:6] == [
        r"a\_b & c \\",
        r"\midrule",
        r"=1+1 & -0.5 \\",
        r"{[}50\% \& \textbackslash{}x] &  \\",
    ]


def test_a_claim_takes_its_numbers_from_its_first_part_that_ran():
    sides = (("ours", 1.0), ("theirs", 3.0))
    claims = [
        Claim("A10", "Ten", "not run", "No table."),
        Claim("A2", "Two", "not run", "No game.", part="one"),
        Claim("A2", "", "reproduced", effect=Estimate(2, 1, 3), model="m", part="two"),
        Claim("A2", "", "contradicted", effect=Estimate(-2, -3, -1), model="m", part="three", sides=sides),
    ]
    table, parts = gather(claims), gather_parts(claims)
    assert table["id"].tolist() == ["A2", "A10"]
    assert table.loc[0, ["verdict", "part_verdict", "ours", "low", "high"]].tolist() == ["mixed", "reproduced", 2, 1, 3]
    assert table.loc[0, "reason"].startswith("Of its 3 parts, 1 is not run, 1 is reproduced, 1 is contradicted.")
    assert parts["verdict"].tolist() == ["not run", "reproduced", "contradicted", "not run"]
    assert parts.loc[2, "claim":"high"].tolist() == ["Two", "three", "contradicted", "ours", 1, "theirs", 3, -2, -3, -1]


def test_a_claim_is_stated_by_one_part_and_names_the_part_whose_numbers_it_shows():
    zork = Claim("B1", "", "contradicted", effect=Estimate(-8, -14, -2), part="Zork", margin=5, unit="points")
    (row,) = gather([zork, Claim("B1", "It helps", "not run", paper="figure 2")]).to_dict("records")
    assert [row[name] for name in ("claim", "paper", "part", "unit", "margin")] == [
        "It helps",
        "figure 2",
        "Zork",
        "points",
        5,
    ]
    assert zork.in_markdown() == (
        "Claim B1 (Zork) is **contradicted**. The effect, in points, is −8.000 [−14.000, −2.000], and the margin is 5."
    )


def test_a_name_that_looks_like_a_missing_value_or_a_number_stays_a_name(tmp_path):
    names = ["null", "NA", "None", "nan", "905", "true"]
    write_table(tmp_path / "t.csv", pd.DataFrame({"agent": names, "return": [None, *[1.0] * 5]}), "laptop")
    table = read_table(tmp_path / "t.csv")
    assert (table["agent"].tolist(), table["return"].isna().sum()) == (names, 1)
