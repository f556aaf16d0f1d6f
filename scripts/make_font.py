"""Rebuild the report's font from Noto Sans CJK (Debian's `fonts-noto-cjk`, SIL OFL 1.1).

    python scripts/make_font.py NotoSansCJK-Regular.ttc

Keeps what a Chinese edition of Excel can save (GBK: simplified and traditional characters, kana,
Greek, Cyrillic), with Latin letters and scientific signs.
"""

import sys
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTCollection

TARGET = Path(__file__).parents[1] / "src/prognofuse/report/assets/PrognofuseSans.otf"
NAMES = {1: "Prognofuse Sans", 3: "PrognofuseSans", 4: "Prognofuse Sans", 6: "PrognofuseSans"}


def wanted(code: int) -> bool:
    scientific = code < 0x2700 or 0x3380 <= code < 0x33E0
    return scientific or bool(chr(code).encode("gbk", "ignore"))


def main(collection: str) -> None:
    fonts = TTCollection(collection, recalcTimestamp=False).fonts
    font = next(f for f in fonts if f["name"].getDebugName(1) == "Noto Sans CJK SC")
    options = subset.Options(hinting=False, layout_features=[], name_IDs=[0, 1, 2, 3, 4, 5, 6, 13])
    options.desubroutinize = True  # Lets a page's few characters be cut out quickly.
    options.drop_tables += ["vhea", "vmtx", "VORG", "BASE", "GSUB", "GPOS", "GDEF"]
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=filter(wanted, font.getBestCmap()))
    cutter.subset(font)
    for record in font["name"].names:
        record.string = NAMES.get(record.nameID, record.string)
    font["CFF "].cff.fontNames = [NAMES[6]]
    font.save(TARGET)


if __name__ == "__main__":
    main(sys.argv[1])
