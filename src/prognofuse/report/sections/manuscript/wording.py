"""Turns of phrase that the parts of the paper share."""

import re
from collections.abc import Iterable, Iterator

from prognofuse.drawing.text import text_width
from prognofuse.messages.catalogue import find_entry
from prognofuse.report.document import Cite, Paragraph
from prognofuse.report.sections.context import Context, capitalised
from prognofuse.report.sections.validation import cohorts

BREAK = "\n"  # Among sentences, starts a new paragraph.
Piece = str | Paragraph  # A sentence, which may be empty, or a whole paragraph.

_SHORTEST_PARAGRAPH = 160  # Letters.
_KEEPS_ITS_CAPITAL = re.compile(r"Bayes|Cox|Fine|Firth|Harrell|.[^a-z]")


def paragraphs(context: Context, pieces: Iterable[Piece]) -> Iterator[Paragraph]:
    """Sentences run together, up to a break or a whole paragraph."""
    sentences: list[str] = []
    for piece in (*pieces, Paragraph("")):
        if isinstance(piece, str):
            sentences.append(piece)
            continue
        for text in context.say.sentences(*sentences).split(BREAK):
            if text.strip():
                yield Paragraph(text.strip())
        sentences = []
        if piece.text:
            yield piece


def apart(texts: Iterable[str]) -> Iterator[str]:
    """Each as a paragraph of its own, unless it is too short for one."""
    for text in texts:
        yield from (BREAK, text, BREAK) if text_width(text) >= _SHORTEST_PARAGRAPH else (text,)


def blank(context: Context, what: str) -> str:
    """A marked gap for something that only the authors know."""
    return context.say("paper.authors", text=context.say(f"authors.{what}"))


def for_authors(context: Context, what: str) -> Paragraph:
    return Paragraph(blank(context, what), "authors")


def see(context: Context, cite: Cite, *keys: str) -> str:
    """' (Table 2 and Figure 3)', or nothing."""
    labels = cite(*keys)
    return context.say.aside("", labels) if labels else ""


def model_name(context: Context, recipe: str | None = None) -> str:
    """A model's title within a sentence; the primary one's unless another is named."""
    recipe = recipe or context.results.primary
    name = _uncapitalised(context.title(recipe))
    return context.say("paper.the", name=name) if context.is_combined(recipe) else name


def method_name(context: Context) -> str:
    """The primary model, to follow "built by"."""
    key = f"paper.method.{context.results.primary}"
    return context.say(key) if find_entry(key) else model_name(context)


def _uncapitalised(text: str) -> str:
    return text if _KEEPS_ITS_CAPITAL.match(text) else text[:1].lower() + text[1:]


def placed(context: Context, sentence: str, where: str = "") -> str:
    """A sentence that says which validation it is about, the main one by default, if need be."""
    if len(cohorts.tested(context)) == 1:
        return capitalised(sentence)
    where = where or cohorts.main(context).where
    return context.say("paper.in", where=where, text=_uncapitalised(sentence))


def study_kind(context: Context) -> str:
    results = context.results
    return "external" if results.evaluation else "cohorts" if results.test_cohorts else "internal"


def source_sentence(context: Context, recipe: str, english: str) -> str:
    """Whose method a recipe follows: as a reference, if the work's journal is known."""
    say = context.say
    if not english:
        return ""
    cited = find_entry(key := f"paper.source.{recipe}")
    source = say(key) if cited else say.about(recipe, "source", english).rstrip(".")
    return say("methods.source", source=source)


def ranking_name(context: Context) -> str:
    return context.say(f"paper.ranking.{context.ranking if context.binary else 'macro'}")


def n_predictors(context: Context) -> int:
    return sum(view.n_numbers + view.n_categories for view in context.results.cohort.views)
