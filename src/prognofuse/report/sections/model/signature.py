"""The signature: its LASSO, and each score's formula."""

from collections.abc import Iterator
from functools import partial

from prognofuse.report.document import Block, Cite, Figure, Notice, Paragraph, Row, Table
from prognofuse.report.figures.model.lasso import lasso_plots
from prognofuse.report.numbers import ABSENT, count, exact, p_statement, signed
from prognofuse.report.sections.context import Context, capitalised
from prognofuse.report.sections.model.harmonisation import equation_sentence
from prognofuse.results.schema.signature import ScoreTerm, Signature, SignatureScore

_MOST_SEARCHES, _MOST_WRITTEN_TERMS = 4, 40


def blocks(context: Context) -> Iterator[Block]:
    say, found = context.say, context.results.signature
    if found is None:
        return
    if not found.scores:
        yield Notice(say("signature.no_wide_view"))
        return
    yield Paragraph(say.sentences(*(_selection(context, score) for score in found.scores)))
    if not found.kept and any(score.search for score in found.scores):
        yield Notice(say("signature.force"))
    if not found.clinical:
        yield Notice(say("signature.no_clinical"))
    yield from _lasso(context, found)
    for score in found.kept:
        yield from _formula(context, found, score)
    if found.kept:
        yield Paragraph(say("signature.file"))


def methods(context: Context) -> str:
    say, found = context.say, context.results.signature
    if found is None or not found.scores:
        return ""
    views = dict.fromkeys(context.view(score.view) for score in found.scores)
    if len(context.namer.views) == 1:  # Its name would stand for the clinical columns too.
        views = dict.fromkeys([say("signature.methods.n_features", n=found.scores[0].n_columns)])
    return say.sentences(
        say(
            "signature.methods.cox" if context.timed else "signature.methods.logistic",
            views=say.listing(views),
            folds=found.n_inner_folds,
            rule=say(f"signature.methods.rule_{found.rule}"),
        ),
        say("signature.methods.fewest", n=found.min_features) if found.min_features else "",
        "" if context.binary else say("signature.methods.classes"),
        say("signature.methods.competing") if context.competes else "",
        say("signature.methods.second" if found.clinical else "signature.methods.alone"),
        "" if found.min_features or not context.binary else say("signature.methods.reversed"),
        say("signature.methods.test") if found.kept else "",
        say("signature.methods.lacking") if any(s.n_lacking for s in found.kept) else "",
    )


def findings(context: Context, cite: Cite) -> str:
    say, found = context.say, context.results.signature
    if found is None or not found.scores:
        return ""
    sentences = [_selection(context, score) for score in found.scores]
    if cited := cite("lasso", "signature_terms"):
        sentences.append(say("signature.findings.shown", cited=cited))
    return say.sentences(*sentences)


def _selection(context: Context, score: SignatureScore) -> str:
    """What LASSO made of one view."""
    about = {"score": context.name(score.name), "of": score.n_columns}
    if score.lack:
        return context.say(f"signature.findings.{score.lack}", **about)
    kept = len({term.column for term in score.terms})
    return context.say("signature.findings.kept", n=kept, **about)


def _lasso(context: Context, found: Signature) -> Iterator[Figure]:
    say = context.say
    searches = [(capitalised(context.name(s.name)), s.search) for s in found.scores if s.search]
    deviance = say("signature.lasso.cox" if context.timed else "signature.lasso.logistic")
    legend = say(
        "signature.lasso.legend",
        folds=found.n_inner_folds,
        chosen=say(f"signature.lasso.chosen_{found.rule}"),
    )
    if found.min_features:
        legend = say.sentences(legend, say("signature.methods.fewest", n=found.min_features))
    reading = say.sentences(legend, say("signature.lasso.reading"))
    for first in range(0, len(searches), _MOST_SEARCHES):
        draw = partial(lasso_plots, say, dict(searches[first : first + _MOST_SEARCHES]), deviance)
        key = "lasso-more" if first else "lasso"
        yield Figure(key, say("signature.lasso.title"), reading, draw, legend)


def _feature(context: Context, score: SignatureScore, term: ScoreTerm) -> str:
    name = context.without_view(context.name_with_unit(term.column), score.view)
    return name if term.level is None else f"[{name} = {context.level(term.column, term.level)}]"


def _formula(context: Context, found: Signature, score: SignatureScore) -> Iterator[Block]:
    say, name = context.say, context.name(score.name)
    if len(score.terms) <= _MOST_WRITTEN_TERMS:
        products = (
            f"{'−' if term.coefficient < 0 else '+'} {exact(abs(term.coefficient))}"
            f" × {_feature(context, score, term)}"
            for term in score.terms
        )
        written = " ".join([capitalised(name), "=", _number(score.intercept), *products])
        yield Paragraph(written, "formula")
        yield Paragraph(say.sentences(equation_sentence(context), say("signature.terms.limits")))
    rows = [
        Row(
            [
                _feature(context, score, term),
                *map(_number, (term.coefficient, term.least, term.most, term.fill)),
                signed(term.per_sd),
                f"{count(term.n_folds_kept)}/{count(found.n_folds)}",
            ]
        )
        for term in score.terms
    ]
    rows.append(Row([say("signature.terms.intercept"), _number(score.intercept), *[ABSENT] * 5]))
    header = say.each(
        "signature.terms", "feature", "coefficient", "least", "most", "fill", "per_sd", "folds"
    )
    note = say.sentences(
        say("signature.terms.note"),
        equation_sentence(context),
        say("signature.terms.levels") if any(term.level for term in score.terms) else "",
        say("signature.terms.lacking", n=score.n_lacking) if score.n_lacking else "",
        say("signature.terms.test", p=p_statement(score.permutation_p)),
    )
    title = say("signature.terms.title", score=name)
    yield Table("signature_terms", title, header, rows, note, limit=len(rows))


def _number(value: float) -> str:
    """With every digit that the model has."""
    return exact(value, 15)
