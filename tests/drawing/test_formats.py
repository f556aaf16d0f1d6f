"""A sheet's three files show the same, and whatever a user typed stays text in them."""

import time
import xml.etree.ElementTree as ET
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pypdfium2
import pytest
from fontTools.ttLib import TTFont
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from prognofuse.drawing import fonts
from prognofuse.drawing.axis import hidden
from prognofuse.drawing.formats.png import to_png
from prognofuse.drawing.picture import render
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import Pen
from prognofuse.drawing.sheet import Sheet
from prognofuse.messages.catalogue import all_entries
from prognofuse.report.figures.rows import Entry, bars
from prognofuse.report.figures.style import FULL
from tests.drawing.looking import every_kind_of_mark

CHINESE = "白蛋白[g/dL] 腘窝 劑量 ≥ μ² ①"
MARKUP = '$\\frac{a$ --> <b> & ") Tj %s'


def picture(label, suffix="svg"):
    return render(bars([Entry(label, 1.0)], "x"), [suffix]).files[suffix]


def pixels(png):
    return np.array(Image.open(BytesIO(png)).convert("RGB"), dtype=int)


def missing(text):
    """Glyph 0 of any font is its box."""
    return [g.text for run in fonts.typeset(text)[0] for g in run.glyphs if g.number == 0]


def test_names_draw_from_the_bundled_fonts_and_a_missing_letter_would_be_noticed():
    assert missing(f"{CHINESE} Ωμέγα Жизнь Việt عمر 😀") == []
    assert missing("aก") == ["ก"]


@pytest.mark.parametrize(
    # From the left, as python-bidi orders them, but for mirroring. Capitals stand for Hebrew.
    ("typed", "seen"),
    [
        ("AB (CD) 12", "12 )DC( BA"),
        ("AB, mmhg 120/80 CD", "DC mmhg 120/80 ,BA"),
        ("AB bmi (kg)", "bmi (kg) BA"),
        ("AB 3.5% CD", "DC 3.5% BA"),
        ("age (AB CD), per 10", "age (DC BA), per 10"),
        ("age AB 12 CD", "age DC 12 BA"),
        ("عمر 1-2", "2-1 رمع"),
    ],
)
def test_hebrew_and_arabic_run_from_the_right_around_numbers_and_latin_words(typed, seen):
    hebrew = str.maketrans("ABCD", "אבגד")
    runs, _ = fonts.typeset(typed.translate(hebrew))
    assert "".join(glyph.text for run in runs for glyph in run.glyphs) == seen.translate(hebrew)


def test_an_accent_is_set_in_the_font_of_its_letter():
    assert {run.family for run in fonts.typeset("β̂")[0]} == {fonts.FALLBACK}
    assert {run.family for run in fonts.typeset("β")[0]} == {fonts.FAMILY}


def test_the_fonts_have_every_character_of_the_catalogue():
    used = {c for _, wordings in all_entries() for text in wordings for c in text}
    assert missing(" ".join(sorted(used - {"\n"}))) == []


def test_pdf_figures_embed_real_fonts_and_only_the_parts_that_they_use():
    english, chinese = picture("Albumin", "pdf"), picture("白蛋白 腘窝", "pdf")
    for pdf in (english, chinese):
        assert b"/CIDFontType2" in pdf
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf
    for part in (b"PrognofuseSansCommon", b"PrognofuseSansRare"):
        assert (part in english, part in chinese) == (False, True)


def test_the_page_gets_only_the_characters_that_it_needs():
    assert fonts.web_fonts("Plain English – with ± signs") == []
    held = [set(TTFont(BytesIO(file)).getBestCmap()) for file in fonts.web_fonts("AUC 校准 腘")]
    assert held == [set(map(ord, "校准")), {ord("腘")}]


@pytest.mark.parametrize("label", [CHINESE, MARKUP, "😀 𠀀 ก"])
def test_names_stay_text_that_can_be_searched(label):
    with pypdfium2.PdfDocument(picture(label, "pdf")) as pdf:
        found = pdf[0].get_textpage().get_text_range()
    assert "".join(label.split()) in "".join(found.split())  # PDFium guesses at white space.
    assert label in [each.get("aria-label") for each in ET.fromstring(picture(label)).iter()]


def test_control_characters_are_left_out():
    assert picture(f"{MARKUP} \x00\x1b") == picture(MARKUP)


@given(st.text(st.characters(), max_size=60))
def test_any_text_gives_sound_files(label):
    files = render(Sheet(2, [Plot(0.5, title=label)]), dpi=20).files
    assert ET.fromstring(files["svg"]).tag.endswith("svg")
    assert pixels(files["png"]).shape[1] == 40


def test_png_is_300_dpi_at_a_journals_page_width():
    image = Image.open(BytesIO(picture("age", "png")))
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert image.width == round(300 * FULL)


def test_the_same_sheet_gives_the_same_bytes_whatever_was_drawn_before():
    first = render(every_kind_of_mark(), dpi=50)
    picture(CHINESE, "png")
    assert render(every_kind_of_mark(), dpi=50) == first


def test_threads_take_turns_with_pdfium(monkeypatch):
    inside, most, paint = [], [], pypdfium2.PdfPage.render

    def watched(page, *scale, **look):
        inside.append(page)
        time.sleep(0.02)  # Another thread may come in.
        most.append(len(inside))
        inside.remove(page)
        return paint(page, *scale, **look)

    pdf = picture("age", "pdf")
    monkeypatch.setattr(pypdfium2.PdfPage, "render", watched)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(to_png, [pdf] * 4, [20] * 4))
    assert most == [1] * 4


def test_a_box_is_painted_where_its_numbers_say():
    plot = Plot(1, hidden(0, 10), hidden(0, 10), width=1)
    plot.boxes(2, 5, 1, 9, "#ff0000")
    green = pixels(render(Sheet(1, [plot]), dpi=100).files["png"])[..., 1]
    rows, columns = np.nonzero(green < 128)
    assert (columns.min(), np.ptp(columns), np.ptp(rows)) == pytest.approx((20, 29, 79), abs=1)


def test_the_last_of_thousands_of_long_lines_is_painted():
    plot = Plot(8, hidden(0, 1), hidden(0, 1), width=0.5)
    plot.upright(np.linspace(0, 1, 1500), Pen("#000000", 0.8))
    middle_row = pixels(render(Sheet(0.5, [plot]), ["png"]).files["png"])[1200]
    assert middle_row[2:-2].max() == 0


def test_a_browser_paints_the_svg_as_the_png(browser):
    files = render(every_kind_of_mark(), dpi=384).files
    png, page = pixels(files["png"]), browser.new_page(device_scale_factor=4)
    page.set_content(f'<img src="data:image/svg+xml;base64,{b64encode(files["svg"]).decode()}">')
    svg = pixels(page.locator("img").screenshot())
    height, width = np.minimum(png.shape, svg.shape)[:2] // 16 * 16

    def blurred(image):
        return image[:height, :width].reshape(height // 16, 16, -1, 16, 3).mean(axis=(1, 3))

    assert np.abs(blurred(png) - blurred(svg)).max() < 40
    assert np.abs(blurred(png) - blurred(np.roll(svg, 8, axis=1))).max() > 80  # Control.
