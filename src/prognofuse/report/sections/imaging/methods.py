"""The parts of the Methods on images, from the settings that lay beside each table."""

from collections.abc import Callable, Iterator, Sequence

from prognofuse.report.document import Paragraph
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.imaging import dose, processing, regions
from prognofuse.report.sections.imaging.naming import may_be_processed, radiomic
from prognofuse.report.sections.manuscript.wording import BREAK, Piece, for_authors
from prognofuse.results.schema.studied.imaging import FeatureTable


def images(context: Context) -> Iterator[Piece]:
    if not (tables := radiomic(context)):
        return
    yield from regions.images(context, tables)
    acquired = all(table.acquisition for table in tables)
    yield context.say("imaging.acquired") if acquired else ""
    yield for_authors(context, "imaging_protocol" if acquired else "imaging_parameters")
    yield from regions.regions(context, tables)
    yield for_authors(context, "segmentation")


def radiomics(context: Context) -> Iterator[Piece]:
    say, tables = context.say, radiomic(context)
    if known := [table for table in tables if table.extraction]:
        for describe in (processing.preparation, processing.features):
            yield from _each_once(context, known, describe, named=len(known) < len(tables))
        yield from processing.standard(context, known)
        if may_be_processed(known):
            yield for_authors(context, "earlier_processing")
    for table in tables:
        about = {"view": context.view(table.name), "n": table.n_in_table}
        if table.extraction is None:
            yield _gap(context, say("authors.no_extraction_settings", **about))
            continue
        total = processing.n_features(table.extraction)
        if table.n_in_table < total and not context.results.evaluation:
            yield _gap(context, say("authors.features_removed", total=total, **about))


def doses(context: Context) -> Iterator[Piece]:
    if tables := [table for table in context.results.imaging if table.kind == "dose"]:
        yield from _each_once(context, tables, dose.features)
        yield for_authors(context, "radiotherapy")


def _each_once(
    context: Context,
    tables: Sequence[FeatureTable],
    describe: Callable[[Context, FeatureTable], Iterator[str]],
    named: bool = False,
) -> Iterator[str]:
    """A paragraph for each distinct description, which says whose it is unless it is everyone's."""
    say = context.say
    users: dict[str, list[str]] = {}
    for table in tables:
        text = say.sentences(*describe(context, table))
        users.setdefault(text, []).append(context.view(table.name))
    for text, views in users.items():
        yield BREAK
        yield say("imaging.for_views", views=say.quoted(views)) if named or len(users) > 1 else ""
        yield text


def _gap(context: Context, text: str) -> Paragraph:
    return Paragraph(context.say("paper.authors", text=text), "authors")
