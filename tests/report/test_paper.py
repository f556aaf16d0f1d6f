"""The manuscript and its supplement, read back from Word as an editor would check them."""

import re

import docx
import openpyxl
import pytest
from docx.enum.text import WD_COLOR_INDEX

from prognofuse.drawing.picture import Picture, render
from prognofuse.report.contents import compose
from prognofuse.report.document import Figure, Paragraph, Table
from prognofuse.report.figures.rows import Entry, bars
from prognofuse.report.writers.word import to_word
from prognofuse.results.schema import Estimate, Finding, Results
from tests.report import reading
from tests.study import hospitals

LABEL = {"en": r"(Table|Figure) (S?)(\d+)", "zh": r"(表|图)(S?)(\d+)"}
CITATION = {
    "en": r"(Table|Figure)s? ((?<=s )S?\d+(?:(?:, | and |–)S?\d+)+|S?\d+)",
    "zh": r"(表|图)(S?\d+(?:～[表图]S?\d+)?)",
}
MARK = {"en": r"\[Authors: .*\]", "zh": "【致作者：.*】"}
STUDIES = ("stored", "held_out", "graded", "cohorts")


@pytest.fixture(scope="module")
def cohorts():
    """Follow-up at two horizons, three cohorts, empty cells, and the tables of a regression."""
    settings = {"models": ["classical", "cox"], "horizon": [24, 12], "unit": "months"}
    return hospitals.study(hospitals.three(), "column", "time", **settings)


@pytest.fixture(scope="module")
def picture():
    return render(bars([Entry("x", 1.0)], "x"), ["png"]).files


class Paper:
    """Both Word files, with one stand-in for every picture."""

    def __init__(self, results, language, files, folder):
        self.language, document = language, compose(results, language)
        pictures = dict.fromkeys(document.figures, Picture(files, 6, 1))
        for name, part in (
            ("manuscript", document.manuscript),
            ("supplement", document.supplement),
        ):
            (folder / f"{name}.docx").write_bytes(to_word(document, pictures, part))
        self.manuscript = docx.Document(folder / "manuscript.docx")
        self.supplement = docx.Document(folder / "supplement.docx")

    def texts(self, file, *styles):
        return [p.text for p in file.paragraphs if p.style.name in styles]

    def labels(self, texts):
        """`Tables 2 and S4–S6` are four labels."""
        found = []
        for kind, numbers in re.findall(CITATION[self.language], "\n".join(texts)):
            for series, first, last in re.findall(r"(S?)(\d+)(?:[–～][表图]?S?(\d+))?", numbers):
                found += [(kind, series, n) for n in range(int(first), int(last or first) + 1)]
        return found

    def captions(self, file):
        return [self.labels([text])[0] for text in self.texts(file, "Caption")]


@pytest.fixture(scope="module", params=[(s, code) for s in STUDIES for code in LABEL], ids=str)
def paper(request, picture, tmp_path_factory):
    found = request.getfixturevalue(request.param[0])
    results = getattr(found, "results", found)
    return Paper(results, request.param[1], picture, tmp_path_factory.mktemp("paper"))


def test_the_manuscript_keeps_to_a_journals_limits(paper):
    assert 2 <= len(paper.manuscript.tables) <= 5
    assert 2 <= len(paper.manuscript.inline_shapes) <= 6
    first = paper.texts(paper.manuscript, "Caption")[0]
    assert "Baseline characteristics" in first or "基线特征" in first


def test_tables_and_figures_are_numbered_as_they_are_cited(paper):
    cited = list(dict.fromkeys(paper.labels(paper.texts(paper.manuscript, "Normal"))))
    shown = paper.captions(paper.manuscript)
    assert {series for _, series, _ in shown} == {""}
    for kind in {kind for kind, *_ in shown}:
        numbers = [n for own, _, n in shown if own == kind]
        assert numbers == list(range(1, len(numbers) + 1))
        assert [n for own, series, n in cited if (own, series) == (kind, "")] == numbers
        further = [n for own, series, n in cited if (own, series) == (kind, "S")]
        assert further == sorted(further)
        assert further[0] == 1


def test_whatever_either_file_cites_exists_once(paper):
    further = paper.captions(paper.supplement)
    for kind in {kind for kind, *_ in further}:
        own = [(series, n) for each, series, n in further if each == kind]
        assert own == [("S", n + 1) for n in range(len(own))]
    files = paper.manuscript, paper.supplement
    texts = [text for file in files for text in paper.texts(file, "Normal", "Small")]
    texts += [cell.text for table in paper.supplement.tables[-2:] for cell in table._cells]
    assert set(paper.labels(texts)) <= {*paper.captions(paper.manuscript), *further}


def test_the_manuscript_cites_every_table_and_figure_but_the_two_checklists(paper):
    text = paper.texts(paper.manuscript, "Normal")
    assert set(paper.captions(paper.supplement)[:-2]) <= set(paper.labels(text))
    assert not re.search(r"Table S?\d+(,| and) Table|Figure S?\d+(,| and) Figure", " ".join(text))


def test_the_supplement_has_no_talk_of_the_program(paper):
    text = " ".join(paragraph.text for paragraph in paper.supplement.paragraphs)
    assert re.findall("xlsx|training rows|screen_p|Choose a cut-off|截断值应依据", text) == []


def test_references_are_those_cited_in_the_order_of_citation(paper):
    def cited(file):
        text = "\n".join(paper.texts(file, "Normal", "Small"))
        marks = re.findall(r"\[([\d,-]+)\]", text)
        ends = [[int(n) for n in part.split("-")] for mark in marks for part in mark.split(",")]
        return list(dict.fromkeys(n for end in ends for n in range(end[0], end[-1] + 1)))

    def listed(file):
        entries = (re.match(r"\[?(\d+)[.\]] (.*)", t) for t in paper.texts(file, "Reference"))
        return {int(entry[1]): entry[2] for entry in entries if entry}

    main, further = listed(paper.manuscript), listed(paper.supplement)
    assert cited(paper.manuscript) == list(main) == list(range(1, len(main) + 1))
    assert sorted(cited(paper.supplement)) == list(further)
    assert 1 in further
    assert all(main[n] == entry for n, entry in further.items() if n in main)
    assert len(set((main | further).values())) == len(main | further)


def test_no_marker_flag_or_file_name_is_left_in_the_text(paper):
    for file in (paper.manuscript, paper.supplement):
        text = "\n".join(paragraph.text for paragraph in file.paragraphs)
        text = re.sub(MARK[paper.language], "", text)
        assert (
            re.findall(r"\[@|[{}\ufdd0\ufdd1]|--[a-z]+|\w\.(?:csv|json|prognofuse)|\(\)", text)
            == []
        )
    main = "\n".join(paragraph.text for paragraph in paper.manuscript.paragraphs)
    assert (
        re.findall("Training time|训练时间|: weights|：权重|The nearer|越靠近|Find the", main) == []
    )


def test_all_that_is_left_to_the_authors_is_highlighted_and_nothing_else(paper):
    runs = [run for paragraph in paper.manuscript.paragraphs for run in paragraph.runs]
    marked = [run.text for run in runs if run.font.highlight_color == WD_COLOR_INDEX.YELLOW]
    assert marked == [run.text for run in runs if re.search(MARK[paper.language], run.text)]
    assert all(re.fullmatch(MARK[paper.language], text) for text in marked)
    asked = {"en": ("ethics", "inclusion", "dates", "funders"), "zh": ("伦理", "纳入标准", "资助")}
    assert all(word in "".join(marked) for word in asked[paper.language])


def part(results, key, language="en"):
    document = compose(results, language)
    (section,) = (each for each in document.manuscript.sections if each.key == key)
    return section.blocks


def said(results, key, language="en"):
    return " ".join(block.text for block in part(results, key, language))


def test_the_abstract_is_structured_short_and_true_to_the_results(cohorts):
    results = cohorts.results
    assert [block.lead for block in part(results, "abstract", "zh")] == [
        *("目的", "方法", "结果", "结论", "关键词")
    ]
    text = " ".join(block.text for block in part(results, "abstract")[:4])
    assert 220 <= len(text.split()) <= 300
    found = [results.validations[name] for name in ("cross_validation", *hospitals.NAMES[1:])]
    stated = [f"{each.models['classical']['c_index'].estimate:.2f} " for each in found]
    assert re.search(".*".join(stated), text)


def test_the_abstract_says_which_cohort_each_further_finding_is_of(cohorts):
    first, *others = (
        part(cohorts.results, "abstract")[2].text.split("In the internal")[1].split(". ")
    )
    assert "hazard ratio" in first
    assert others
    assert all(sentence.startswith("In that cohort") for sentence in others)


def test_the_conclusion_says_how_the_model_stands_against_a_score():
    found = hospitals.study(hospitals.three(), against=["creatinine"]).results
    assert "It discriminated better than creatinine." in part(found, "abstract")[3].text
    found.validations[hospitals.EXTERNAL].against["creatinine"].gain["auc"] = Estimate(
        estimate=-0.1, low=-0.2, high=-0.05
    )
    assert "In the external validation cohort, it discriminated less well than creatinine." in (
        part(found, "abstract")[3].text
    )
    assert re.search(r"0\.\d\d for the model and 0\.\d\d for creatinine", said(found, "abstract"))


def scoring(results, **measures):
    raw = results.model_copy(deep=True)
    for name, (estimate, low, high) in measures.items():
        own = raw.validations[raw.main].models[raw.primary]
        own[name] = Estimate(estimate=estimate, low=low, high=high)
    return raw


@pytest.mark.parametrize(
    ("measures", "claimed", "unclaimed"),
    [
        ({"auc": (0.85, 0.81, 0.89)}, "showed good discrimination for recurrence.", "compatible"),
        ({"auc": (0.85, 0.62, 0.94)}, "also compatible with weak discrimination", "chance"),
        (
            {"auc": (0.71, 0.49, 0.85)},
            "not shown to predict recurrence better than chance",
            "moder",
        ),
        ({"auc": (0.57, 0.52, 0.59)}, "do not support its use", "External validation is needed"),
        ({"auc": (0.98, 0.96, 0.99)}, "may mean these estimates are too high", "chance"),
        (
            {"auc": (0.85, 0.81, 0.89), "calibration_intercept": (-0.9, -1.3, -0.5)},
            "overestimated risk",
            "well calibrated",
        ),
    ],
)
def test_the_conclusion_follows_the_verdict(held_out, measures, claimed, unclaimed):
    conclusion = part(scoring(held_out.results, **measures), "abstract")[3].text
    assert claimed in conclusion
    assert unclaimed not in conclusion


def test_a_serious_caution_becomes_a_limitation_or_a_note_to_the_authors(held_out, stored):
    def warned(code, **details):
        raw = held_out.results.model_copy(deep=True)
        raw.cohort.findings.append(
            Finding(code=code, severity="warning", message="A new warning.", details=details)
        )
        return raw

    usual = said(held_out.results, "discussion")
    assert "not in an independent cohort" in usual
    assert "itself associated" not in usual
    missing = warned("informative_missing", columns=["年龄"], auc=0.7)
    assert "itself associated with the outcome (年龄)" in said(missing, "discussion")
    notes = [p.text for p in part(warned("newer"), "discussion") if p.kind == "authors"]
    assert any("A new warning." in note for note in notes)
    assert "dropped the 23 patients censored" in said(stored, "discussion")


def test_those_among_whom_events_are_counted_are_the_analysed(stored):
    text = said(stored, "results", "zh")
    assert "共收集240例患者，排除23例" in text
    assert "最终纳入217例，其中" in text


def test_only_the_methods_that_ran_are_referenced(cohorts, graded):
    timed, classes = (said(study.results, "references") for study in (cohorts, graded))
    for work in ("Cox DR", "Harrell FE Jr, Lee", "Grambsch"):
        assert (work in timed, work in classes) == (True, False)
    assert ("le Cessie" in timed, "le Cessie" in classes) == (False, True)
    assert "Fine JP" not in timed


def test_table_1_is_by_cohort_and_apparent_performance_is_called_so(cohorts):
    results, document = cohorts.results, compose(cohorts.results, "en")
    first = part(results, "tables")[0]
    assert [name.split("\n")[1] for name in first.header[2:5]] == [
        "(n = 160)",
        "(n = 90)",
        "(n = 110)",
    ]
    events = [table.relapse.sum() for table in hospitals.three().values()]
    assert [int(cell.split()[0]) for cell in first.rows[-1].cells[2:5]] == events
    rows = document.find("performance")[0].rows
    assert "apparent performance" in rows[-3].cells[0]
    assert rows[-2].cells[1].startswith(f"{results.apparent['classical']['c_index'].estimate:.3f}")


def test_wide_views_stay_out_of_table_1(held_out):
    raw = held_out.results.model_dump()
    for view in raw["cohort"]["views"]:
        view["n_numbers"] = 1000
    first = part(Results.model_validate(raw), "tables")[0]
    assert [row.cells[0] for row in first.rows] == ["Recurrence"]
    assert "[Authors: add age" in first.note


def panels(results):
    return compose(results, "en").find("roc-calibration-decision")[0].draw().plots


def test_one_lettered_figure_has_every_cohort_and_model_at_the_main_horizon(cohorts):
    plots, results = panels(cohorts.results), cohorts.results
    assert [plot.letter for plot in plots] == list("ABCDEFGHI")
    for plot, name in zip(plots[::3], ("cross_validation", *hospitals.NAMES[1:]), strict=True):
        for line, recipe in zip(plot.marks[1:], ("classical", "cox"), strict=True):
            roc = results.validations[name].performance[recipe].curves["24"].roc
            assert list(line.y[1:]) == roc.sensitivity


def test_more_cohorts_than_a_page_holds_share_one_row(cohorts):
    more = dict.fromkeys("甲乙丙", cohorts.results.validations[cohorts.results.main])
    results = cohorts.results.model_copy(update={"validations": cohorts.results.validations | more})
    plots = panels(results)
    assert (len(plots), len(plots[0].marks) - 1) == (3, 6)
    assert len(compose(results, "en").find("further-curves")) == 4


def test_every_output_gives_a_thing_the_same_number(stored, written):
    document, page = compose(stored, "zh"), reading.page(written)
    on_page = {" ".join(p.text_content().split()) for p in page.xpath("//p[@class='caption']")}
    files = [docx.Document(written / name) for name in ("manuscript.docx", "supplement.docx")]
    captions = [p.text for file in files for p in file.paragraphs if p.style.name == "Caption"]
    assert on_page == {" ".join(caption.split()) for caption in captions}
    sheets = openpyxl.load_workbook(written / "tables.xlsx").worksheets[1:]
    assert [sheet["A1"].value for sheet in sheets] == [c for c in captions if c.startswith("表")]
    names = {path.stem for path in written.glob("figures/*.png")}
    assert "01-flow" in names
    for figure in document.figures:
        series, n = re.fullmatch(LABEL["zh"], document.label(figure)).groups()[1:]
        assert f"{series}{int(n):02d}-{figure.key}" in names


def test_probast_has_every_question_and_awards_no_rating(cohorts):
    (table,) = compose(cohorts.results, "en").find("probast")
    numbers = [row.cells[0] for row in table.rows if row.kind != "band"]
    assert len(numbers) == 11 + 5 + 7  # 16 for development and 18 for evaluation share 11.
    text = " ".join(cell for row in table.rows for cell in row.cells)
    assert not re.search("(?i)(low|high|unclear) (risk|concern)", text)
    assert "110 patients" in text


def test_captions_spell_out_their_abbreviations(cohorts, picture, tmp_path):
    notes = Paper(cohorts.results, "en", picture, tmp_path)
    first, *others = notes.texts(notes.manuscript, "Small")
    assert "SD, standard deviation" in first
    assert "SMD, " not in first  # The note explains it already.
    assert any("ROC, receiver operating characteristic." in note for note in others)


def test_the_manuscripts_figures_have_captions_of_their_own(cohorts, stored):
    for results in (cohorts.results, stored):
        blocks = [b for s in compose(results, "en").manuscript.sections for b in s.blocks]
        assert all(block.legend for block in blocks if isinstance(block, Figure))
        assert all(isinstance(block, Paragraph | Table | Figure) for block in blocks)


def test_apparent_performance_has_the_auc_at_every_horizon(cohorts):
    (table,) = compose(cohorts.results, "en").find("performance")
    assert "–" not in table.rows[-1].cells
    by_horizon = cohorts.results.apparent_by_horizon["cox"]
    assert (
        by_horizon["24"]["auc"] == cohorts.results.apparent["cox"]["auc"] != by_horizon["12"]["auc"]
    )


def test_a_published_recipes_source_is_in_the_reference_list(held_out):
    listed = " ".join(
        b.text for b in compose(held_out.results, "en").supplement.sections[-1].blocks
    )
    assert "Chen W, Lin Y. Prediction of osteoporotic fracture" in listed
