"""The report that the committed tables give: whole, partial, stale, and in a browser."""

import contextlib
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from unseen.pipeline.plans import plans
from unseen.report.downloads import as_csv, as_latex
from unseen.report.origins import Origins
from unseen.report.parts import Parts

from unseen.analysis.tables import read_table
from unseen.cli.init import init
from unseen.config.loading import load_params
from unseen.config.workspace import Workspace
from unseen.files import write_json
from unseen.pipeline.costs import Meter, write_cost
from unseen.report import factors
from unseen.report.site import build_site

HOSTILE = '<img src="http://127.0.0.1:9/x" onerror="console.error(1)"> & <script>document.title = "run"</script>'


def workspace_at(folder):
    init(folder, "laptop")
    return Workspace(folder, load_params(folder / "params.yaml"))


@pytest.fixture(scope="module")
def whole(root, tmp_path_factory):
    workspace = workspace_at(tmp_path_factory.mktemp("site"))
    for folder in ("tables", "figures", "costs"):
        shutil.copytree(root / "reports" / folder, workspace.reports / folder)
    samples = pd.read_csv(workspace.table("twc_samples"))
    samples.loc[0, "original"] = HOSTILE
    samples.to_csv(workspace.table("twc_samples"), index=False)
    build_site(workspace)
    return workspace


def test_the_committed_tables_give_the_committed_verdicts(whole, root):
    pd.testing.assert_frame_equal(pd.read_csv(whole.reports / "claims.csv"), pd.read_csv(root / "reports/claims.csv"))


def test_the_front_page_links_each_claim_to_its_notebook_and_offers_them_for_download(whole):
    front = (whole.reports / "site/index.html").read_text()
    assert front.count(">notebook</a>") == len(pd.read_csv(whole.reports / "site/downloads/index-2.csv")) == 18
    assert 'href="in_context-08_burstiness.html"' in front.split('id="A4"')[1].split("</tr>")[0]


def test_a_factor_is_the_paired_difference_in_its_table(whole):
    rows = read_table(whole.table("headline")).query("agent == 'transformer' and task.str.contains('Labyrinth')")
    means, first = rows.groupby("shots")["success"].mean(), factors.factors(Parts.read(whole))[0]
    assert (first.effect.mean, first.outcome) == (pytest.approx(means[1] - means[0]), "helps")


def test_in_a_browser_each_page_is_offline_whole_and_no_wider_than_the_screen(whole):
    from playwright.sync_api import sync_playwright

    if not (program := next(filter(None, map(shutil.which, ("chromium-headless-shell", "chromium"))), None)):
        pytest.skip("needs Chromium on the path")
    site, faults, links = whole.reports / "site", [], set()
    with sync_playwright() as driver, contextlib.closing(driver.chromium.launch(executable_path=program)) as browser:
        page = browser.new_page(offline=True)
        page.on("request", lambda asked: asked.url.startswith(("file:", "data:")) or faults.append(asked.url))
        page.on("requestfailed", lambda asked: faults.append(asked.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        for path in sorted(site.glob("*.html")):
            page.goto(path.as_uri())
            links.update(page.evaluate("[...document.links].map(link => link.href)"))
            for width in (375, 1280):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width, path.name
        page.goto((site / "twc.html").as_uri())
        assert HOSTILE in page.inner_text("main")
    assert faults == []
    assert {link.partition("#")[0] for link in links} <= {path.as_uri() for path in site.rglob("*")}


def test_a_partial_report_says_what_is_missing_and_what_is_stale(root, tmp_path, read_site):
    workspace = workspace_at(tmp_path)
    workspace.table("headline").parent.mkdir(parents=True)
    shutil.copyfile(root / "reports/tables/headline.csv", workspace.table("headline"))
    write_json(tmp_path / "artifacts/plan/in_context/02_train.json", plans(workspace)["in_context/02_train.ipynb"])
    write_cost(workspace, tmp_path / "notebooks/in_context/02_train.ipynb", Meter(), False)
    assert Origins(workspace).stale == {}
    headline = workspace.params.headline
    headline = replace(headline, unseen=replace(headline.unseen, steps=7))
    build_site(Workspace(tmp_path, replace(workspace.params, headline=headline)))
    pages = read_site(tmp_path)
    assert "headline.unseen.steps changed after the stage train ran" in pages["headline.html"]
    assert "stale</span>" in pages["index.html"].split('id="A1"')[1].split("</tr>")[0]
    assert "17 are not run" in pages["index.html"] and "<code>dvc repro procgen</code>" in pages["procgen.html"]


def test_the_headline_table_of_the_first_release_still_gives_its_report(root, tmp_path, read_site):
    workspace = workspace_at(tmp_path)
    workspace.table("headline").parent.mkdir(parents=True)
    shutil.copyfile(root / "tests/samples/version-1/headline.csv", workspace.table("headline"))
    build_site(workspace)
    assert "0.976 [0.970, 0.982]" in read_site(tmp_path)["headline.html"]
    assert pd.read_csv(workspace.reports / "claims.csv").loc[0, ["verdict", "model"]].tolist() == [
        "inconclusive",
        "paper",
    ]


def test_a_stage_is_stale_if_its_input_was_made_again_or_its_table_was_edited(tmp_path):
    workspace = workspace_at(tmp_path)
    workspace.table("headline").parent.mkdir(parents=True)
    workspace.table("headline").write_text("abc")
    table = {"path": "reports/tables/headline.csv", "md5": "900150983cd24fb0d6963f7d28e17f72"}
    stages = {
        "collect": {"outs": [{"path": "artifacts/collect", "md5": "new"}]},
        "train": {"deps": [{"path": "artifacts/collect", "md5": "old"}]},
        "evaluate": {"outs": [table]},
    }
    write_json(tmp_path / "dvc.lock", {"stages": stages})
    assert Origins(workspace).stale == {"train": "artifacts/collect"}
    workspace.table("headline").write_text("abd")
    assert Origins(workspace).stale["evaluate"] == table["path"]


def test_downloads_keep_text_as_text():
    table = pd.DataFrame({"a_b": ["=1+1", r"[50% & \x]"], "c": [-0.5, None]})
    assert as_csv(table) == "a_b,c\n'=1+1,-0.5\n[50% & \\x],\n"
    assert as_latex(table).splitlines()[2:6] == [
        r"a\_b & c \\",
        r"\midrule",
        r"=1+1 & -0.5 \\",
        r"{[}50\% \& \textbackslash{}x] &  \\",
    ]
