"""The bundled fonts, which draw the same letters on every machine, Chinese among them."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import uharfbuzz as hb

from prognofuse.drawing.fonts.direction import left_to_right, levels

FAMILY = "Prognofuse Sans"
FIRST_CJK = "\u2e80"
# A browser fetches only the part that it needs: letters and signs, common Chinese characters,
# or rare ones.
COMMON, RARE = f"{FAMILY} Common", f"{FAMILY} Rare"
PARTS = (FAMILY, COMMON, RARE)
FALLBACK = "DejaVu Sans"  # More alphabets, and the box that stands for a letter which no font has.


class Glyph(NamedTuple):
    number: int  # In its font.
    advance: float  # Ems.
    text: str  # The characters that it stands for.


class Run(NamedTuple):
    """Glyphs of one font side by side, from a place in ems right of and above the line's start."""

    family: str
    x: float
    y: float
    glyphs: list[Glyph]


def path_of(family: str) -> Path:
    return Path(__file__).with_name(f"{family.replace(' ', '')}.ttf")


@cache
def load(family: str) -> hb.Font:
    return hb.Font(hb.Face(hb.Blob(path_of(family).read_bytes())))


@cache
def _family_of(character: str) -> str:
    holders = (part for part in PARTS if load(part).get_nominal_glyph(ord(character)))
    return next(holders, FALLBACK)


def _families(line: str) -> list[str]:
    """Each character's font. A letter follows its accent into the fallback, which can place it."""
    families = list(map(_family_of, line))
    for place in range(len(line) - 1, 0, -1):
        accent = families[place] == FALLBACK and unicodedata.combining(line[place])
        if accent and load(FALLBACK).get_nominal_glyph(ord(line[place - 1])):
            families[place - 1] = FALLBACK
    return families


def _pieces(line: str) -> Iterator[tuple[int, tuple[str, str]]]:
    """Stretches of one direction and one font: the level, and the font with the text."""
    start = 0
    for (level, family), same in groupby(zip(levels(line), _families(line), strict=True)):
        end = start + len(list(same))
        yield level, (family, line[start:end])
        start = end


@lru_cache(maxsize=4096)
def typeset(line: str) -> tuple[list[Run], float]:
    """A line's glyphs, and its width in ems."""
    runs, x = [], 0.0
    for level, (family, text) in left_to_right(_pieces(unicodedata.normalize("NFC", line))):
        font, buffer = load(family), hb.Buffer()
        buffer.add_codepoints(list(map(ord, text)))
        buffer.direction = "rtl" if level % 2 else "ltr"
        buffer.guess_segment_properties()
        hb.shape(font, buffer)
        starts = sorted({info.cluster for info in buffer.glyph_infos})
        clusters = {a: text[a:b] for a, b in zip(starts, [*starts[1:], len(text)], strict=True)}
        em, last_offset = font.face.upem, None
        for info, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            offset = place.x_offset / em, place.y_offset / em
            if offset != last_offset:
                runs.append(Run(family, x + offset[0], offset[1], []))
            glyph = Glyph(info.codepoint, place.x_advance / em, clusters.pop(info.cluster, ""))
            runs[-1].glyphs.append(glyph)
            x, last_offset = x + glyph.advance, offset
    return runs, x


def subset(family: str, glyphs: Iterable[int]) -> tuple[bytes, dict[int, int]]:
    """A TrueType file of only these glyphs, and the number that each has in it."""
    wanted = hb.SubsetInput()
    wanted.glyph_set.update(list(glyphs))
    flags = hb.SubsetFlags
    wanted.flags = flags.NO_HINTING | flags.NOTDEF_OUTLINE | flags.NO_LAYOUT_CLOSURE
    wanted.name_id_set.add(13)  # The licence.
    plan = hb.SubsetPlan(load(family).face, wanted)
    return plan.execute().blob.data, dict(plan.old_to_new_glyph_mapping.items())


def web_fonts(text: str) -> list[bytes]:
    """TrueType files that together hold just the Chinese characters in `text`."""
    chinese = [character for character in set(text) if character >= FIRST_CJK]
    files = []
    for part in PARTS:
        if held := [ord(character) for character in chinese if _family_of(character) == part]:
            files.append(subset(part, map(load(part).get_nominal_glyph, held))[0])
    return files
