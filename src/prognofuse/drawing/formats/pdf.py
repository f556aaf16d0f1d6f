"""A page as vector PDF, whose text is set in subsets of TrueType fonts (ISO 32000-1, 9.7)."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from io import BytesIO

from pydyf import PDF, Array, Dictionary, Object, Stream, String

from prognofuse.drawing import fonts
from prognofuse.drawing.fonts import Glyph
from prognofuse.drawing.shapes import Image, Page, Path, Syntax, Text, channels

_SYNTAX = Syntax("%.2f %.2f m ", "%.2f %.2f l ", "%.2f %.2f %.2f %.2f %.2f %.2f c ", "h ")
_MOST_IN_A_BLOCK = 100  # Of a CMap.
_TO_UNICODE = files(__package__).joinpath("to-unicode.cmap").read_text("ascii")


def to_pdf(page: Page) -> bytes:
    writer = _Writer()
    steps = [f"1 0 0 -1 0 {page.height:g} cm 1 j"]  # A PDF's y runs upwards.
    for shape in page.shapes:
        match shape:
            case Path():
                steps += writer.path(shape)
            case Text():
                steps += writer.text(shape)
            case Image():
                steps += writer.image(shape)
    return writer.finish(page, "\n".join(steps))


def _rgb(colour: str) -> str:
    return " ".join(f"{level / 255:.4f}" for level in channels(colour))


def _name(family: str) -> str:
    return fonts.path_of(family).stem


class _Writer:
    """It spells each shape's operators, and gathers the resources that they name."""

    def __init__(self) -> None:
        self.file = PDF()
        self.opacities, self.images = Dictionary(), Dictionary()
        self.codes: dict[str, dict[Glyph, int]] = defaultdict(dict)  # By font, counted from 1.

    def add(self, part: Object) -> bytes:
        self.file.add_object(part)
        return part.reference

    def stream(self, content: bytes, **entries: object) -> bytes:
        return self.add(Stream([content], entries, compress=True))

    def path(self, path: Path) -> Iterator[str]:
        yield "q"
        if box := path.clip:
            yield f"{box.left:.2f} {box.top:.2f} {box.width:.2f} {box.height:.2f} re W n"
        if path.opacity < 1:
            name = f"Opacity{round(100 * path.opacity)}"
            self.opacities[name] = Dictionary({"CA": path.opacity, "ca": path.opacity})
            yield f"/{name} gs"
        if pen := path.pen:
            yield f"{_rgb(pen.colour)} RG {pen.width:g} w [{pen.dash_points}] 0 d"
        if path.fill:
            yield f"{_rgb(path.fill)} rg"
        paint = "B" if path.pen and path.fill else "S" if path.pen else "f"
        yield f"{path.spelt(_SYNTAX)}{paint} Q"

    def text(self, text: Text) -> Iterator[str]:
        cos, sin = math.cos(math.radians(text.angle)), math.sin(math.radians(text.angle))
        yield f"BT {_rgb(text.colour)} rg"
        for run in fonts.typeset(text.line)[0]:
            codes, (x, y) = self.codes[run.family], text.place(run.x, run.y)
            shown = "".join(f"{codes.setdefault(g, len(codes) + 1):04x}" for g in run.glyphs)
            yield f"/{_name(run.family)} {text.size:g} Tf"
            yield f"{cos:z.4f} {-sin:z.4f} {-sin:z.4f} {-cos:z.4f} {x:.2f} {y:.2f} Tm <{shown}> Tj"
        yield "ET"

    def image(self, image: Image) -> Iterator[str]:
        name, box = f"Image{len(self.images)}", image.box
        self.images[name] = self.stream(
            image.pixels.tobytes(),
            Type="/XObject",
            Subtype="/Image",
            Height=image.pixels.shape[0],
            Width=image.pixels.shape[1],
            ColorSpace="/DeviceRGB",
            BitsPerComponent=8,
        )
        yield f"q {box.width:.2f} 0 0 {-box.height:.2f} {box.left:.2f} {box.bottom:.2f} cm"
        yield f"/{name} Do Q"

    def font(self, family: str, glyphs: Sequence[Glyph]) -> bytes:
        content, renumbered = fonts.subset(family, (glyph.number for glyph in glyphs))
        tag = "".join(chr(ord("A") + byte % 26) for byte in sha256(content).digest()[:6])
        name = f"/{tag}+{_name(family)}"  # The tag says that it is a subset.
        numbers = [0, *(renumbered[glyph.number] for glyph in glyphs)]
        collection = {"Registry": String("Adobe"), "Ordering": String("Identity"), "Supplement": 0}
        outlines = {
            "Type": "/Font",
            "Subtype": "/CIDFontType2",
            "BaseFont": name,
            "CIDSystemInfo": Dictionary(collection),
            "FontDescriptor": self.descriptor(family, name, content),
            "W": Array([1, Array([1000 * glyph.advance for glyph in glyphs])]),
            "CIDToGIDMap": self.stream(struct.pack(f">{len(numbers)}H", *numbers)),
        }
        font = {
            "Type": "/Font",
            "Subtype": "/Type0",
            "BaseFont": name,
            "Encoding": "/Identity-H",
            "DescendantFonts": Array([self.add(Dictionary(outlines))]),
            "ToUnicode": self.stream(_characters(glyphs).encode("ascii")),
        }
        return self.add(Dictionary(font))

    def descriptor(self, family: str, name: str, content: bytes) -> bytes:
        face = fonts.load(family).face
        corners = struct.unpack_from(">4h", face.reference_table("head").data, 36)
        box = [round(1000 * corner / face.upem) for corner in corners]
        entries = {
            "Type": "/FontDescriptor",
            "FontName": name,
            "Flags": 4,  # It has glyphs beyond the standard Latin ones.
            "FontBBox": Array(box),
            "ItalicAngle": 0,
            "Ascent": 880,
            "Descent": -120,
            "CapHeight": 730,
            "StemV": 80,
            "FontFile2": self.stream(content, Length1=len(content)),
        }
        return self.add(Dictionary(entries))

    def finish(self, page: Page, steps: str) -> bytes:
        used = {_name(family): self.font(family, [*codes]) for family, codes in self.codes.items()}
        resources = {"Font": Dictionary(used), "ExtGState": self.opacities, "XObject": self.images}
        entries = {
            "Type": "/Page",
            "Parent": self.file.pages.reference,
            "MediaBox": Array([0, 0, page.width, page.height]),
            "Resources": Dictionary(resources),
            "Contents": self.stream(steps.encode("ascii")),
        }
        self.file.add_page(Dictionary(entries))
        content = BytesIO()
        self.file.write(content, version=b"1.4")
        return content.getvalue()


def _characters(glyphs: Sequence[Glyph]) -> str:
    """The map from codes to text, by which a reader searches and copies."""
    pairs = [
        f"<{code:04x}> <{glyph.text.encode('utf-16-be').hex()}>"
        for code, glyph in enumerate(glyphs, 1)
        if glyph.text
    ]
    blocks = (pairs[at : at + _MOST_IN_A_BLOCK] for at in range(0, len(pairs), _MOST_IN_A_BLOCK))
    lines = ("\n".join([f"{len(block)} beginbfchar", *block, "endbfchar"]) for block in blocks)
    return _TO_UNICODE.format("\n".join(lines))
