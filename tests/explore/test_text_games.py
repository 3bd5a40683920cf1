"""The two notebooks about text games run top to bottom, and then their widgets are used."""

from types import SimpleNamespace

import nbformat
import pytest
import torch

from unseen.cli.init import init
from unseen.envs.text_game import Turn
from unseen.errors import UnseenError
from unseen.explore.text_games import Adventure, tuned_on_jericho

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(name):
        """The notebook's names, with its last value as `shown`. It runs in its own folder, as in JupyterLab."""
        init(tmp_path, "smoke")
        path, names = tmp_path / "notebooks/explore" / f"{name}.ipynb", {}
        *cells, last = (cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
        monkeypatch.chdir(path.parent)
        exec("\n".join([*cells, f"shown = {last}"]), names)
        return names

    return run


def test_a_typed_word_gets_its_neighbours_before_and_after(run):
    names = run("03_words")
    widget = names["shown"]
    widget.word.value = "Puppy"
    assert widget.nearest("puppy")["pretrained"][1] == "dog" and "<td>dog</td>" in widget.table.value
    assert "egg" not in widget.nearest("egg").to_numpy()
    assert not widget.nearest("egg")["pretrained"].equals(widget.nearest("egg")["fine-tuned"])
    with pytest.raises(UnseenError, match="jericho_train"):
        tuned_on_jericho(names["workspace"])


def test_the_game_lists_commands_by_their_value_and_its_text_stays_text(run):
    game = run("04_play")["shown"]
    values = [float(label.split()[0]) for label, _ in game.commands.options]
    assert values == sorted(values, reverse=True) and values[0] > values[-1]
    game.commands.value = next(command for _, command in game.commands.options if command.startswith("take"))
    game.send.click()
    assert "after 1 move." in game.text.value and "carrying nothing" not in game.text.value
    game._show(Turn("<b>Bold</b>", "", "", (), 0, True))
    assert "&lt;b&gt;Bold" in game.text.value and game.send.disabled


class Corridor:
    """Two rooms, of which the second has the way out."""

    max_score = 1

    def reset(self):
        return self.step("go west")

    def step(self, command):
        commands = {"go west": ("go east", "look"), "look": ("go east", "look"), "go east": ("go west", "leave")}
        return Turn("", "", "", commands.get(command, ()), int(command == "leave"), command == "leave")


def test_the_first_choice_does_not_go_round_in_a_loop():
    def rate(lexicon, states):
        return torch.tensor([[[float(command.startswith("go")) for command in states[0].commands]]])

    game, sent = (
        Adventure(Corridor(), SimpleNamespace(lexicon=SimpleNamespace(state=lambda view: view), network=rate)),
        [],
    )
    while not game.send.disabled and len(sent) < 20:
        sent.append(game.commands.value)
        game.send.click()
    assert (sent, game.score) == (["go east", "go west", "look", "go east", "leave"], 1)
