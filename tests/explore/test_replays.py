"""A replay shows what its legend says, and its player shows the GIF's own frames."""

import base64
import io

import numpy as np
import pytest
from PIL import Image, ImageColor

from unseen.analysis.player import Key, player_html, read_notes, write_gif
from unseen.envs.procgen.games import BOUNDS
from unseen.explore import procgen_replays
from unseen.explore.replays import animate, replay
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.minihack.task import MiniHackTask

LABYRINTH, ROOM = "MiniHack-Labyrinth-Small-v0", "MiniHack-Room-Random-5x5-v0"
STAIRS = Key("stairs down", "#009e73")


def demonstration(task, level):
    return replay(task, level, demonstrations_for(MiniHackTask(task), [level], 1, 0.0, 0)[level][0].steps["executed"])


def one_row(folder, row, more=""):
    """A level that starts at the west end of the row, with the stairs at the east end."""
    end = len(row) - 1
    (path := folder / "row.des").write_text(
        f"MAZE: \"row\", ' '\nGEOMETRY: center, center\nMAP\n{row}\nENDMAP\n"
        f'REGION: (0,0,{end},0), lit, "ordinary"\nBRANCH: (0,0,0,0), (1,0,1,0)\nSTAIR: ({end},0), down\n{more}\n'
    )
    return str(path)


def frame_of(path, number):
    with Image.open(path) as gif:
        gif.seek(number % gif.n_frames)
        return np.asarray(gif.convert("RGB"))


def where(frame, colour):
    return (frame == ImageColor.getrgb(colour)).all(axis=2)


def test_a_replay_can_show_which_actions_were_taken(tmp_path):
    def last_frame(actions, with_actions):
        animate([("expert", replay(LABYRINTH, 0, actions))], tmp_path / "a.gif", with_actions=with_actions)
        return frame_of(tmp_path / "a.gif", -1)[:42]

    assert np.array_equal(last_frame("22", False)[:, :150], last_frame("02", False)[:, :150])
    assert not np.array_equal(last_frame("22", True)[:, :150], last_frame("02", True)[:, :150])


def test_each_colour_of_the_legend_is_drawn_and_the_stairs_are_green_from_first_to_last(tmp_path):
    shown = demonstration(LABYRINTH, 0)
    animate([("expert", shown), ("transformer", replay(LABYRINTH, 0, "22"))], path := tmp_path / "a.gif", "Level 0.")
    about, legend = read_notes(path)
    assert about.startswith("Level 0.") and Image.open(path).n_frames == len(shown) + 1
    names = ["demonstration", "transformer (our recipe)", "not seen", "wall", "floor", "stairs down"]
    assert [key.name for key in legend] == names and legend[-1] == STAIRS
    for frame in (frame_of(path, 0), frame_of(path, -1)):
        assert all(where(frame, key.colour).any() for key in legend)
        assert all(panel.any() for panel in np.hsplit(where(frame, STAIRS.colour), 2))


def test_a_player_that_dies_stays_on_the_map_in_the_lava(tmp_path):
    died = replay(one_row(tmp_path, ".L."), 0, "1")
    assert (died.ending, np.diff(died.places, axis=0).tolist()) == ("died", [[1, 0]])
    animate([("transformer", died)], path := tmp_path / "a.gif")
    assert [key.name for key in read_notes(path)[1]] == ["transformer (our recipe)", "floor", "lava", "stairs down"]
    assert where(frame_of(path, -1), "#d55e00").any()


def test_monsters_with_one_initial_get_different_letters(tmp_path):
    monsters = 'MONSTER: "goblin", (2,0), asleep\nMONSTER: "grid bug", (3,0), asleep'
    animate([("expert", replay(one_row(tmp_path, ".....", monsters), 0, ""))], path := tmp_path / "a.gif")
    assert {key.name: key.letter for key in read_notes(path)[1] if key.letter} == {"goblin": "G", "grid bug": "R"}


def test_episodes_of_other_levels_and_tasks_play_in_turn(tmp_path):
    episodes = [demonstration(ROOM, 1), demonstration("MiniHack-Room-5x5-v0", 2), demonstration(ROOM, 3)]
    panels = list(zip(("expert", "expert", "transformer"), episodes, strict=True))
    animate(panels, path := tmp_path / "a.gif", in_turn=True)
    assert Image.open(path).n_frames == 1 + sum(map(len, episodes))
    first, between, last = (np.hsplit(frame_of(path, at), 3) for at in (0, len(episodes[0]) + len(episodes[1]), -1))
    assert [(a == b).all() for a, b in zip(first, between, strict=True)] == [False, False, True]
    assert [(a == b).all() for a, b in zip(between, last, strict=True)] == [True, True, False]


@pytest.mark.slow
def test_a_procgen_replay_says_what_the_game_asks_and_which_steps_it_skips(tmp_path):
    procgen_replays.animate("procgen-maze", 3, {"still": "4" * 100}, path := tmp_path / "a.gif")
    about, _ = read_notes(path)
    assert "mouse" in about and "level 3" in about and "every 2 steps" in about
    assert set(procgen_replays._RULES) == set(BOUNDS)


def test_text_in_a_caption_or_a_legend_stays_text(tmp_path):
    hostile = '"><b>'
    write_gif(path := tmp_path / "a.gif", [Image.new("P", (2, 2))], [100], hostile, [Key(hostile, "red", hostile)])
    assert "<b>" not in player_html(path, hostile, hostile, "")


@pytest.mark.slow
def test_in_a_browser_the_player_pauses_and_steps_offline_and_without_scripts_the_picture_shows(
    browser, root, tmp_path
):
    from playwright.sync_api import expect

    gifs = [root / "reports/figures" / name for name in ("replays/Labyrinth-Small.gif", "procgen_replays/ninja.gif")]
    (site := tmp_path / "page.html").write_text("".join(player_html(gif, gif.stem, "A replay.", "") for gif in gifs))
    page = browser.new_page(offline=True)
    page.goto(site.as_uri())
    for gif in gifs:
        player, count = page.locator(f"#{gif.stem} unseen-player"), Image.open(gif).n_frames
        player.get_by_role("button", name="Pause").click()
        player.get_by_role("slider").fill("0")
        for button, number in (("Step", 1), ("Back", 0), ("Back", count - 1), ("Back", count - 2)):
            player.get_by_role("button", name=button).click()
            expect(player).to_contain_text(f"frame {number + 1} of {count}")
            drawn = base64.b64decode(player.locator("canvas").evaluate("canvas => canvas.toDataURL()").split(",")[1])
            assert (np.asarray(Image.open(io.BytesIO(drawn)).convert("RGB")) == frame_of(gif, number)).all()
        page.wait_for_timeout(300)
        expect(player).to_contain_text(f"frame {count - 1} of")
        player.get_by_role("button", name="Play").click()
        expect(player).to_contain_text(f"frame {count} of")
    plain = browser.new_page(offline=True, java_script_enabled=False)
    plain.goto(site.as_uri())
    assert [image.bounding_box()["width"] for image in plain.locator("img").all()] == [
        Image.open(gif).width for gif in gifs
    ]
