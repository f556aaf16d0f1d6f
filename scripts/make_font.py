"""Rebuild the report's font from Noto Sans CJK (Debian's `fonts-noto-cjk`, SIL OFL 1.1).

    python scripts/make_font.py NotoSansCJK-Regular.ttc

Keeps what a Chinese edition of Excel can save (GBK: simplified and traditional characters, kana,
Greek, Cyrillic), with Latin letters and scientific signs. The outlines become TrueType, which a
PDF can embed as the real font that publishers ask for.
"""

import sys

from fontTools import subset
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection, TTFont

from prognofuse.drawing.fonts import COMMON, FAMILY, FIRST_CJK, PARTS, RARE, path_of

FIRST_RARE = b"\xd8"  # GB 2312 lists its punctuation and commonest 3,755 characters before this.


def part_of(code: int) -> str | None:
    character = chr(code)
    if not (code < 0x2700 or 0x3380 <= code < 0x33E0 or character.encode("gbk", "ignore")):
        return None
    if character < FIRST_CJK:
        return FAMILY
    return COMMON if b"" < character.encode("gb2312", "ignore") < FIRST_RARE else RARE


def to_truetype(font: TTFont) -> None:
    glyphs = {}
    for name, outline in font.getGlyphSet().items():
        pen = TTGlyphPen(None)
        outline.draw(Cu2QuPen(pen, max_err=2, reverse_direction=True))  # Of 1,000 to the em.
        glyphs[name] = pen.glyph()
    del font["CFF "]
    font.sfntVersion = "\0\1\0\0"
    builder = FontBuilder(font=font)
    builder.isTTF = True
    builder.setupGlyf(glyphs)
    builder.setupMaxp()
    builder.setupHorizontalMetrics({n: (font["hmtx"][n][0], g.xMin) for n, g in glyphs.items()})


def make(collection: str, family: str) -> None:
    fonts = TTCollection(collection, recalcTimestamp=False).fonts
    font = next(f for f in fonts if f["name"].getDebugName(1) == "Noto Sans CJK SC")
    options = subset.Options(hinting=False, layout_features=[], name_IDs=[0, 1, 2, 3, 4, 5, 6, 13])
    options.drop_tables += ["vhea", "vmtx", "VORG", "BASE", "GSUB", "GPOS", "GDEF"]
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=[code for code in font.getBestCmap() if part_of(code) == family])
    cutter.subset(font)
    path = path_of(family)
    names = {1: family, 3: path.stem, 4: family, 6: path.stem}
    for record in font["name"].names:
        record.string = names.get(record.nameID, record.string)
    to_truetype(font)
    font.save(path)


if __name__ == "__main__":
    for family in PARTS:
        make(sys.argv[1], family)
