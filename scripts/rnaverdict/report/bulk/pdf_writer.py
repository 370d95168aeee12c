"""A PDF writer for shapes and wrapped text, with the origin at the top left."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from rnaverdict import __version__
from rnaverdict.report.bulk.shapes import MUTED_TEXT_COLOR, STYLES, TEXT_COLOR, Shape, Style

PAGE_WIDTH, PAGE_HEIGHT = A4
MARGIN = 34
TEXT_WIDTH = PAGE_WIDTH - 2 * MARGIN
BOTTOM = PAGE_HEIGHT - MARGIN - 6
LINE_SPACING = 1.35
BODY = Style(TEXT_COLOR, 8.5)
FOOTER = Style(MUTED_TEXT_COLOR, 7, anchor="end")
_ANCHOR_FRACTIONS = {"start": 0, "middle": 0.5, "end": 1}

# Compressed pages need no second encoding as ASCII, which is slow in Python.
rl_config.useA85 = False


@cache
def _load_font(bold: bool) -> TTFont:
    """Register DejaVu Sans from matplotlib's data files, without the slow matplotlib import."""
    spec = find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    name = "DejaVuSans-Bold" if bold else "DejaVuSans"
    font = TTFont(name, Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / f"{name}.ttf")
    pdfmetrics.registerFont(font)
    return font


def escape_missing_glyphs(text: str) -> str:
    """Replace characters that the font lacks with <U+XXXX>, so that names stay distinct."""
    if text.isascii() and text.isprintable():
        return text
    glyphs = _load_font(True).face.charToGlyph
    return "".join(c if ord(c) in glyphs and ord(c) < 2**16 else f"<U+{ord(c):04X}>" for c in text)


@lru_cache(maxsize=10_000)
def measure_text_width(text: str, style: Style) -> float:
    """Return the width of `text` in `style`, in points."""
    return _load_font(style.bold).stringWidth(escape_missing_glyphs(text), style.size)


def wrap_text(text: str, style: Style, width: float) -> list[str]:
    """Wrap `text` at spaces to `width`; split a word only if it alone exceeds `width`."""
    lines, line_width = [""], 0.0
    for word in text.split():
        for piece in [f"{word} "] if measure_text_width(word, style) <= width else [*word, " "]:
            if line_width + measure_text_width(piece.strip(), style) > width:
                lines.append("")
                line_width = 0
            lines[-1] += piece
            line_width += measure_text_width(piece, style)
    return [line.strip() for line in lines]


class PdfWriter:
    """An A4 PDF document with a cursor: `y` is the position of the next line of text."""

    def __init__(self, path: Path, title: str) -> None:
        # `invariant` omits the date, which makes the file reproducible.
        self.canvas = Canvas(
            str(path), A4, invariant=True, initialFontName=_load_font(False).fontName
        )
        self.canvas.setTitle(title)
        self.canvas.setCreator(f"rnaverdict {__version__}")
        self.y: float = MARGIN
        self._form_names: set[str] = set()
        self._text_cache: dict[tuple[Style, str], str] = {}

    def end_page(self) -> None:
        """Draw the footer and start a new page."""
        footer = f"rnaverdict {__version__}, page {self.canvas.getPageNumber()}"
        self.draw_text(FOOTER, PAGE_WIDTH - MARGIN, PAGE_HEIGHT - MARGIN / 2, footer)
        self.canvas.showPage()
        self.y = MARGIN

    def ensure_space(self, height: float) -> None:
        """Start a new page if fewer than `height` points remain below the cursor."""
        if self.y + height > BOTTOM:
            self.end_page()

    def add_bookmark(self, title: str) -> None:
        """Add an outline entry with `title` for the current page."""
        key = f"page{self.canvas.getPageNumber()}"
        self.canvas.bookmarkPage(key)
        self.canvas.addOutlineEntry(title, key)

    def draw_text(self, style: Style, x: float, y: float, text: str) -> None:
        """Draw one line of `text`, anchored at (`x`, `y`) as `style` specifies."""
        if style.anchor != "start":
            x -= _ANCHOR_FRACTIONS[style.anchor] * measure_text_width(text, style)
        # Cache typeset text: it is the slow part, and labels and rounded numbers recur.
        if (style, text) not in self._text_cache:
            text_object = self.canvas.beginText()
            text_object.setFont(_load_font(style.bold).fontName, style.size)
            text_object.textLine(escape_missing_glyphs(text))
            self._text_cache[style, text] = (
                f"{_format_rgb(style.colour)} rg {text_object.getCode()}"
            )
        translation = f"1 0 0 1 {x:.2f} {PAGE_HEIGHT - y:.2f} cm"
        self.canvas.addLiteral(f"q {translation} {self._text_cache[style, text]} Q")

    def draw_box(self, color: str, x: float, y: float, width: float, height: float) -> None:
        """Fill a rectangle whose top left corner is (`x`, `y`)."""
        self.draw_path(Style(color, 0), [x, y, x + width, y, x + width, y + height, x, y + height])

    def draw_path(self, style: Style, points: Sequence[float]) -> None:
        """Stroke the path through `points` (x, y, x, y...), or fill it if `style.size` is 0."""
        # Emit raw PDF operators: reportlab's number formatting would dominate the run time.
        first, *rest = _format_points(points)
        segments = f"{first} m " + "".join(f"{point} l " for point in rest)
        if style.size == 0:
            self.canvas.addLiteral(f"{_format_rgb(style.colour)} rg {segments}f")
        else:
            stroke_state = f"{style.size} w 0 J 1 j [{' '.join(map(str, style.dash))}] 0 d"
            self.canvas.addLiteral(f"{_format_rgb(style.colour)} RG {stroke_state} {segments}S")

    def draw_dots(self, style: Style, points: Sequence[float]) -> None:
        """Draw a dot of radius `style.size` at each of `points` (x, y, x, y...)."""
        # A zero-length line with round caps renders as a dot.
        segments = "".join(f"{point} m {point} l " for point in _format_points(points))
        self.canvas.addLiteral(
            f"{_format_rgb(style.colour)} RG {2 * style.size} w 1 J [] 0 d {segments}S"
        )

    def draw_shapes(self, shapes: Iterable[Shape]) -> None:
        """Draw each of `shapes` in its named style."""
        for kind, style, points, *texts in shapes:
            if kind == "text":
                self.draw_text(STYLES[style], points[0], points[1], texts[0])
            elif points:
                (self.draw_path if kind == "path" else self.draw_dots)(STYLES[style], points)

    def draw_shared_shapes(self, name: str, shapes: Iterable[Shape]) -> None:
        """Draw `shapes` as the form XObject `name`, which the file stores only once."""
        if name not in self._form_names:
            self._form_names.add(name)
            self.canvas.beginForm(name, lowerx=-MARGIN, upperx=2 * PAGE_WIDTH)
            self.draw_shapes(shapes)
            self.canvas.endForm()
        self.canvas.doForm(name)

    @contextmanager
    def apply_transform(
        self, x: float, y: float, scale: float = 1, degrees: float = 0
    ) -> Iterator[None]:
        """Move the origin to (`x`, `y`), scale, and rotate by `degrees` within the context."""
        cos, sin = (scale * f(math.radians(degrees)) for f in (math.cos, math.sin))
        transform = f"{cos:.4f} {sin:.4f} {-sin:.4f} {cos:.4f} {x:.2f} {PAGE_HEIGHT - y:.2f} cm"
        self.canvas.addLiteral(f"q {transform} 1 0 0 1 0 {-PAGE_HEIGHT:.2f} cm")
        yield
        self.canvas.addLiteral("Q")

    def write_row(self, cells: Sequence[str], widths: Sequence[float], style: Style = BODY) -> None:
        """Write `cells` wrapped to the column `widths`, with page breaks as needed."""
        columns = [wrap_text(c, style, width - 6) for c, width in zip(cells, widths, strict=True)]
        for line_index in range(max(map(len, columns))):
            self.ensure_space(style.size * LINE_SPACING)
            self.y += style.size * LINE_SPACING
            for column, lines in enumerate(columns):
                if line_index < len(lines):
                    self.draw_text(style, MARGIN + sum(widths[:column]), self.y, lines[line_index])
        self.y += style.size / 2

    def write_paragraph(self, text: str, style: Style = BODY) -> None:
        """Write `text` wrapped to the full text width."""
        self.write_row([text], [TEXT_WIDTH], style)


def _format_points(points: Sequence[float]) -> list[str]:
    pairs = zip(points[::2], points[1::2], strict=True)
    return [f"{x:.1f} {PAGE_HEIGHT - y:.1f}" for x, y in pairs]


@cache
def _format_rgb(color: str) -> str:
    return " ".join(f"{part / 255:.3f}" for part in bytes.fromhex(color.removeprefix("#")))
