"""The report that the committed notebooks give: whole, partial, stale, and in a browser."""

import contextlib
import re
import shutil

import nbformat
import pandas as pd
import pytest
from dvc.repo import Repo

from unseen import notebook
from unseen.cli.init import init
from unseen.config.loading import load_params, replace_settings
from unseen.files import write_json, write_text
from unseen.pipeline.costs import Meter, write_cost
from unseen.pipeline.graph import Graph
from unseen.pipeline.notebooks import code_cells
from unseen.pipeline.plans import write_plans
from unseen.pipeline.workspace import Workspace
from unseen.report.site import build_site

HOSTILE = '<img src="http://127.0.0.1:9/x" onerror="console.error(1)"> & <script>document.title = "run"</script>'
HEADLINE = "notebooks/in_context/04_headline.ipynb"


def workspace_at(folder):
    init(folder, "laptop")
    return Workspace(folder, load_params(folder / "params.yaml"))


def commit(root, *stages):
    """Have DVC record these stages as run, with a file in place of each output that is missing."""
    graph = Graph(root)
    for path in (path for stage in stages for path in graph.outputs(graph.notebooks[stage]) if not path.exists()):
        write_text(path, nbformat.writes(nbformat.v4.new_notebook()))
    with contextlib.chdir(root), Repo() as repo:
        for stage in stages:
            repo.commit(stage, force=True)


@pytest.fixture(scope="module")
def whole(root, tmp_path_factory):
    workspace = workspace_at(tmp_path_factory.mktemp("site"))
    for folder in ("tables", "figures", "costs", "notebooks"):
        shutil.copytree(root / "reports" / folder, workspace.reports / folder)
    executed, study = nbformat.read(workspace.reports / HEADLINE, 4), notebook.Study(workspace.root, workspace.params)

    def display(data, metadata, raw):
        code_cells(executed)[-1].outputs.append(nbformat.v4.new_output("display_data", data, metadata=metadata))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(notebook, "display", display)
        study.show(pd.DataFrame({"text": [HOSTILE]}), "../../hostile", caption=HOSTILE)
        study.say(HOSTILE.replace("http", ""))
    nbformat.write(executed, workspace.reports / HEADLINE)
    build_site(workspace)
    return workspace


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := next(filter(None, map(shutil.which, ("chromium-headless-shell", "chromium"))), None)):
        pytest.skip("needs Chromium on the path")
    with sync_playwright() as driver, contextlib.closing(driver.chromium.launch(executable_path=program)) as launched:
        yield launched


@pytest.mark.slow
def test_the_committed_notebooks_give_the_committed_verdicts(whole, root):
    for name in ("claims.csv", "claim_parts.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(whole.reports / name), pd.read_csv(root / "reports" / name))


def test_each_part_has_two_sides_that_differ_by_its_effect_and_a_short_reason(root):
    parts = pd.read_csv(root / "reports/claim_parts.csv")
    compared = parts.query("id != 'A9'")  # Its measures are of one clustering.
    assert (compared["first_mean"] - compared["second_mean"]).tolist() == pytest.approx(compared["effect"].tolist())
    assert parts["reason"].str.count(r"\.(?: |$)").between(1, 3).all()
    assert parts["reason"].str.split().str.len().max() <= 80


@pytest.mark.slow
def test_the_front_page_links_each_claim_to_its_notebook_and_offers_them_for_download(whole, read_site):
    pages = read_site(whole.root)
    offered, parts = (pd.read_csv(whole.reports / name) for name in ("site/downloads/claims.csv", "claim_parts.csv"))
    pd.testing.assert_frame_equal(offered[["id", "part", "verdict"]], parts[["id", "part", "verdict"]])
    assert offered["effect"].tolist() == pytest.approx(parts["effect"].tolist(), abs=1e-4)
    assert 'href="in_context-08_burstiness.html"' in pages["index.html"].split('id="A4"')[1].split("</tr>")[0]
    assert 'href="in_context-08_burstiness.html#ablation_burstiness"' in pages["figures.html"]
    assert pages["departures.html"].count("<section") == 8
    assert not any('<img src="http' in text or '<img src="://' in text for text in pages.values())


@pytest.mark.slow
def test_each_claim_its_figure_its_data_and_its_notebook_are_one_click_apart(whole, read_site):
    pages = read_site(whole.root)
    for name in pd.read_csv(whole.reports / "claims.csv")["id"]:
        row = pages["index.html"].split(f'id="{name}"')[1].split("</tr>")[0]
        for result in row.split('class="result"')[1:]:
            figure, data, _, reason = re.findall(
                r'(?:Figure: |Data: |Notebook: |<a class="nowrap" )(?:<a )?href="([^"]*)"', result
            )
            page, place = figure.split("#")
            links = pages[page].split(f'id="{place}"')[1].split("</figure>")[1].split("</p>")[0]
            assert f'href="index.html#{name}"' in links and f'href="{data}"' in links, name
            assert reason == f"{page}#{name}"
    row = pages["data.html"].split("tables/jericho_pairs.csv")[1].split("</tr>")[0]
    assert re.findall('href="([^"]*)"', row)[:2] == ["index.html#B5", "text-10_zork.html#jericho_pairs"]
    assert '<a href="in_context-06_train.html">06_train</a>' in pages["in_context-07_curves.html"]


@pytest.mark.slow
def test_each_effect_is_drawn_in_units_of_its_own_margin_and_names_its_game(whole, read_site):
    pages, effects = read_site(whole.root), pd.read_csv(whole.reports / "claim_parts.csv")
    assert effects["id"].nunique() == 18 and effects["unit"].notna().all()
    picture = pages["index.html"].split('id="effects"')[1].split("</figure>")[0]
    zero, one = (float(re.search(rf'x="([\d.]+)%" y="15">{tick}<', picture)[1]) for tick in (0, 1))
    drawn = re.findall(r'<line x1="([\d.]+)%" x2="([\d.]+)%".*\s*<svg class="marker" x="([\d.]+)%"', picture)
    expected = effects[["low", "high", "effect"]].div(effects["margin"], axis=0)
    assert ((pd.DataFrame(drawn, dtype=float) - zero) / (one - zero)).to_numpy() == pytest.approx(expected, abs=0.04)
    markers = re.findall(r'<svg class="marker"[^>]*>(.*?)</svg>', picture)
    assert len(set(zip(effects["kind"], markers, strict=True))) == len(set(markers)) == 3

    on_zork = pages["text-08_stories.html"].split('id="B1"')[1].split("</section>")[0]
    assert "Text agents learn faster" in on_zork and "In points on zork1" in on_zork and "Commonsense" not in on_zork


@pytest.mark.slow
def test_a_new_folder_of_notebooks_needs_only_its_stage(tmp_path, read_site):
    workspace = workspace_at(tmp_path)
    cells = [nbformat.v4.new_markdown_cell("# Is it new?"), nbformat.v4.new_code_cell("x = 1")]
    for folder in (tmp_path, workspace.reports):
        (folder / "notebooks/mine").mkdir(parents=True)
        nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / "notebooks/mine/01_new.ipynb")
    write_json(tmp_path / "dvc.yaml", {"stages": {"new": {"cmd": "unseen stage notebooks/mine/01_new.ipynb"}}})
    build_site(workspace)
    assert '<a href="mine-01_new.html">Is it new?</a>' in read_site(tmp_path)["notebooks.html"]


@pytest.mark.slow
def test_formulas_become_mathml_and_only_a_notebook_that_asks_shows_its_code(whole, read_site):
    pages = read_site(whole.root)
    for name in ("annotated-01_in_context.html", "annotated-02_text_games.html"):
        prose = re.sub(r"(?s)<pre>.*?</pre>", "", pages[name]).split("<main>")[1]
        assert "<mfrac>" in prose and 'display="inline"' in prose and 'display="block"' in prose
        assert "$" not in prose and "\\" not in prose  # A command that the converter does not know would stay as it is.
        assert '<details class="code" open' in prose
    assert '<details class="code" open' not in pages["in_context-08_burstiness.html"]


@pytest.mark.slow
def test_in_a_browser_each_page_is_offline_whole_and_no_wider_than_the_screen(whole, browser):
    site, faults, links, anchors = whole.reports / "site", [], set(), set()
    with contextlib.closing(browser.new_page(offline=True)) as page:
        page.on("request", lambda asked: asked.url.startswith(("file:", "data:")) or faults.append(asked.url))
        page.on("requestfailed", lambda asked: faults.append(asked.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        for path in sorted(site.glob("*.html")):
            page.goto(path.as_uri())
            links.update(page.evaluate("[...document.links].map(link => link.href)"))
            anchors.update(
                page.evaluate("[...document.querySelectorAll('[id]')].map(each => `${location}#${each.id}`)")
            )
            for width in (375, 1280):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width, path.name
        page.goto((site / "in_context-04_headline.html").as_uri())
        assert page.inner_text("main").count(HOSTILE) == 2

        phone = browser.new_page(offline=True, java_script_enabled=False, viewport={"width": 375, "height": 800})
        phone.goto((site / "in_context-08_burstiness.html").as_uri())
        picture = phone.locator("#ablation_burstiness img")
        assert picture.bounding_box()["width"] <= 375
        picture.click()
        assert picture.bounding_box()["width"] > 1000  # Its labels are then over 10 pixels high.
        assert phone.locator("#ablation_burstiness figcaption").bounding_box()["width"] <= 375
    assert faults == []
    assert {link.partition("#")[0] for link in links} <= {path.as_uri() for path in site.rglob("*")}
    assert {link for link in links if "#" in link} <= anchors


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 1280])
def test_in_a_browser_names_stay_in_view_replays_fit_and_findings_lead_to_their_evidence(whole, browser, width):
    page = browser.new_page(offline=True, viewport={"width": width, "height": 800})

    def visit(name):
        page.goto((whole.reports / "site" / name).as_uri())

    visit("text-07_results.html")
    table = page.locator("div.scroll", has_text="KG-A2C").first
    assert table.evaluate("box => (box.scrollTo(9999, 9999), box.scrollTop)") > 0
    frame, heading, name = (
        each.bounding_box() for each in (table, table.locator("thead"), table.locator("tbody th").last)
    )
    assert (heading["y"], name["x"]) == pytest.approx((frame["y"], frame["x"]), abs=1)
    assert name["width"] < frame["width"] / 2
    page.locator(".contents a").last.click()
    assert page.locator(":target").inner_text() == "The answer"

    visit("in_context-04_headline.html")
    replays = [each.bounding_box() for each in page.locator("unseen-player canvas").all()]
    assert replays and all(box["x"] + box["width"] <= width for box in replays)
    for name, whose in (
        ("04_headline", "headline's"),
        ("07_curves", "MiniHack study's"),
        ("21_scaling", "scaling study's"),
    ):
        visit(f"in_context-{name}.html")
        assert whose in page.locator("strong", has_text="transformer").first.inner_text()

    visit("figures.html")
    assert all(page.locator("tbody td:nth-child(2)").all_inner_texts())
    assert "return against burstiness" in page.locator("tr", has_text="Raparthy et al., figure 5").inner_text()

    visit("index.html")
    parts = pd.read_csv(whole.reports / "claim_parts.csv", index_col="id")
    sides = "language models {first_mean:.3f} against Hash {second_mean:.3f}, a difference of {effect:.3f}"
    assert sides.format(**parts.loc["B3"]) in page.inner_text("#B3")
    assert re.search(r"Our returns are .* and theirs on Labyrinth 0\.780", page.inner_text("#A1"))
    assert page.locator(".opening li a").count() == 5
    page.locator(".opening li", has_text="word vectors").get_by_role("link").click()
    assert "copes with new objects" in page.locator(":target").inner_text()


@pytest.mark.slow
def test_a_partial_report_says_what_is_missing_and_what_is_stale(root, tmp_path, read_site):
    workspace = workspace_at(tmp_path)
    shutil.copytree(root / "reports/figures", workspace.reports / "figures")
    (workspace.reports / HEADLINE).parent.mkdir(parents=True)
    shutil.copyfile(root / "reports" / HEADLINE, workspace.reports / HEADLINE)
    graph = Graph(tmp_path)
    plans = write_plans(workspace)
    write_cost(workspace, graph.notebooks["train"], Meter(), False, plans[graph.notebooks["train"]], "its results")
    commit(tmp_path, "collect", "train", "evaluate", "headline")
    build_site(Workspace(tmp_path, replace_settings(workspace.params, **{"headline.transformer.steps": 7})))
    pages = read_site(tmp_path)
    assert re.search(r"stale: [\w.]*transformer\.steps", pages["provenance.html"])
    assert "Stale: " in pages["in_context-04_headline.html"]
    assert "stale</span>" in pages["index.html"].split('id="A1"')[1].split("</tr>")[0]
    assert "17 are not run" in pages["index.html"]
    assert "<code>dvc repro procgen</code>" in pages["in_context-20_procgen.html"]
