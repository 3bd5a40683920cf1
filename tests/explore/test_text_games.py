"""The two notebooks about text games run top to bottom, and then their widgets are used."""

import nbformat
import pytest

from unseen.cli.init import init
from unseen.envs.text_game import Turn
from unseen.errors import UnseenError
from unseen.explore.text_games import tuned_on_jericho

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
    assert "after 1 moves" in game.text.value and "carrying nothing" not in game.text.value
    game._show(Turn("<b>Bold</b>", "", "", (), 0, True))
    assert "&lt;b&gt;Bold" in game.text.value and game.send.disabled
