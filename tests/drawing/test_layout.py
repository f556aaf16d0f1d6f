"""Ticks are round and true, and labels have room, whatever the numbers and names."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.drawing.axis import TICK_SIZE, Axis, Scale, percent
from prognofuse.drawing.marks import END, START, Marker
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import INK, Path, Pen
from prognofuse.drawing.sheet import Sheet
from prognofuse.drawing.text import fit, points_wide, text_width, wrap
from prognofuse.report.figures.model.fitting import search_progress
from prognofuse.report.figures.rows import Entry, bars
from prognofuse.report.figures.style import nth_pen, panels
from prognofuse.report.language import Language
from prognofuse.results.schema import Search
from tests.drawing.looking import misplaced, texts

names = st.text("Wil_ 白（）μ😀\n", min_size=1, max_size=120)
sizes = st.floats(-12, 12).map(lambda power: 10**power)


def ticks_for(values, points=200, **look):
    """The scale of an axis that holds these values, its ticks' places, and their labels."""
    axis = Axis(**look)
    scale = Scale(axis, axis.spanning(np.array(values)), 0, points)
    return scale, *zip(*scale.ticks(upright=False), strict=True)


def number(label):
    return float(label.replace("−", "-"))


@settings(max_examples=200)
@given(sizes, st.floats(-1000, 1000), st.integers(150, 450))
def test_ticks_are_round_true_and_clear_of_each_other(span, offset, points):
    scale, places, labels = ticks_for([offset * span, (offset + 1) * span], points)
    values = list(map(number, labels))
    assert scale(values) == pytest.approx(places, abs=1e-3)
    assert 2 <= len(places) <= 9
    assert -1e-3 <= places[0] < places[-1] <= points + 1e-3
    assert f"{values[1] - values[0]:.2e}"[:4] in ("1.00", "2.00", "5.00")
    halves = np.array([points_wide(label, TICK_SIZE) for label in labels]) / 2
    assert np.all(np.diff(places) > halves[1:] + halves[:-1])


@settings(max_examples=200)
@given(sizes, st.floats(0.01, 20))
def test_ticks_of_ratios_are_true(low, decades):
    scale, places, labels = ticks_for([low, low * 10**decades], log=True)
    assert scale(list(map(number, labels))) == pytest.approx(places, abs=1e-3)
    assert 2 <= len(places) <= 9


def test_ticks_are_worded_as_a_person_would():
    assert ticks_for([-0.1, 0.3], most=5)[2] == ("−0.1", "0.0", "0.1", "0.2", "0.3")
    assert ticks_for([0, 0.01], most=3, wording=percent)[2] == ("0.0%", "0.5%", "1.0%")
    assert ticks_for([0, 1.5e9], most=4)[2] == ("0", "5e+08", "1e+09", "1.5e+09")
    assert ticks_for([-3e-5, -1e-5], most=3)[2] == ("−3e−05", "−2e−05", "−1e−05")
    assert ticks_for([1, 2], whole=True)[2] == ("1", "2")
    assert ticks_for([1, 1], whole=True)[2] == ("1",)
    assert ticks_for([0.2, 5], log=True, most=6)[2] == ("0.2", "0.5", "1", "2", "5")


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("values", [[], [np.nan], [0, 0], [3, 3], [1, np.inf], [1, 1 + 1e-15]])
def test_values_without_a_range_still_get_an_axis(values, log):
    scale, places, _ = ticks_for(values, log=log)
    assert np.isfinite(places).all()
    assert scale([START, END]).tolist() == [0, 200]


def test_a_line_breaks_at_an_unknown_value():
    plot = Plot(1)
    plot.line(range(6), [1, 2, np.nan, 2, 3, 1], Pen("#ff0000"))
    shapes = Sheet(3, [plot]).lay_out().shapes
    (line,) = (s for s in shapes if isinstance(s, Path) and s.pen.colour == "#ff0000")
    assert [len(run) for run in line.runs] == [2, 3]


@given(st.lists(names, min_size=1, max_size=8), names, sizes)
def test_labelled_rows_have_room(labels, axis_label, value):
    entries = [Entry(label, value, text="0.123 (0.100–0.456)") for label in labels]
    assert misplaced(bars(entries, axis_label)) == []


@given(st.lists(names, min_size=1, max_size=7), st.lists(names, min_size=1, max_size=6), sizes)
def test_panels_and_their_legend_have_room(titles, labels, value):
    sheet = panels(titles)
    for plot, title in zip(sheet.plots, titles, strict=True):
        plot.x, plot.y = Axis(wrap(title)), Axis(wrap(title))
        for index, label in enumerate(labels):
            sheet.legend[label] = plot.line([0, value], [-value, index], nth_pen(index))
    assert misplaced(sheet) == []


def test_misplaced_labels_would_be_noticed():
    plot = Plot(1)
    plot.label("first", 0.5, 0.5)
    plot.label("second", 0.5, 0.5)
    plot.label("wide" * 50, 0.5, 0.9)
    assert {"wide" * 50, ("first", "second")} <= set(misplaced(Sheet(3, [plot])))


@pytest.mark.parametrize(("n", "angle"), [(2, 0), (8, 40), (20, 90)])
def test_crowded_categories_turn_and_all_stay(n, angle):
    ticks = {place: f"category {place}" for place in range(n)}
    plot = Plot(1, Axis(limits=(-0.5, n - 0.5), ticks=ticks))
    plot.dots(range(n), 1, Marker(INK))
    drawn = [text for text in texts(Sheet(3.5, [plot]).lay_out()) if "category" in text.line]
    assert [(text.line, text.angle) for text in drawn] == [(t, angle) for t in ticks.values()]


@given(st.text(max_size=200), st.integers(6, 50), st.integers(1, 3))
def test_any_label_fits_its_space(text, width, lines):
    label = wrap(text, width, lines)
    assert text_width(label) <= width
    assert label.count("\n") < lines


@given(names, st.integers(30, 300))
def test_any_label_fits_its_points(text, points):
    assert points_wide(fit(text, points)) <= points + 1e-9


def test_long_names_that_differ_at_the_end_stay_distinct():
    stem = "log-sigma-3-0-mm-3D_wavelet-LLH_glszm_LargeAreaHighGrayLevelEmphasis_in_tumour_"
    assert wrap(stem + "core") != wrap(stem + "rim")
    assert wrap("original_glcm_Imc1") == "original_glcm_Imc1"


def test_a_label_breaks_before_its_count_rather_than_inside_it():
    assert wrap("复旦大学附属肿瘤医院（n = 110）", 28) == "复旦大学附属肿瘤医院\n（n = 110）"
    assert wrap("Internal validation (n = 140)", 26) == "Internal validation\n(n = 140)"


def test_a_feature_breaks_between_the_words_of_its_name():
    lines = wrap("wavelet-LLH_glszm_SmallAreaHighGrayLevelEmphasis_in_the_tumour_rim", 42)
    assert lines == "wavelet-LLH_glszm_SmallAreaHighGrayLevel\nEmphasis_in_the_tumour_rim"


@pytest.mark.parametrize("n_panels", [1, 2, 3])
def test_a_long_title_keeps_every_word_whole(n_panels):
    title = "Between readers (MRI T2 weighted peritumoral radiomics, outer ring)"
    page = panels([title] * n_panels).lay_out()
    words = [word for text in texts(page) if text.size > TICK_SIZE for word in text.line.split()]
    assert words == title.split() * n_panels


@pytest.mark.parametrize(("values", "tick"), [([23, 26], "24"), ([0, 1], "0.4"), ([1.5, 3], "2.0")])
def test_only_a_count_in_a_search_has_whole_ticks(values, tick):
    search = Search(mean=values, minimum=values, maximum=values)
    page = search_progress(Language("en"), {"Trees": search}).lay_out()
    assert tick in [text.line for text in texts(page)]


def test_a_bar_without_a_range_has_no_whisker():
    sheet = bars([Entry("one fold", 1, 1, 1), Entry("several", 2, 1.5, 3)], "x")
    (whiskers,) = (mark for mark in sheet.plots[0].marks if mark.pen.colour == INK)
    assert whiskers.x[~np.isnan(whiskers.x)].tolist() == [1.5, 3]
