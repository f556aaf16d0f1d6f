"""The topic `imaging`: the tables of acquisition and of settings, and the sentences on them."""

from collections.abc import Iterator, Sequence
from typing import Any

from prognofuse.report.document import Block, Cite, Notice, Row, Table
from prognofuse.report.numbers import ABSENT, count, exact, percent
from prognofuse.report.sections.context import Context, capitalised
from prognofuse.report.sections.imaging.naming import DOSE, modality_name, radiomic
from prognofuse.report.sections.manuscript.wording import BREAK, see
from prognofuse.report.sections.validation import cohorts
from prognofuse.report.sections.validation.patients import decimals, describe_number
from prognofuse.results.schema import Description
from prognofuse.results.schema.studied.imaging import AcquisitionRow, FeatureTable
from prognofuse.tables.extraction.effects import DESCRIBED, MAY_BE_UNKNOWN, in_effect, worded
from prognofuse.tables.values.rules import POOLED

ACQUISITION, SETTINGS = "acquisition", "extraction_settings"
# A class of any other size has its features named.
USUAL_SIZES = {
    "shape": 14,
    "shape2D": 9,
    "firstorder": 18,
    "glcm": 24,
    "gldm": 14,
    "glrlm": 16,
    "glszm": 16,
    "ngtdm": 5,
}
_MOST_NAMED_SCANNERS = 4
_MOST_ROWS = 200
_IN_NAMES = ("image_name", "region_name", "ring", "ring_within", "ring_keep_air")  # Of the views.


def blocks(context: Context) -> Iterator[Block]:
    tables = context.results.imaging
    if unknown := [context.view(table.name) for table in tables if not table.extraction]:
        yield Notice(context.say("imaging.no_settings", views=context.say.quoted(unknown)))
    if by_image := _by_image(tables):
        yield _acquisition(context, by_image)
    for kind in ("radiomics", "dose"):
        if own := [table for table in tables if table.extraction and table.kind == kind]:
            yield _settings(context, own)


def methods(context: Context) -> str:
    """Features that never varied, or that the user excluded, were no candidates."""
    known = [table for table in context.results.imaging if table.extraction]
    n_left_out = sum(table.n_in_table - table.n_predictors for table in known)
    if context.results.evaluation or not n_left_out:
        return ""
    return context.say("imaging.left_out", n=n_left_out)


def findings(context: Context, cite: Cite) -> str:
    say, sentences = context.say, []
    firsts = [tables[0] for tables in _by_image(context.results.imaging)]
    found = [row for table in firsts for row in table.acquisition if row.fact == "scanner"]
    of_all = all(table.acquisition or table.modalities == [DOSE] for table in radiomic(context))
    if of_all and found and all(row == found[0] for row in found) and len(found) == len(firsts):
        sentences.append(_scanners(context, found[0], see(context, cite, ACQUISITION)))
    if firsts and not any(sentences):
        sentences.append(say("imaging.see_acquisition", shown=cite(ACQUISITION)))
    if shown := cite(SETTINGS):
        sentences.append(say("imaging.see_settings", shown=shown))
    return BREAK + say.sentences(*sentences) if sentences else ""


def _scanners(context: Context, row: AcquisitionRow, shown: str) -> str:
    say, everyone = context.say, row.groups[0]
    if POOLED in row.levels or everyone.missing or len(row.levels) > _MOST_NAMED_SCANNERS:
        return ""
    if len(row.levels) == 1:
        return say("imaging.one_scanner", name=row.levels[0], see=shown)
    sizes = zip(row.levels, everyone.counts, strict=True)
    listed = say.listing(say("imaging.scanner", name=name, n=n) for name, n in sizes)
    return say("imaging.scanners", n=len(row.levels), scanners=listed, see=shown)


def _by_image(tables: Sequence[FeatureTable]) -> list[list[FeatureTable]]:
    """The regions of one image share its rows."""
    groups: dict[str, list[FeatureTable]] = {}
    for table in tables:
        if table.acquisition:
            groups.setdefault(repr(table.acquisition), []).append(table)
    return list(groups.values())


def _names(context: Context, tables: Sequence[FeatureTable]) -> str:
    return capitalised(context.say.listing(context.view(table.name) for table in tables))


def _image_name(context: Context, tables: Sequence[FeatureTable]) -> str:
    names = [table.extraction and table.extraction.settings.get("image_name") for table in tables]
    if not all(names):
        return _names(context, tables)
    return context.say.listing(dict.fromkeys(map(str, names)))


def _acquisition(context: Context, by_image: Sequence[Sequence[FeatureTable]]) -> Table:
    say, tested = context.say, by_image[0][0].cohorts
    headings = [say("baseline.all")]
    if tested:
        named = {each.name: each.heading for each in cohorts.tested(context)}
        headings += [cohorts.training_heading(context), *(named[name] for name in tested)]
    rows = []
    for tables in by_image:
        facts = tables[0].acquisition
        if len(by_image) > 1:
            rows.append(Row([_image_name(context, tables)], "band"))
        sizes = (count(group.n + group.missing) for group in facts[0].groups)
        rows.append(Row([say("imaging.acquisition.scans"), *sizes]))
        rows += [row for fact in facts for row in _fact_rows(context, fact)]
    header = [say("imaging.acquisition.parameter"), *headings]
    title, note = say.each("imaging.acquisition", "title", "note")
    return Table(ACQUISITION, title, header, rows, note, limit=_MOST_ROWS)


def _fact_rows(context: Context, row: AcquisitionRow) -> Iterator[Row]:
    say, groups = context.say, row.groups

    def share(n: int, of: Description) -> str:
        return f"{count(n)} ({percent(n / (of.n + of.missing))})" if of.n + of.missing else ABSENT

    name = say(f"imaging.fact.{row.fact}")
    if row.levels:
        yield Row([name, *[""] * len(groups)])
    else:
        yield Row([name, *(_number(group, decimals(groups[0])) for group in groups)])
    for index, level in enumerate(row.levels):
        if row.fact == "modality":
            level = modality_name(context, level)
        elif (row.fact, level) == ("contrast", "yes"):
            level = say("imaging.acquisition.given")
        cells = (share(group.counts[index], group) if group.counts else ABSENT for group in groups)
        yield Row([level, *cells], "indented")
    if groups[0].missing:
        cells = (share(group.missing, group) for group in groups)
        yield Row([say("imaging.acquisition.unknown"), *cells], "indented")


def _number(values: Description, digits: int) -> str:
    if values.sd == 0 and values.median is not None:
        return exact(values.median, 4)
    return describe_number("median_iqr", values, digits)


def _settings(context: Context, tables: Sequence[FeatureTable]) -> Table:
    """One value for a setting that the tables share, and otherwise each table's."""
    say = context.say
    settings = [(t, in_effect(t.extraction)) for t in tables if t.extraction]
    rows = []
    for name in DESCRIBED:
        users: dict[str, list[FeatureTable]] = {}
        for table, own in settings:
            if name in own and (own[name] or name not in MAY_BE_UNKNOWN):
                users.setdefault(_value(context, name, own[name]), []).append(table)
        shared = [len(own) for own in users.values()] == [len(tables)]
        values = [say.aside(value, _names(context, own)) for value, own in users.items()]
        shown = say("layout.semicolon").join(users if shared or name in _IN_NAMES else values)
        if shown:
            rows.append(Row([say(f"provenance.setting.{name}"), name, shown]))
    header = say.each("imaging.settings", "setting", "name", "value")
    title, note = say.each("imaging.settings", tables[0].kind, "note")
    return Table(SETTINGS, title, header, rows, note, text_columns=3, limit=_MOST_ROWS)


def _value(context: Context, name: str, value: Any) -> str:
    if name == "features":
        classes = (
            f"{family} {len(names)}"
            if len(names) == USUAL_SIZES.get(family)
            else context.say.aside(family, ", ".join(names))
            for family, names in value.items()
        )
        value = list(classes)
    return context.say("layout.text", text=worded(value))
