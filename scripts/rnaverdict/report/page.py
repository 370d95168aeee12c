"""Rendering of a template to one offline HTML page with embedded figures."""

import base64
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup

from rnaverdict import __version__
from rnaverdict.schema.files import RESOURCES, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TEAL, PURPLE, GRAY = "#00897b", "#7b3fa0", "#9aa3ab"
VERDICT_COLORS = {"PASS": "#1b7f4b", "WARN": "#a35f00", "FAIL": "#c62828", "ERROR": "#455a64"}
# The WARN color as a background for dark text.
AMBER = "#ffc845"
# Each verdict has a symbol, so that color is never its only encoding.
VERDICT_SIGNS = {"PASS": "✓", "WARN": "!", "FAIL": "✕", "ERROR": "?"}

# Disable mathtext: a `$` in a sample or gene name must not start a formula.
FIGURE_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_DIRECTORY_PREFIX = re.compile(r"(?<![^\s'\"(])/(?:[^/\s:,]+(?: [^/\s:,]+)*/)+")


def strip_directories(text: str) -> str:
    """Reduce each absolute path in `text` to its file name: readers lack the server."""
    return _DIRECTORY_PREFIX.sub("", text)


def write_page(template: str, path: Path, **context: Any) -> None:
    """Render `template` from resources/templates to `path`, escaping all of `context`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(RESOURCES / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(version=__version__, colours=VERDICT_COLORS, signs=VERDICT_SIGNS)
    environment.globals.update(amber=AMBER)
    write_text(environment.get_template(template).render(context), path)


def embed_figure(figure: Figure, description: str, dpi: int = 130) -> Markup:
    """Return `figure` as an <img> with an inline PNG and `description` as its alt text."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=dpi)
    return Markup('<img alt="{}" width="{}" src="data:image/png;base64,{}">').format(
        description, round(figure.get_figwidth() * 96), base64.b64encode(png.getvalue()).decode()
    )
