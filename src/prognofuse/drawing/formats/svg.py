"""A page as SVG. Letters are outlines, since Word and drawing programs ignore embedded fonts."""

from base64 import b64encode
from functools import cache
from html import escape

from prognofuse.drawing import fonts
from prognofuse.drawing.formats.png import encode
from prognofuse.drawing.shapes import Box, Image, Page, Path, Syntax, Text

_SYNTAX = Syntax("M%.2f %.2f", "L%.2f %.2f", "C%.2f %.2f %.2f %.2f %.2f %.2f", "Z")
_EM = 1000  # The units of glyphs' outlines.
Point = tuple[float, float]


def to_svg(page: Page) -> bytes:
    definitions: dict[str, str] = {}  # By id.
    elements = []
    for shape in page.shapes:
        match shape:
            case Path():
                elements.append(_path(shape, definitions))
            case Text():
                elements.append(_text(shape, definitions))
            case Image():
                source = f"data:image/png;base64,{b64encode(encode(shape.pixels)).decode()}"
                place = f'{_rectangle(shape.box)} preserveAspectRatio="none"'
                elements.append(f'<image {place} xlink:href="{source}"/>')
    width, height = f"{page.width:g}", f"{page.height:g}"
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}" '
        'stroke-linejoin="round">',
        f"<defs>{''.join(definitions.values())}</defs>",
        f'<rect width="{width}" height="{height}" fill="#ffffff"/>',
        *elements,
        "</svg>\n",
    ]
    return "\n".join(lines).encode("utf-8")


def _rectangle(box: Box) -> str:
    return f'x="{box.left:.2f}" y="{box.top:.2f}" width="{box.width:.2f}" height="{box.height:.2f}"'


def _path(path: Path, definitions: dict[str, str]) -> str:
    look = f'fill="{path.fill or "none"}"'
    if pen := path.pen:
        look += f' stroke="{pen.colour}" stroke-width="{pen.width:g}"'
        if pen.dash:
            look += f' stroke-dasharray="{pen.dash_points}"'
    if path.opacity < 1:
        look += f' opacity="{path.opacity:g}"'
    if path.clip:
        name = "clip" + "_".join(f"{edge:.2f}" for edge in path.clip)
        definitions[name] = f'<clipPath id="{name}"><rect {_rectangle(path.clip)}/></clipPath>'
        look += f' clip-path="url(#{name})"'
    return f'<path d="{path.spelt(_SYNTAX)}" {look}/>'


def _text(text: Text, definitions: dict[str, str]) -> str:
    uses = []
    for run in fonts.typeset(text.line)[0]:
        x, raised = run.x, f' y="{-_EM * run.y:.0f}"' if run.y else ""
        for glyph in run.glyphs:
            name, outline = _glyph(run.family, glyph.number)
            if outline:
                definitions[name] = f'<path id="{name}" d="{outline}"/>'
                uses.append(f'<use xlink:href="#{name}" x="{_EM * x:.0f}"{raised}/>')
            x += glyph.advance
    turn = f" rotate({-text.angle:g})" if text.angle else ""
    place = f"translate({text.x:.2f} {text.y:.2f}){turn} scale({text.size / _EM:g})"
    look = f'aria-label="{escape(text.line)}" fill="{text.colour}" transform="{place}"'
    return f"<g {look}>{''.join(uses)}</g>"


@cache
def _glyph(family: str, number: int) -> tuple[str, str]:
    """Its id, and its outline."""
    font = fonts.load(family)
    tracer = _Tracer(_EM / font.face.upem)
    font.draw_glyph_with_pen(number, tracer)
    initials = "".join(word[0] for word in family.split())
    return f"{initials}{number}", "".join(tracer.steps)


class _Tracer:
    """The pen with which HarfBuzz draws an outline."""

    def __init__(self, scale: float) -> None:
        self.scale = scale
        self.steps: list[str] = []

    def _step(self, command: str, *points: Point) -> None:
        pairs = (f"{x * self.scale:z.0f} {-y * self.scale:z.0f}" for x, y in points)
        self.steps.append(command + " ".join(pairs))

    def moveTo(self, point: Point) -> None:
        self._step("M", point)

    def lineTo(self, point: Point) -> None:
        self._step("L", point)

    def qCurveTo(self, control: Point, end: Point) -> None:
        self._step("Q", control, end)

    def curveTo(self, *points: Point) -> None:
        self._step("C", *points)

    def closePath(self) -> None:
        self._step("Z")
