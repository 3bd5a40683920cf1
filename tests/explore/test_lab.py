"""Every widget and the replay's player, in a real browser, against a JupyterLab server of this test's own.

They share one notebook, since a kernel takes seconds to import PyTorch.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

from unseen.cli.init import init
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.minihack.task import MiniHackTask

pytestmark = pytest.mark.slow

CELLS = {
    "viewer": "Viewer(checkpoint, ['custom/zigzag.des', '<b>gone</b>.des'], 0.1)",
    "game": """
class Slow(Simulator):
    def step(self, command):
        time.sleep(0.3)  # As while a stage has the cores.
        return super().step(command)

Adventure(Slow(house(workspace, 0, True)), trained_agent(workspace, "hash"))""",
    "words": """
def encoder(phrases):
    if "the <i>" in phrases:
        raise RuntimeError("cannot read <i>")
    return [torch.tensor([[len(each), sum(each.encode())]]).float() for each in phrases]

Neighbours(encoder, encoder, "the {word}")""",
    "replay": "display(HTML(player_html(workspace.root / 'replay.gif', 'replay', 'A replay.', 'A replay.')))",
}
IMPORTS = """import time, torch
from IPython.display import HTML
from unseen.analysis.player import player_html
from unseen.envs.twc.simulator import Simulator
from unseen.explore.dungeon import Viewer
from unseen.explore.text_games import Adventure, Neighbours, house, trained_agent"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, root):
    init(folder := tmp_path_factory.mktemp("lab"), "smoke")
    shutil.copy(root / "reports/figures/replays/Labyrinth-Small.gif", folder / "replay.gif")
    notebook = nbformat.read(folder / "notebooks/explore/02_demonstrate.ipynb", 4)
    *setting_up, recorder = (cell for cell in notebook.cells if cell.cell_type == "code")
    notebook.cells = [*setting_up, *map(nbformat.v4.new_code_cell, [IMPORTS, *CELLS.values()]), recorder]
    nbformat.write(notebook, folder / "all.ipynb")
    return folder


@pytest.fixture(scope="module")
def page(folder, browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("jupyter")
    places = {f"JUPYTER_{name}_DIR": str(home / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [sys.executable, "-m", "jupyterlab", *options, *offline]
    with subprocess.Popen(command, cwd=folder, env=os.environ | places | {"IPYTHONDIR": str(home)}) as server:
        try:
            while not (opened := list(home.glob("RUNTIME/jpserver-*-open.html"))):
                assert server.poll() is None
                time.sleep(0.1)
            info = json.loads(opened[0].with_name(opened[0].name.replace("-open.html", ".json")).read_text())
            page = browser.new_page(viewport={"width": 1100, "height": 3600})
            page.goto(f"{info['url']}lab/tree/all.ipynb?token={info['token']}")
            idle = "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
            page.wait_for_function(idle, timeout=120_000, polling=200)
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
            expect(page.get_by_text("Steps taken: 0.")).to_be_visible(timeout=60_000)
            expect.set_options(timeout=30_000)
            yield page
        finally:
            server.terminate()


def panel_with(page, text):
    return page.locator(".unseen-panel").filter(has_text=text)


def active_cell(page):
    return page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex")


def test_the_keys_walk_to_the_stairs_and_jupyterlab_does_not_take_them(page, folder):
    recorder, keys = panel_with(page, "↺"), ["ArrowUp", "ArrowRight", "ArrowDown", "ArrowLeft", "e", "c", "z", "q"]
    expect(recorder).to_be_focused()
    recorder.locator("img").click()
    cell, cells = active_cell(page), page.locator(".jp-Cell").count()
    for key in ("ArrowUp", "ArrowDown", "x", "d", "d"):  # The last three would cut and delete cells.
        page.keyboard.press(key)
    expect(recorder).to_contain_text("Steps taken: 2.")
    assert (active_cell(page), page.locator(".jp-Cell").count()) == (cell, cells)
    recorder.get_by_role("button", name="→").dblclick()
    expect(recorder).to_contain_text("Steps taken: 4.")
    page.keyboard.press("r")
    (route,) = demonstrations_for(MiniHackTask(str(folder / "custom/zigzag.des")), [1_000_000], 1, 0.0, 0)[1_000_000]
    for action in [*route.steps["action"], 0]:  # With one press too many.
        page.keyboard.press(keys[action])
    expect(recorder).to_contain_text(re.compile(r"The model solved the level after \d+ steps"))
    expect(recorder.get_by_role("alert")).to_have_count(0)


def test_the_level_box_hands_the_arrows_back_to_the_game(page):
    recorder = panel_with(page, "↺")
    level = recorder.locator("input[type=number]")
    for number, keys in (("3", ["Enter", "ArrowUp", "ArrowDown"]), ("5", ["ArrowUp"])):
        level.select_text()
        for key in (number, *keys):
            page.keyboard.press(key)
        expect(recorder).to_contain_text(f"Steps taken: {sum(key != 'Enter' for key in keys)}.")
        expect(level).to_have_value(number)


def test_the_viewer_steps_by_key_plays_to_the_end_and_shows_an_error_as_text(page):
    viewer = panel_with(page, "shots")
    step, picture = viewer.locator(".widget-readout").last, viewer.locator("img")
    first = picture.get_attribute("src")
    picture.click()
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(step).to_have_text("4")
    expect(picture).not_to_have_attribute("src", first)
    viewer.get_by_role("slider").last.press("ArrowLeft")
    expect(step).to_have_text("3")
    viewer.locator(".widget-play button").first.click()
    expect(step).to_have_text(re.search(r"after (\d+) steps", viewer.inner_text())[1])
    viewer.locator("select").select_option(index=1)
    expect(viewer.get_by_role("alert")).to_contain_text("<b>gone</b>.des")
    expect(picture).to_be_hidden()
    viewer.locator("select").select_option(index=0)
    expect(picture).to_be_visible()
    expect(viewer.get_by_role("alert")).to_have_count(0)


def test_a_double_click_or_a_hasty_key_sends_one_command_and_it_is_the_one_on_show(page):
    game = panel_with(page, "Send")

    def expect_sent(command, moves):
        expect(game).to_contain_text(f"> {command}")
        page.wait_for_timeout(500)  # A second command would have been answered by now.
        expect(game).to_contain_text(f"after {moves} move")

    def command(row):
        return game.locator("option").nth(row).text_content().replace("\xa0", " ").split("   ")[1]

    chosen = command(0)
    game.get_by_role("button", name="Send").dblclick()
    expect_sent(chosen, 1)
    chosen = command(2)
    game.locator("option").nth(2).dblclick()
    expect_sent(chosen, 2)
    chosen = command(3)
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "Enter", "Enter"):
        page.keyboard.press(key)
    expect_sent(chosen, 3)


def test_a_typed_word_stays_text_and_so_does_its_error(page):
    words = panel_with(page, "word").filter(has=page.locator("input[type=text]"))
    for typed, said in (("<i>", "RuntimeError: cannot read <i>"), ("<b>", "nearest to “<b>” stay")):
        words.locator("input").fill(typed)
        page.keyboard.press("Enter")
        expect(words).to_contain_text(said)
    expect(words.get_by_role("alert")).to_have_count(0)


def test_a_replay_steps_by_button_and_by_key(page):
    player = page.locator("unseen-player")
    player.get_by_role("slider").fill("5")
    player.get_by_role("button", name="Step").click()
    expect(player).to_contain_text("frame 7 of")
    player.get_by_role("slider").press("ArrowDown")
    expect(player).to_contain_text("frame 6 of")
