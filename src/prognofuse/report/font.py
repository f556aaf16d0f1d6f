"""The bundled font, which draws Chinese on a machine that has no Chinese font."""

from functools import cache
from io import BytesIO
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

FAMILY = "Prognofuse Sans"
PATH = Path(__file__).parent / "assets" / "PrognofuseSans.otf"
FIRST_CJK = "\u2e80"


@cache
def _cut(characters: frozenset[str]) -> bytes:
    cutter, packed = subset.Subsetter(subset.Options(name_IDs=["*"])), BytesIO()
    cutter.populate(text="".join(characters))
    with TTFont(PATH, recalcBBoxes=False, recalcTimestamp=False) as font:
        cutter.subset(font)
        font.flavor = "woff"
        font.save(packed)
    return packed.getvalue()


def web_font(text: str) -> bytes:
    """A WOFF file of just the Chinese characters in `text`; empty if there are none."""
    characters = frozenset(c for c in set(text) if c >= FIRST_CJK)
    return _cut(characters) if characters else b""
