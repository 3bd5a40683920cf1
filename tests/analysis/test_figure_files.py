import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from unseen.analysis.theme import save_figure, use_theme


def test_a_figure_is_the_same_file_each_time_whatever_fonts_the_machine_has(tmp_path, monkeypatch):
    manager = font_manager.fontManager
    arial = font_manager.FontEntry(font_manager.findfont("DejaVu Serif"), "Arial", size="scalable")
    for folder, more in (("one", []), ("two", [arial])):
        monkeypatch.setattr(manager, "ttflist", [*manager.ttflist, *more])
        manager._findfont_cached.cache_clear()
        with matplotlib.rc_context():
            use_theme()
            (figure := Figure(figsize=(1, 1))).subplots().plot([1, 2], marker="o")
            for name in ("line.png", "line.svg"):
                save_figure(figure, tmp_path / folder / name)
    for name in ("line.png", "line.svg"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()
