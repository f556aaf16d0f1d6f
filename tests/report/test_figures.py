import xml.etree.ElementTree as ET
from io import BytesIO

import matplotlib
import pytest
from fontTools.ttLib import TTFont
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from prognofuse.messages.catalogue import all_entries
from prognofuse.report import font
from prognofuse.report.figures.canvas import FULL, render, text_width, wrap
from prognofuse.report.figures.rows import Entry, bars


def picture(label, suffix="svg"):
    return render(lambda: bars([Entry(label, 1.0)], "x"), [suffix]).files[suffix]


@pytest.mark.filterwarnings("error")
def test_chinese_names_draw_from_the_bundled_font():
    svg = picture("白蛋白[g/dL] 腘窝 劑量 ≥ μ² ①").decode()
    assert "PrognofuseSans" in svg
    assert "LastResort" not in svg


def test_pdf_figures_embed_real_fonts_and_only_the_parts_that_they_use():
    english, chinese = picture("Albumin", "pdf"), picture("白蛋白 腘窝", "pdf")
    for pdf in (english, chinese):
        assert b"/CIDFontType2" in pdf
        assert b"/Type3" not in pdf
    for part in (b"PrognofuseSansCommon", b"PrognofuseSansRare"):
        assert (part in english, part in chinese) == (False, True)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_missing_letter_would_be_noticed():
    assert b"LastResort" in picture("ก")


def test_the_font_has_every_chinese_character_of_the_report():
    text = "".join(
        [
            *(chinese for _, (_, chinese) in all_entries()),
        ]
    )
    covered = set()
    for path in font.PARTS.values():
        with TTFont(path) as face:
            covered |= face.getBestCmap().keys()
    assert {c for c in text if c >= font.FIRST_CJK and ord(c) not in covered} == set()


def test_the_page_gets_only_the_characters_that_it_needs():
    assert font.web_fonts("Plain English – with ± signs") == []
    held = [set(TTFont(BytesIO(file)).getBestCmap()) for file in font.web_fonts("AUC 校准 腘")]
    assert held == [set(map(ord, "校准")), {ord("腘")}]


def test_names_stay_text_whatever_the_users_matplotlib_settings():
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40}):
        svg = picture("$\\frac{a$ --> <b> \x00\x1b")
        assert matplotlib.rcParams["font.size"] == 40
    assert ET.fromstring(svg).tag.endswith("svg")
    assert svg == picture("$\\frac{a$ --> <b>")


def test_png_is_300_dpi_at_a_journals_page_width():
    image = Image.open(BytesIO(picture("age", "png")))
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert image.width == round(300 * FULL)


@given(st.text(max_size=200), st.integers(6, 50), st.integers(1, 3))
def test_any_label_fits_its_space(text, width, lines):
    label = wrap(text, width, lines)
    assert text_width(label) <= width
    assert label.count("\n") < lines


def test_long_names_that_differ_at_the_end_stay_distinct():
    stem = "log-sigma-3-0-mm-3D_wavelet-LLH_glszm_LargeAreaHighGrayLevelEmphasis_in_tumour_"
    assert wrap(stem + "core") != wrap(stem + "rim")
    assert wrap("original_glcm_Imc1") == "original_glcm_Imc1"
