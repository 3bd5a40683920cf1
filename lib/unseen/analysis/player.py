"""A replay as a GIF that carries its own legend, and the HTML that plays it with a pause and a step control."""

import base64
import html
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageColor

from unseen.files import atomic

SCRIPT = f"<script>{Path(__file__).with_suffix('.js').read_text(encoding='utf-8')}</script>"


class Key(NamedTuple):
    """An entry of a legend."""

    name: str
    colour: str
    letter: str = ""  # Written on the square.
    is_round: bool = False


def write_gif(
    path: Path, frames: Sequence[Image.Image], milliseconds: Sequence[int], about: str, legend: Iterable[Key] = ()
) -> None:
    """`about` and `legend` go into the GIF's comment, so a stored picture is never shown with another's legend."""
    comment = json.dumps({"about": about, "legend": list(legend)})
    with atomic(path) as scratch:
        options = {"loop": 0, "duration": list(milliseconds), "comment": comment}
        frames[0].save(scratch, "gif", save_all=True, append_images=frames[1:], **options)


def read_notes(path: Path) -> tuple[str, list[Key]]:
    """What `write_gif` recorded. Any other GIF has no notes."""
    with Image.open(path) as gif:
        try:
            notes = json.loads(gif.info["comment"])
            return str(notes["about"]), [Key(*each) for each in notes["legend"]]
        except (KeyError, TypeError, ValueError):
            return "", []


def legend_html(legend: Iterable[Key]) -> str:
    entries = []
    for key in legend:
        style = (
            "display: inline-block; width: 1.1em; height: 1.1em; line-height: 1.1em; vertical-align: -0.15em; "
            f"overflow: hidden; text-align: center; color: #000; background-color: rgb{ImageColor.getrgb(key.colour)}; "
            f"border: 1px solid #888; border-radius: {'50%' if key.is_round else '0'}"
        )
        swatch = f'<span style="{style}">{html.escape(key.letter)}</span>'
        entries.append(
            f'<span style="display: inline-block; margin-right: 1em">{swatch} {html.escape(key.name)}</span>'
        )
    return f'<div class="legend" style="line-height: 1.7">{" ".join(entries)}</div>' if entries else ""


def player_html(path: Path, anchor: str, caption: str, caption_html: str) -> str:
    """A figure that needs no other file and no network. Without scripts, it shows the GIF as a plain image."""
    (about, legend), data = read_notes(path), base64.b64encode(path.read_bytes()).decode()
    label = html.escape(f"{caption} {about}".strip())
    return (
        f'<figure id="{html.escape(anchor)}"><unseen-player data-label="{label}" data-gif="{data}">'
        f'<img src="data:image/gif;base64,{data}" alt="{label}"></unseen-player>'
        f"<figcaption>{legend_html(legend)}{caption_html} {html.escape(about)}</figcaption></figure>{SCRIPT}"
    )
