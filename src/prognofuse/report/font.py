"""The bundled font, which draws Chinese on a machine that has no Chinese font."""

from functools import cache
from io import BytesIO
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

FAMILY = "Prognofuse Sans"
FIRST_CJK = "\u2e80"

# Each PDF reads the whole of every font file that it uses, so the font comes in three: letters
# and signs, common Chinese characters, and rare ones.
COMMON, RARE = f"{FAMILY} Common", f"{FAMILY} Rare"
PARTS = {
    family: Path(__file__).parent / "assets" / f"{family.replace(' ', '')}.ttf"
    for family in (FAMILY, COMMON, RARE)
}


@cache
def _subsets(characters: frozenset[str]) -> list[bytes]:
    files, waiting = [], set(map(ord, characters))
    for path in PARTS.values():
        with TTFont(path, recalcBBoxes=False, recalcTimestamp=False) as font:
            if waiting and (held := waiting & font.getBestCmap().keys()):
                cutter, packed = subset.Subsetter(subset.Options(name_IDs=["*"])), BytesIO()
                cutter.populate(unicodes=held)
                cutter.subset(font)
                font.flavor = "woff"
                font.save(packed)
                files.append(packed.getvalue())
                waiting -= held
    return files


def web_fonts(text: str) -> list[bytes]:
    """WOFF files that together hold just the Chinese characters in `text`."""
    return _subsets(frozenset(c for c in set(text) if c >= FIRST_CJK))
